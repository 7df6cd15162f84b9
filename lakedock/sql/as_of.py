"""Gold as it held at the end of a day, in UTC, by the files that the folder has now.

Under `scd2` that is a condition on gold. Otherwise it is worked out from silver, by the rules of
spark_jobs/transforms/gold.py.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date
from itertools import pairwise

from sqlalchemy import select
from sqlalchemy.orm import Session

from lakedock.contracts import Contract, Strategy
from lakedock.contracts.comparing import compared_columns, lossy_columns
from lakedock.errors import ConflictError
from lakedock.names import FILE_ID, LAST_ROW_ID, RETRACTS, ROW_ID, Layer
from lakedock.registry import folders
from lakedock.schema import FolderFile
from lakedock.schema.ordering import in_order, start_of
from lakedock.schema.wording import counted
from lakedock.sql.changes import Pointer, is_one_of
from lakedock.sql.lexer import quote_name, quote_text
from lakedock.sql.settled import require_settled_silver
from lakedock.types import DOUBLE, FileProfile
from registry_schema import File, FileChanges, Folder
from registry_schema.changes import MOST_ROWS_KEPT, ChangeKind

# The order does not depend on the files' profiles, which are large.
_FACTS = (
    *("id", "seq", "name", "uploaded_by", "uploaded_at", "first_processed_at"),
    *("as_of", "place", "place_day"),
)
_NO_PROFILE = FileProfile(columns=())
_WHOLE_KEY = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
_TABLE = "\0"  # Stands for the table in a query. No name can hold it.


@dataclass(frozen=True)
class PastRows:
    layer: Layer  # The one that the query reads.
    query: str
    caveats: tuple[str, ...]  # Each says where the rows may not be what held on the day.
    columns: Sequence[str] | None = None  # By default, all that the layer has.
    is_whole: bool = True  # False if rows that held are known to be missing.

    def reading(self, table: str) -> str:
        return f"(\n{self.query.replace(_TABLE, table)}\n)"


def has_past(contract: Contract | None) -> bool:
    """Whether gold can be worked out for a day. Appended rows must be told apart to do so."""
    if contract is None or not contract.primary_key:
        return False
    has_masked_double = any(field.personal and field.type == DOUBLE for field in contract.fields)
    return contract.strategy is not Strategy.APPEND or not (
        lossy_columns(contract) or has_masked_double
    )


def past_rows(session: Session, folder: Folder, day: date) -> PastRows:
    contract = folders.contract_of(session, folder)
    if contract is None or not has_past(contract):
        raise ConflictError(
            "Rows as of a day need a folder with a key and, if a mask hides their values, the "
            "strategy merge, overwrite or scd2. An admin sets these in its contract.",
            code="no_key",
        )
    names = [column.name for column in folders.columns_of(folder)]
    ordered = _ordered_files(session, folder, contract)
    if contract.history:
        return _versions(contract, names, ordered, day)

    require_settled_silver(session, folder)
    if not names:  # The folder has no file left, and silver has only its own columns.
        return PastRows(Layer.GOLD, f"SELECT * FROM {_TABLE}", ())
    files, caveats = _in_effect(ordered, day), _date_caveats(ordered, day)
    is_whole = True
    if not files:
        query = f"SELECT {_listed(names)} FROM {_TABLE} WHERE false"
    elif contract.strategy is Strategy.APPEND:
        query = _each_row_once(names, files)
    elif contract.strategy is Strategy.MERGE and not contract.snapshot:
        query = _latest_of_each_key(contract, names, files, "__place > 0")
    else:
        query, is_whole = _latest_list(session, folder, contract, names, files)
        if not is_whole:
            caveats.append(
                f"{files[-1].name} has rejected rows. The table kept the earlier rows of their "
                "keys, but those are missing here."
            )
    return PastRows(Layer.SILVER, query, tuple(caveats), names, is_whole)


def _ordered_files(session: Session, folder: Folder, contract: Contract) -> list[FolderFile]:
    facts = select(*(getattr(File, name) for name in _FACTS))
    loaded = session.execute(facts.where(File.folder_id == folder.id, File.loaded)).mappings()
    files = (FolderFile(**{**row, "id": str(row["id"])}, profile=_NO_PROFILE) for row in loaded)
    return in_order(files, folders.reading_of(folder), contract)


def _first_day(file: FolderFile) -> date:
    return start_of(file).astimezone(UTC).date()


def _in_effect(ordered: Sequence[FolderFile], day: date) -> list[FolderFile]:
    """A file with no date also counts once one that comes after it does."""
    last = max((at for at, file in enumerate(ordered) if _first_day(file) <= day), default=-1)
    return [file for file in ordered[: last + 1] if file.as_of is None or file.as_of <= day]


def _date_caveats(ordered: Sequence[FolderFile], day: date) -> list[str]:
    caveats = []
    if ordered and day < (first := min(map(_first_day, ordered))):
        caveats.append(f"No file goes back that far. The earliest counts from {first}.")
    if undated := sum(file.as_of is None for file in ordered):
        caveats.append(
            f"The folder has {counted(undated, 'file')} with no date. Such a file counts from "
            "when it was first loaded, which may be later than the day of which it speaks."
        )
    return caveats


def _versions(
    contract: Contract, names: Sequence[str], ordered: Sequence[FolderFile], day: date
) -> PastRows:
    history = contract.history
    assert history is not None
    start, end, is_current = map(quote_name, history.columns[:3])
    night = f"TIMESTAMP '{day} 23:59:59.999999'"
    query = (
        f"SELECT * FROM {_TABLE}\nWHERE {start} <= {night} AND ({night} < {end} OR {is_current})"
    )
    caveats = [] if history.timestamp_field else _date_caveats(ordered, day)
    tracked = compared_columns(contract, names)
    if untracked := [name for name in names if name not in tracked]:
        caveats.append(
            "The history does not follow changes in these columns, so they may show a value "
            f"from after that day: {', '.join(untracked)}."
        )
    return PastRows(Layer.GOLD, query, tuple(caveats))


def _each_row_once(names: Sequence[str], files: Sequence[FolderFile]) -> str:
    """Or, where repeats are kept, as many times as any one file has it."""
    columns = _listed(names)
    repeat = f"row_number() OVER (PARTITION BY {FILE_ID}, {columns})"
    return (
        f"SELECT {columns} FROM (\nSELECT DISTINCT {columns}, {repeat} AS __repeat\n"
        f"FROM {_TABLE} WHERE {_place_in(files)} > 0\n)"
    )


def _latest_list(
    session: Session,
    folder: Folder,
    contract: Contract,
    names: Sequence[str],
    files: Sequence[FolderFile],
) -> tuple[str, bool]:
    """The last file's rows and, if they can be found, those that stand in for its rejected ones.

    Trino cannot read the key of a rejected row. But a key that the last file has no good row for
    is either recorded as removed, or was rejected.
    """
    first = len(files) - 1
    is_masked = not contract.personal_fields.keys().isdisjoint(contract.primary_key)
    if contract.has_comparable_key and not (is_masked and folder.frozen_at):
        while first > 0 and session.get_one(File, files[first].id).rows_faulty:
            first -= 1
    removed = _removed_rows(session, files[first:])
    files = files[-1:] if removed is None else files[first:]
    chosen = f"{FILE_ID} IN ({_ids(files)})"
    if len(files) == 1 and contract.strategy is Strategy.OVERWRITE:
        return f"SELECT {_listed(names)} FROM {_TABLE} WHERE {chosen}", removed is not None
    return _latest_of_each_key(contract, names, files, chosen, removed or ()), removed is not None


def _removed_rows(session: Session, files: Sequence[FolderFile]) -> list[tuple[str, int]] | None:
    """The last row of each key that left after the first file. None if some are not recorded."""
    removed: list[tuple[str, int]] = []
    count = 0
    for before, file in pairwise(files):
        recorded = session.get(FileChanges, file.id)
        if recorded is None or str(recorded.against_id) != before.id:
            return None
        if (count := count + recorded.counts[ChangeKind.REMOVED]) > MOST_ROWS_KEPT:
            return None
        pointers = (Pointer(*each) for each in recorded.rows if each[0] == ChangeKind.REMOVED)
        removed += (
            (p.old_file, p.old_row) for p in pointers if p.old_file and p.old_row is not None
        )
    return removed


def _latest_of_each_key(
    contract: Contract,
    names: Sequence[str],
    files: Sequence[FolderFile],
    chosen: str,
    removed: Sequence[tuple[str, int]] = (),
) -> str:
    of_key = f"PARTITION BY {_listed(contract.primary_key)}"
    # Under `overwrite`, all of a key's rows in its latest file stay.
    latest_first = "__place DESC" + f", {LAST_ROW_ID} DESC" * contract.strategy.is_by_key
    is_kept = f"rank() OVER ({of_key} ORDER BY {latest_first}) = 1"
    if removed:
        is_kept += f" AND NOT bool_or({is_one_of(removed)}) OVER ({of_key}, {FILE_ID})"
    if contract.delete_when:
        is_kept += f" AND NOT {RETRACTS}"
    in_turn = f"{of_key} ORDER BY __place, {ROW_ID.lower()} {_WHOLE_KEY}"
    values = (
        f"first_value({quote_name(name)}) IGNORE NULLS OVER ({in_turn}) AS {quote_name(name)}"
        if name in contract.milestones
        else quote_name(name)
        for name in names
    )
    return (
        f"SELECT {_listed(names)} FROM (\nSELECT {', '.join(values)},\n{is_kept} AS __kept\n"
        f"FROM (SELECT *, {_place_in(files)} AS __place FROM {_TABLE})\nWHERE {chosen}\n"
        ") WHERE __kept"
    )


def _place_in(files: Sequence[FolderFile]) -> str:
    """From 1, and 0 for a row of another file."""
    return f"array_position(ARRAY[{_ids(files)}], {FILE_ID})"


def _ids(files: Sequence[FolderFile]) -> str:
    return ",".join(quote_text(file.id) for file in files)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(quote_name, names))
