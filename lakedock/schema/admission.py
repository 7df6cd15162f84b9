"""Whether a file may join a folder, and what it should be told if it does."""

from collections.abc import Iterable, Sequence

from lakedock.contracts import Contract, Evolution
from lakedock.errors import FileError
from lakedock.notices import Code, Notice, listed
from lakedock.readers import ReadingSettings
from lakedock.readers.columns import snake_case
from lakedock.schema.columns import FolderSchema, plan_schema
from lakedock.schema.fields import fields_by_key, upstream_by_key
from lakedock.schema.files import FolderFile
from lakedock.schema.history import spelling_in
from lakedock.schema.policy import apply_policy
from lakedock.schema.widening import inferred_type
from lakedock.schema.wording import column_difference, counted
from lakedock.types import BIGINT, DOUBLE, STRING, DataType, FileProfile, NumberType
from lakedock.types.number import PERCENT
from lakedock.types.profile import Agreement


def admit(
    new: FolderFile,
    others: Sequence[FolderFile],
    contract: Contract | None,
    settings: ReadingSettings | None = None,
    *,
    entering: bool,
) -> list[Notice]:
    """Return the notices that the folder has for a file, or raise FileError.

    A file that is already loaded (not `entering`) is never refused for differing from the others,
    and its notices compare it with the uploads before it, as they did on its arrival.
    """
    if entering:
        _check_complete(new.profile)
        _check_parts(new.profile)
    # A ledger in which no item completed has no output to check, but must load to show what failed.
    profile = new.profile
    has_no_output = _is_unfinished_job(new.profile) and profile.set_aside == profile.records
    notices = apply_policy(profile, contract) if contract and not has_no_output else []
    if not entering:
        others = [other for other in others if other.seq < new.seq]
    settings = settings or ReadingSettings()
    folder = plan_schema(others, contract, settings)
    if others and entering and _keeps_first_columns(contract):
        _check_columns(profile, others, folder, contract, settings)
    elif others and contract and contract.policy.evolution is Evolution.ALLOW:
        notices += _lacking_undeclared(profile, folder, contract)

    if contract and contract.policy.cast_to_string:
        return notices
    # A column of another type fails the file later, once its rejected rows can show why.
    if asked := [each for each in profile.type_failures if each.code is not Code.OTHER_TYPES]:
        raise FileError(asked[0].text, code=asked[0].code)
    fields = fields_by_key(contract)
    files = [other.profile for other in others]
    for column in folder.silver_columns:
        if column.key not in profile.by_key or column.rule_type == STRING:
            continue
        if entering and isinstance(column.rule_type, NumberType):
            _check_unit(profile, files, column.key, column.name)
        field = fields.get(column.key)
        if not (settings.type_of(column.name) or (field and (field.type or field.generated))):
            notices += _widening(profile, files, column.key, column.name, column.rule_type)
    return notices


def column_changes(
    file: FileProfile, folder: FolderSchema, optional: Iterable[str]
) -> tuple[list[str], list[str]]:
    """The names of the columns that the file lacks and that it adds, but for the optional ones."""
    waived = {snake_case(name).replace("_", "") for name in optional}
    known = {column.key for column in folder.columns}
    missing = [column.name for column in folder.columns if column.key not in file.by_key]
    unexpected = [column.name for key, column in file.by_key.items() if key not in known]
    return (
        [name for name in missing if name.replace("_", "") not in waived],
        [name for name in unexpected if name.replace("_", "") not in waived],
    )


def _check_complete(file: FileProfile) -> None:
    for control in file.controls:
        if control.binds and control.agreement is Agreement.DIFFERS:
            stated, read = int(control.stated), int(control.read)
            fault = "is incomplete" if stated > read else "does not match its own count"
            raise FileError(
                f"The file {fault}: row {control.row} says that it has {counted(stated, 'row')}, "
                f"but {read:,} came. Export it again and upload the whole file. If that row is no "
                "count of the rows, say on the file's page that it is not data.",
                code=Code.CONTROL_TOTAL,
            )


