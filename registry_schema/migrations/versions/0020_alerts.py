"""Webhooks, notifications, and the email that waits."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    time, now = sa.DateTime(timezone=True), sa.func.clock_timestamp()

    def owner(table: str, key: str = "id") -> sa.ForeignKey:
        return sa.ForeignKey(f"{table}.{key}", ondelete="CASCADE")

    op.create_table(
        "earlier_columns",
        sa.Column("folder_id", sa.Uuid(), owner("folders"), primary_key=True),
        sa.Column("columns", JSONB(), nullable=False),
        sa.Column("personal", JSONB(), nullable=False),
    )
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("events", JSONB(), nullable=False),
        sa.Column("format", sa.String(32), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", time, nullable=False, server_default=now),
    )
    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), sa.Identity(), nullable=False, unique=True),
        sa.Column("webhook_id", sa.Uuid(), owner("webhooks"), nullable=False),
        sa.Column("event_id", sa.Uuid(), owner("events"), index=True),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("created_at", time, nullable=False, server_default=now),
        sa.Column("due_at", time, nullable=False, server_default=now),
    )
    op.create_index(None, "webhook_deliveries", ["webhook_id", "seq"])
    pending = sa.text("state = 'pending'")
    op.create_index(None, "webhook_deliveries", ["webhook_id", "due_at"], postgresql_where=pending)
    op.create_table(
        "webhook_attempts",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column(
            "delivery_id", sa.Uuid(), owner("webhook_deliveries"), nullable=False, index=True
        ),
        sa.Column("at", time, nullable=False, server_default=now),
        sa.Column("status", sa.Integer()),
        sa.Column("error", sa.Text()),
        sa.Column("milliseconds", sa.Integer(), nullable=False),
    )
    op.create_table(
        "notifications",
        sa.Column("user_id", sa.Uuid(), owner("users"), primary_key=True),
        sa.Column("event_id", sa.Uuid(), owner("events"), primary_key=True, index=True),
        sa.Column("created_at", time, nullable=False, server_default=now),
        sa.Column("read", sa.Boolean(), nullable=False),
        sa.Column("email_pending", sa.Boolean(), nullable=False),
    )
    op.create_index(None, "notifications", ["user_id"], postgresql_where=sa.text("email_pending"))
    op.create_table(
        "recipients",
        sa.Column("user_id", sa.Uuid(), owner("users"), primary_key=True),
        sa.Column("choices", JSONB(), nullable=False, server_default="{}"),
        sa.Column("not_before", time),
        sa.Column("failures", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("error", sa.Text()),
    )
    op.create_table(
        "invitation_emails",
        sa.Column("sha256", sa.Text(), owner("invitations", "sha256"), primary_key=True),
        sa.Column("secret", sa.Text()),
        sa.Column("invited_by", sa.Text()),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("created_at", time, nullable=False, server_default=now),
        sa.Column("due_at", time, nullable=False, server_default=now),
    )
