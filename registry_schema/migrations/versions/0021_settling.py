"""How long a source's files must stay unchanged."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    column = sa.Column("settle_seconds", sa.Integer(), nullable=False, server_default="60")
    op.add_column("sources", column)
