"""What Trino has in hand, and the texts that were running when it stopped."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"

TIME = sa.DateTime(timezone=True)
NOW = sa.text("clock_timestamp()")


def upgrade() -> None:
    op.create_table(
        "trino_queries",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("trino_user", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("suspicion", sa.BigInteger(), nullable=False),
        sa.Column("request", sa.Text()),
        sa.Column("running_since", TIME),
        sa.Column("read_at", TIME, server_default=NOW, nullable=False),
        sa.Column("cancelled", sa.Boolean(), server_default="false", nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("trino_queries_pk")),
    )
    op.create_table(
        "suspect_queries",
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("stops", sa.Integer(), nullable=False),
        sa.Column("stopped_at", TIME, server_default=NOW, nullable=False),
        sa.Column("blamed", sa.Boolean(), server_default="false", nullable=False),
        sa.PrimaryKeyConstraint("fingerprint", name=op.f("suspect_queries_pk")),
    )
