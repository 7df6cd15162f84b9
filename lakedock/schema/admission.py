"""Whether a file may join a folder, and what it should be told if it does."""

from collections.abc import Sequence

from lakedock.contracts import Contract, Evolution
from lakedock.errors import FileError
from lakedock.notices import Code, Notice
from lakedock.schema.columns import FolderSchema, plan_schema
from lakedock.schema.fields import fields_by_key, upstream_by_key
from lakedock.schema.files import FolderFile
from lakedock.schema.policy import apply_policy
from lakedock.schema.widening import inferred_type
from lakedock.schema.wording import HOW_TO_SETTLE, column_difference, listed
from lakedock.types import BIGINT, DATE, DOUBLE, STRING, DataType, FileProfile

_TYPES_AT_STAKE = {"date_order": (DATE,), "decimal": (BIGINT, DOUBLE)}


def admit(
    new: FolderFile, others: Sequence[FolderFile], contract: Contract | None, *, entering: bool
) -> list[Notice]:
    """Return the notices that the folder has for a file, or raise FileError.

    A file that is already loaded (not `entering`) is never refused for differing from the others,
    and its notices compare it with the uploads before it, as they did on its arrival.
    """
    # A ledger in which no item completed has no output to check, but must load to show what failed.
    profile = new.profile
    has_no_output = _is_unfinished_job(new.profile) and profile.set_aside == profile.records
    notices = apply_policy(new.profile, contract) if contract and not has_no_output else []
    if not entering:
        others = [other for other in others if other.seq < new.seq]
    if not others:
        return notices

    folder = plan_schema(others, contract)
    if entering and _keeps_first_columns(contract):
        _check_columns(new.profile, others, folder, contract)
    elif contract and contract.policy.evolution is Evolution.ALLOW:
        notices += _lacking_undeclared(new.profile, folder, contract)

    if contract and contract.policy.cast_to_string:
        return notices
    fields = fields_by_key(contract)
    files = [other.profile for other in others]
    for column in folder.silver_columns:
        field = fields.get(column.key)
        is_inferred = field is None or not (field.type or field.generated)
        if is_inferred and column.key in new.profile.by_key and column.rule_type != STRING:
            if entering:
                _check_unambiguous(new.profile, column.key, column.name, column.rule_type)
            notices += _widening(new.profile, files, column.key, column.name, column.rule_type)
    return notices


def _keeps_first_columns(contract: Contract | None) -> bool:
    if contract is None:
        return True
    return not contract.fields and contract.policy.evolution is Evolution.STRICT


def _is_unfinished_job(file: FileProfile) -> bool:
    """Such a ledger may lack the fields that its failed items would have had."""
    return file.format == "ledger" and file.set_aside > 0


def _check_columns(
    file: FileProfile, others: Sequence[FolderFile], folder: FolderSchema, contract: Contract | None
) -> None:
    known = {column.key for column in folder.columns} | upstream_by_key(contract).keys()
    missing = [column.name for column in folder.columns if column.key not in file.by_key]
    unexpected = [column.name for key, column in file.by_key.items() if key not in known]
    if _is_unfinished_job(file):
        missing = []
    if file.format == "ledger" and all(_is_unfinished_job(o.profile) for o in others):
        unexpected = []
    if missing or unexpected:
        raise FileError(
            f"The file's columns are not the folder's. {column_difference(missing, unexpected)} "
            "Correct the header and upload the file again, or add an alias for each renamed "
            "column to the folder's reading settings.",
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


def _check_unambiguous(file: FileProfile, key: str, name: str, folder_type: DataType) -> None:
    setting = file.by_key[key].needs_setting
    if setting and folder_type in _TYPES_AT_STAKE[setting]:
        raise FileError(
            f"Column {name} is of type {folder_type} in this folder, but this file leaves its "
            f"meaning open. {HOW_TO_SETTLE[setting]} and the file will be tried again.",
            code=setting,
        )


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
