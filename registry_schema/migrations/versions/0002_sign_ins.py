"""Browser sessions, invitations and the password throttle."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    for table in ("browser_sessions", "invitations"):
        op.create_table(
            table,
            sa.Column("sha256", sa.Text(), nullable=False),
            sa.Column("user_id", sa.Uuid(), nullable=False),
            sa.Column("expires_at", TIME, nullable=False),
            sa.PrimaryKeyConstraint("sha256", name=op.f(f"{table}_pk")),
            sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f(f"{table}_user_id_fk")),
        )
    op.create_index(op.f("browser_sessions_user_id_ix"), "browser_sessions", ["user_id"])
    op.create_unique_constraint(op.f("invitations_user_id_uq"), "invitations", ["user_id"])
    op.create_table(
        "password_attempts",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("email_sha256", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("at", TIME, server_default=sa.text("clock_timestamp()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("password_attempts_pk")),
    )
    op.create_index(
        op.f("password_attempts_email_sha256_ix"), "password_attempts", ["email_sha256"]
    )
