"""Views can keep repeats, and can be shared."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0011"
down_revision = "0010"

NOW = sa.text("clock_timestamp()")


def upgrade() -> None:
    op.add_column(
        "views", sa.Column("repeats", sa.String(32), server_default="drop", nullable=False)
    )
    op.create_table(
        "view_shares",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("view_id", sa.Uuid(), nullable=False),
        sa.Column("user_id", sa.Uuid()),
        sa.Column("group_name", sa.Text()),
        sa.Column("group_key", sa.Text()),
        sa.Column("folders", JSONB(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=NOW, nullable=False),
        sa.CheckConstraint(
            "(user_id IS NULL) <> (group_name IS NULL)", name=op.f("view_shares_reader_ck")
        ),
        sa.ForeignKeyConstraint(
            ["view_id"], ["views.id"], name=op.f("view_shares_view_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("view_shares_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("view_shares_pk")),
    )
    for column in ("view_id", "user_id"):
        op.create_index(op.f(f"view_shares_{column}_ix"), "view_shares", [column])
