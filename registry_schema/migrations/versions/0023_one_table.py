"""Files that were loaded before parts were read keep to the one table that they had."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.drop_column("files", "parts")
    op.add_column(
        "files", sa.Column("one_table", sa.Boolean(), nullable=False, server_default="false")
    )
    op.execute(
        "UPDATE files SET one_table = true "
        "WHERE first_processed_at IS NOT NULL OR loaded OR status = 'processing'"
    )
