"""A query is marked once a stop of Trino has been counted against it."""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    op.add_column(
        "trino_queries", sa.Column("lost", sa.Boolean(), nullable=False, server_default="false")
    )
