"""Folders whose files were read as Windows-1252 keep that, now that code pages are detected."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

# A file that failed has no rows to keep, and is better read afresh.
_FILES_WITH_NOTICE = """
    SELECT {column} FROM files
    WHERE status NOT IN ('failed', 'quarantined', 'deleting', 'deleted')
    AND (notices::text LIKE :notice OR (profile -> 'notices')::text LIKE :notice)
"""
_WESTERN = """'{"encoding": "windows-1252"}'::jsonb"""
_UNSET = "reading ->> 'encoding' IS NULL"


def upgrade() -> None:
    folders = f"""
        UPDATE folders SET reading = reading || {_WESTERN}
        WHERE {_UNSET} AND id IN ({_FILES_WITH_NOTICE.format(column="folder_id")})
        RETURNING id
    """
    # A rebuild that is under way holds all of the folder's next settings.
    rebuilds = f"""
        WITH changed AS ({folders})
        UPDATE jobs
        SET request = jsonb_set(request, '{{reading}}', (request -> 'reading') || {_WESTERN})
        WHERE folder_id IN (SELECT id FROM changed) AND file_id IS NULL
        AND state IN ('queued', 'running')
        AND request -> 'reading' IS NOT NULL AND request -> 'reading' ->> 'encoding' IS NULL
    """
    _run(rebuilds, "The file is not UTF-8, and was read as Windows-1252")
    # No one encoding reads such a file. As UTF-8 it fails and keeps its rows when it is read
    # again, where a code page would garble them.
    mixed = f"""
        UPDATE files SET reading = reading || '{{"encoding": "utf-8"}}'::jsonb
        WHERE {_UNSET} AND id IN ({_FILES_WITH_NOTICE.format(column="id")})
    """
    _run(mixed, "The file mixes UTF-8 with bytes that are not")


def _run(statement: str, notice: str) -> None:
    op.get_bind().execute(sa.text(statement), {"notice": f"%{notice}%"})
