"""Files get business dates, can replace one another, and record what they changed."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    for name in ("as_of", "place_day"):
        op.add_column("files", sa.Column(name, sa.Date()))
    op.add_column("files", sa.Column("place", sa.BigInteger()))
    op.add_column("files", sa.Column("accepted", JSONB(), nullable=False, server_default="[]"))
    for name in ("replaces_id", "replaced_by_id"):
        op.add_column("files", sa.Column(name, sa.Uuid(), sa.ForeignKey("files.id")))
    op.create_table(
        "file_changes",
        sa.Column("file_id", sa.Uuid(), sa.ForeignKey("files.id"), primary_key=True),
        sa.Column("against_id", sa.Uuid(), sa.ForeignKey("files.id")),
        sa.Column("counts", JSONB(), nullable=False),
        sa.Column("rows", JSONB(), nullable=False),
    )
    # A folder that may have a key gets the last step of a rebuild. It records the files' changes
    # and, under `overwrite`, gives gold back the keys whose rows were rejected.
    op.execute(
        """
        INSERT INTO jobs (id, kind, target, folder_id, actor, request, result, state, steps_done,
            runs, clear_number, attempt, failures)
        SELECT gen_random_uuid(), 'rebuild', concat_ws('__', v.code, p.code, f.code), f.id,
            'lakedock', '{}', '{"applied": true, "problems": [], "changes": []}', 'queued', 3,
            0, 0, 0, 0
        FROM folders f JOIN projects p ON p.id = f.project_id JOIN vendors v ON v.id = p.vendor_id
        JOIN contract_versions c ON c.folder_id = f.id AND c.version = f.contract_version
        WHERE f.schema IS NOT NULL AND c.text ~ 'primary_key|merge_keys'
        """
    )
