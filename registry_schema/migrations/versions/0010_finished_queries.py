"""A finished query stays listed for a while, so that its last page can be asked for again."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column(
        "running_queries",
        sa.Column("finished", sa.Boolean(), server_default="false", nullable=False),
    )
