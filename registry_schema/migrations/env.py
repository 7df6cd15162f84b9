"""Run by Alembic, on the connection that `lakedock.registry.migrate` hands it."""

from alembic import context

from registry_schema import Base

context.configure(connection=context.config.attributes["connection"], target_metadata=Base.metadata)
with context.begin_transaction():
    context.run_migrations()
