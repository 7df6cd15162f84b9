"""Projects get an inbox with routes, vendors a PGP key, and files their parts and a retry's key."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    now = sa.text("clock_timestamp()")
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), sa.Identity(), nullable=False, unique=True),
        sa.Column("project_id", sa.Uuid(), sa.ForeignKey("projects.id"), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("name", "uploaded_by", "via")),
        sa.Column("key", sa.Text()),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("uploaded_at", sa.DateTime(timezone=True), nullable=False, server_default=now),
        sa.Column("idempotency_key", sa.Text()),
        sa.UniqueConstraint("project_id", "idempotency_key"),
    )
    op.create_table(
        "waiting_parts",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), sa.Identity(), nullable=False, unique=True),
        sa.Column(
            "delivery_id", sa.Uuid(), sa.ForeignKey("deliveries.id"), nullable=False, index=True
        ),
        *(sa.Column(name, sa.Text()) for name in ("member", "sheet")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("key", "sha256")),
        sa.Column("size", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "routes",
        sa.Column("project_id", sa.Uuid(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        *(sa.Column(name, sa.Text()) for name in ("file", "member", "sheet")),
        sa.Column("folder_id", sa.Uuid(), sa.ForeignKey("folders.id")),
    )
    op.create_table(
        "pgp_keys",
        sa.Column("vendor_id", sa.Uuid(), sa.ForeignKey("vendors.id"), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("public", "secret")),
        sa.Column("signers", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, server_default=now),
    )
    for name in ("idempotency_key", "sent_sha256"):
        op.add_column("files", sa.Column(name, sa.Text()))
    op.add_column(
        "files", sa.Column("delivery_id", sa.Uuid(), sa.ForeignKey("deliveries.id"), index=True)
    )
    op.add_column("files", sa.Column("parts", JSONB(), nullable=False, server_default="[]"))
    op.create_index("files_folder_id_idempotency_key_ix", "files", ["folder_id", "idempotency_key"])
