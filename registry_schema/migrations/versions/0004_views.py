"""Saved views."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0004"
down_revision = "0003"

TIME = sa.DateTime(timezone=True)
NOW = sa.text("clock_timestamp()")


def upgrade() -> None:
    op.create_table(
        "views",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.Uuid(), nullable=False),
        sa.Column("sql", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("sources", JSONB(), nullable=False),
        sa.Column("auto_refresh", sa.Boolean(), nullable=False),
        sa.Column("created_at", TIME, server_default=NOW, nullable=False),
        sa.Column("built_at", TIME),
        sa.Column("error", sa.Text()),
        sa.Column("columns", JSONB(), nullable=False),
        sa.Column("runs", JSONB(), nullable=False),
        sa.Column("holds", JSONB(), nullable=False),
        sa.Column("traces", JSONB(), nullable=False),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("was_blocked", sa.Boolean(), nullable=False),
        sa.Column("must_erase", sa.Boolean(), nullable=False),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("views_owner_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("views_pk")),
    )
    op.create_index(op.f("views_owner_id_ix"), "views", ["owner_id"])
    live = sa.text("NOT deleted")
    op.create_index(op.f("views_name_ix"), "views", ["name"], unique=True, postgresql_where=live)
