"""Folders get expectations, and a record of their deliveries."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "expectations",
        sa.Column("folder_id", sa.Uuid(), sa.ForeignKey("folders.id"), primary_key=True),
        sa.Column("schedule", sa.Text()),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("grace_minutes", sa.Integer(), nullable=False),
        sa.Column("rows_within", sa.Double()),
        sa.Column("late_since", _TIME),
    )
    op.create_table(
        "delivery_periods",
        sa.Column("folder_id", sa.Uuid(), sa.ForeignKey("folders.id"), primary_key=True),
        sa.Column("due_at", _TIME, primary_key=True),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("opens_at", _TIME, nullable=False),
        sa.Column("deadline", _TIME, nullable=False),
        sa.Column("outcome", sa.String(32)),
        sa.Column("arrived_at", _TIME),
        sa.Index(None, "deadline", postgresql_where=sa.text("outcome IS NULL")),
        sa.Index(None, "folder_id", "day"),
    )
    op.create_table(
        "delivery_records",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("folder_id", sa.Uuid(), sa.ForeignKey("folders.id"), nullable=False),
        sa.Column("file_seq", sa.BigInteger(), unique=True),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("sent_at", _TIME, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("counts_at", _TIME),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("rejected", sa.BigInteger(), nullable=False),
        sa.Index(None, "folder_id", "day"),
        sa.Index(None, "folder_id", "counts_at"),
    )
    # Earlier files make up the first history. Those that have left the tables have no counts.
    op.execute(
        """
        INSERT INTO delivery_records (folder_id, file_seq, kind, sent_at, day, counts_at, failed,
            rows, rejected)
        SELECT folder_id, seq, kind, uploaded_at, (uploaded_at AT TIME ZONE 'UTC')::date,
            CASE WHEN kind = 'new' AND NOT failed THEN uploaded_at END, failed,
            CASE WHEN loaded THEN greatest(rows_read - not_data, 0) ELSE 0 END,
            CASE WHEN loaded THEN greatest(rows_rejected - not_data, 0) ELSE 0 END
        FROM files f, LATERAL (
            SELECT NOT loaded AND first_processed_at IS NULL AS failed,
                coalesce((profile->>'not_data')::bigint, 0) AS not_data,
                CASE
                    WHEN duplicate_of IN (SELECT id FROM files WHERE loaded) THEN 'duplicate'
                    WHEN replaces_id IS NOT NULL THEN 'correction'
                    ELSE 'new'
                END AS kind
        ) worked_out
        WHERE (NOT failed OR status IN ('failed', 'quarantined'))
            -- An erasure's copy stands for its original.
            AND NOT EXISTS (
                SELECT FROM files WHERE id = f.replaced_by_id AND uploaded_at = f.uploaded_at
            )
        """
    )
