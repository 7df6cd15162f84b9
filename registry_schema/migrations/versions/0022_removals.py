"""The receipts of removals, and the jobs of each."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    now = sa.func.clock_timestamp()
    op.create_table(
        "removals",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), sa.Identity(), nullable=False, unique=True),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("inventory", JSONB(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, server_default=now),
    )
    op.add_column("jobs", sa.Column("removal_id", sa.Uuid(), sa.ForeignKey("removals.id")))
    op.create_index("jobs_removal_id_ix", "jobs", ["removal_id"])
