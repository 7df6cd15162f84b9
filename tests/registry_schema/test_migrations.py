import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from lakedock.errors import ConflictError
from lakedock.registry.migrate import upgrade
from registry_schema import Base
from tests.support.pipeline import empty_database


@pytest.fixture(scope="module")
def engine(stack):
    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine)
        yield engine


def test_migrations_give_the_tables_of_the_models(engine):
    upgrade(engine)  # A second time changes nothing.
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@pytest.mark.parametrize("table", ["file_events", "audit_log"])
@pytest.mark.parametrize("change", ["UPDATE {} SET actor = 'x'", "DELETE FROM {}", "TRUNCATE {}"])
def test_history_is_permanent(engine, table, change):
    with engine.connect() as connection, pytest.raises(DBAPIError, match="permanent"):
        connection.exec_driver_sql(change.format(table))


def test_registry_of_a_later_release_is_refused(stack):
    with empty_database() as url:
        engine = create_engine(url, poolclass=NullPool)
        upgrade(engine)
        with engine.begin() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(ConflictError, match="later Lakedock"):
            upgrade(engine)
