"""Rates of requests, and what the dispatcher needs to find whose turn it is."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.create_table(
        "request_rates",
        sa.Column("caller", sa.Text(), primary_key=True),
        sa.Column("whole_at", sa.DateTime(timezone=True), nullable=False),
        prefixes=["UNLOGGED"],
    )
    op.add_column(
        "jobs", sa.Column("was_bulk", sa.Boolean(), nullable=False, server_default="false")
    )
    op.create_index("jobs_started_at_ix", "jobs", ["started_at"])
