"""Plain names for two columns of folders."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.alter_column("folders", "layout", new_column_name="schema")
    op.alter_column("folders", "unsettled", new_column_name="silver_is_stale")