def _check_parts(file: FileProfile) -> None:
    """Loading such a part could inflate the totals, and leaving it out could lose rows."""
    if asked := [part for part in file.parts if part.doubt]:
        doubt, others = asked[0].doubt, [part.name for part in asked[1:]]
        assert doubt
        more = f" These are in doubt too: {listed(others)}." if others else ""
        raise FileError(
            f"It is not clear whether {asked[0].name} belongs in this folder: {doubt.in_words}."
            f"{more} Load it or leave it out on the file's page, or name it in the reading "
            "setting keep_parts or skip_parts.",
            code="ambiguous_part",
        )


def _keeps_first_columns(contract: Contract | None) -> bool:
    if contract is None:
        return True
    return not contract.fields and contract.policy.evolution is Evolution.STRICT


def _is_unfinished_job(file: FileProfile) -> bool:
    """Such a ledger may lack the fields that its failed items would have had."""
    return file.format == "ledger" and file.set_aside > 0


def _check_columns(
    file: FileProfile,
    others: Sequence[FolderFile],
    folder: FolderSchema,
    contract: Contract | None,
    settings: ReadingSettings,
) -> None:
    # A vendor's setting must not loosen a contract that an admin made strict.
    missing, added = column_changes(file, folder, () if contract else settings.optional_columns)
    upstream = {file.by_key[key].name for key in upstream_by_key(contract) if key in file.by_key}
    unexpected = [name for name in added if name not in upstream]
    if _is_unfinished_job(file):
        missing = []
    if file.format == "ledger" and all(_is_unfinished_job(o.profile) for o in others):
        unexpected = []
    if not (missing or unexpected):
        return
    if contract or (missing and unexpected):
        remedy = "add an alias for each renamed column to the folder's reading settings"
    else:
        remedy = "list what differs in the reading setting optional_columns"
    first = min(others, key=lambda other: other.seq)
    raise FileError(
        f"The file's columns are not the folder's, which {first.name} set. "
        f"{column_difference(missing, unexpected)} If this file is wrong, correct its header and "
        f"upload it again. Otherwise archive the wrong files, or {remedy}.",
        code="other_columns",
    )


def _lacking_undeclared(
    file: FileProfile, folder: FolderSchema, contract: Contract
) -> list[Notice]:
    present = fields_by_key(contract).keys() | file.by_key.keys()
    lacking = [column.name for column in folder.silver_columns if column.key not in present]
    if not lacking:
        return []
    text = f"Columns of earlier files are missing, and null in its rows: {listed(lacking)}."
    return [Notice(Code.MISSING_COLUMNS, text)]


def _check_unit(file: FileProfile, others: Sequence[FileProfile], key: str, name: str) -> None:
    """Refuse numbers that would add up wrongly with the folder's: $5 with €5, or 5% with 5."""
    units = {_unit(other, key) for other in others} - {None, ours := _unit(file, key)}
    if ours is None or not (clashing := [u for u in units if PERCENT in (u, ours) or (u and ours)]):
        return
    written = [
        f"in {unit}" if unit else "with no % sign" for unit in (ours, min(map(str, clashing)))
    ]
    raise FileError(
        f"Column {name} has amounts {written[0]}, but the folder's other files have them "
        f"{written[1]}, and the two cannot be added up. Correct the file, send it to another "
        "folder, or make the column text in the reading setting types.",
        code=Code.OTHER_TYPES,
    )


def _unit(file: FileProfile, key: str) -> str | None:
    """Empty for bare whole numbers. None for other bare numbers, which could be in any unit."""
    if key not in file.by_key:
        return None
    unit: str = getattr(spelling_in(file, key), "unit", "")
    is_whole = file.by_key[key].type == BIGINT and file.format == "delimited"
    return unit if unit or is_whole else None


def _widening(
    file: FileProfile, others: Sequence[FileProfile], key: str, name: str, before: DataType
) -> list[Notice]:
    if file.by_key[key].type in (None, before):
        return []
    after = inferred_type(key, [*others, file])
    if after == before:
        return []
    misfits = file.by_key[key].first_misfit
    # A fraction alone would have made a double, so name the row that is not even a double.
    row = misfits.get(DOUBLE) if (before, after) == (BIGINT, STRING) else None
    row = row or misfits.get(before)
    cause = f", because of the value in row {row}" if row else ""
    text = f"Column {name} widens from {before} to {after} for the whole folder{cause}."
    return [Notice(Code.TYPE_WIDENED, text, name, (row,) if row else ())]
