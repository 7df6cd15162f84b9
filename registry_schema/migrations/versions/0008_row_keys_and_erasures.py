"""Masked rows get keys that tell them apart, and a person can be erased."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0008"
down_revision = "0007"

# A few folders without a mask may match too, which costs each of them only a rewrite.
_MAY_HAVE_MASKS = """
    SELECT f.id FROM folders f
    JOIN contract_versions c ON c.folder_id = f.id AND c.version = f.contract_version
    WHERE f.frozen_at IS NULL AND f.schema IS NOT NULL AND c.text ~* 'pii|phi|sensitive'
"""


def upgrade() -> None:
    _add_row_keys()
    _add_erasures()
    op.add_column("folders", sa.Column("email_keys", JSONB(), nullable=False, server_default="[]"))


def _add_row_keys() -> None:
    salt = sa.Column("salt", sa.Text(), server_default=sa.text("gen_random_uuid()::text"))
    op.add_column("folders", salt)
    op.execute("UPDATE folders SET salt = NULL WHERE frozen_at IS NOT NULL")
    op.execute(f"UPDATE folders SET silver_is_stale = true WHERE id IN ({_MAY_HAVE_MASKS})")
    # Gold now needs the keys, so a job that had only gold left writes silver again.
    op.execute(
        f"""
        UPDATE jobs SET steps_done = steps_done - 1
        WHERE state IN ('queued', 'running') AND folder_id IN ({_MAY_HAVE_MASKS})
        AND (kind, steps_done) IN (('process', 2), ('rebuild', 3))
        """
    )
    # Each folder gets the last two steps of a rebuild, which write silver and gold from bronze.
    op.execute(
        f"""
        INSERT INTO jobs (id, kind, target, folder_id, actor, request, result, state, steps_done,
            runs, clear_number, attempt, failures)
        SELECT gen_random_uuid(), 'rebuild', concat_ws('__', v.code, p.code, f.code), f.id,
            'lakedock', '{{}}', '{{"applied": true, "problems": [], "changes": []}}', 'queued', 2,
            0, 0, 0, 0
        FROM folders f JOIN projects p ON p.id = f.project_id JOIN vendors v ON v.id = p.vendor_id
        WHERE f.id IN ({_MAY_HAVE_MASKS})
        """
    )


def _add_erasures() -> None:
    time, now = sa.DateTime(timezone=True), sa.func.clock_timestamp()
    op.create_table(
        "erasures",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), sa.Identity(), nullable=False, unique=True),
        sa.Column("vendor_id", sa.Uuid(), sa.ForeignKey("vendors.id"), nullable=False, index=True),
        sa.Column("column", sa.Text(), nullable=False),
        sa.Column("text_hash", sa.Text()),
        sa.Column("number_hash", sa.Text()),
        sa.Column("dry_run", sa.Boolean(), nullable=False),
        sa.Column("folders_without_column", JSONB(), nullable=False),
        sa.Column("frozen_folders", JSONB(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", time, nullable=False, server_default=now),
        sa.Column("lifted_at", time),
    )
    op.create_table(
        "erasure_findings",
        sa.Column("erasure_id", sa.Uuid(), sa.ForeignKey("erasures.id"), primary_key=True),
        sa.Column("file_id", sa.Uuid(), sa.ForeignKey("files.id"), primary_key=True, index=True),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("copy_id", sa.Uuid(), sa.ForeignKey("files.id")),
        sa.Column("problem", sa.Text()),
    )
    op.add_column("jobs", sa.Column("erasure_id", sa.Uuid(), sa.ForeignKey("erasures.id")))
    op.create_index("jobs_erasure_id_ix", "jobs", ["erasure_id"])
