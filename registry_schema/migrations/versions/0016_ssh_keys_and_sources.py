"""SSH keys, and the sources from which files are picked up."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    time, now = sa.DateTime(timezone=True), sa.func.clock_timestamp()

    def owner(table: str) -> sa.ForeignKey:
        return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")

    op.create_table(
        "ssh_keys",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("user_id", sa.Uuid(), owner("users"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("public_key", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("created_at", time, nullable=False, server_default=now),
        sa.Column("last_used_at", time),
        sa.UniqueConstraint("user_id", "fingerprint"),
    )
    op.create_table(
        "sources",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("project_id", sa.Uuid(), owner("projects"), nullable=False),
        sa.Column("folder_id", sa.Uuid(), owner("folders")),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("location", JSONB(), nullable=False),
        sa.Column("credentials", sa.Text(), nullable=False),
        sa.Column("pattern", sa.Text(), nullable=False),
        sa.Column("schedule", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", time, nullable=False, server_default=now),
        sa.Column("next_poll_at", time),
        sa.Column("last_success_at", time),
        sa.Column("last_error_at", time),
        sa.Column("last_error", sa.Text()),
        sa.Column("last_error_code", sa.Text()),
    )
    op.create_table(
        "source_objects",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("source_id", sa.Uuid(), owner("sources"), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("at", time, nullable=False, server_default=now),
        sa.Column("error", sa.Text()),
        sa.UniqueConstraint("source_id", "digest"),
    )
