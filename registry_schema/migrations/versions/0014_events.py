"""Events. What happened before this release makes none, so nobody is told of the past."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    now = sa.func.clock_timestamp()
    op.create_table(
        "events",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), sa.Identity(), nullable=False, unique=True),
        sa.Column("type", sa.String(32), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False, server_default=now),
        *(
            sa.Column(
                f"{name}_id",
                sa.Uuid(),
                sa.ForeignKey(f"{name}s.id", ondelete="CASCADE"),
                index=True,
            )
            for name in ("project", "folder", "file", "view")
        ),
        sa.Column("data", JSONB(), nullable=False),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.Column("routed", sa.Boolean(), nullable=False),
    )
    op.create_index(None, "events", ["published", "seq"], postgresql_where=sa.text("NOT routed"))
