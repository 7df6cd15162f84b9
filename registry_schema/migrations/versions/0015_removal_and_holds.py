"""Vendors, projects and folders can be removed. A folder can have a retention period and a hold."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    for table in ("vendors", "projects", "folders"):
        op.add_column(table, sa.Column("removed_at", sa.DateTime(timezone=True)))
    op.add_column("folders", sa.Column("retention_days", sa.Integer()))
    op.add_column("folders", sa.Column("legal_hold_at", sa.DateTime(timezone=True)))
