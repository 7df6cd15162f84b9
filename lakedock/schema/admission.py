"""Whether a file may join a folder, and what it should be told if it does."""

from collections.abc import Sequence

from lakedock.contracts import Contract, Evolution
from lakedock.errors import FileError
from lakedock.schema.columns import FolderSchema, plan_schema
from lakedock.schema.facts import FileFacts, FolderFile
from lakedock.schema.fields import fields_by_key, upstream_by_key
from lakedock.schema.policy import apply_policy
from lakedock.schema.widening import inferred_type
from lakedock.schema.wording import HOW_TO_SETTLE, column_difference, listed

_TYPES_AT_STAKE = {"date_order": ("date",), "decimal": ("bigint", "double")}


def admit(
    new: FolderFile, others: Sequence[FolderFile], contract: Contract | None, *, entering: bool
) -> list[str]:
    """Return the warnings that the folder has for a file, or raise FileError.

    A file that is already in (not `entering`) is never refused for differing from the others,
    and its warnings compare it with the uploads before it, as they did on its arrival.
    """
    # A ledger in which nothing completed has no output to judge, and still says what failed.
    profile = new.facts.profile
    has_no_output = _is_unfinished_job(new.facts) and profile.set_aside == profile.records
    warnings = apply_policy(new.facts, contract) if contract and not has_no_output else []
    if not entering:
        others = [other for other in others if other.seq < new.seq]
    if not others:
        return warnings

    folder = plan_schema(others, contract)
    if entering and _keeps_first_columns(contract):
        _check_columns(new.facts, others, folder, contract)
    elif contract and contract.policy.evolution is Evolution.ALLOW:
        warnings += _lacking_undeclared(new.facts, folder, contract)

    if contract and contract.policy.cast_to_string:
        return warnings
    fields = fields_by_key(contract)
    files = [other.facts for other in others]
    for column in folder.silver_columns:
        field = fields.get(column.key)
        is_inferred = field is None or not (field.type or field.generated)
        if is_inferred and column.key in new.facts.columns and column.rule_type != "string":
            if entering:
                _check_settled(new.facts, column.key, column.name, column.rule_type)
            warnings += _widening(new.facts, files, column.key, column.name, column.rule_type)
    return warnings


def _keeps_first_columns(contract: Contract | None) -> bool:
    if contract is None:
        return True
    return not contract.fields and contract.policy.evolution is Evolution.STRICT


def _is_unfinished_job(file: FileFacts) -> bool:
    """Such a ledger may lack the fields that its failed items would have had."""
    return file.profile.format == "ledger" and file.profile.set_aside > 0


def _check_columns(
    file: FileFacts, others: Sequence[FolderFile], folder: FolderSchema, contract: Contract | None
) -> None:
    known = {column.key for column in folder.columns} | upstream_by_key(contract).keys()
    missing = [column.name for column in folder.columns if column.key not in file.columns]
    unexpected = [column.name for key, column in file.columns.items() if key not in known]
    if _is_unfinished_job(file):
        missing = []
    if file.profile.format == "ledger" and all(_is_unfinished_job(o.facts) for o in others):
        unexpected = []
    if missing or unexpected:
        raise FileError(
            f"The file's columns are not the folder's. {column_difference(missing, unexpected)} "
            "Correct the header and upload the file again, or add an alias for each renamed "
            "column to the folder's reading settings.",
            code="other_columns",
        )


def _lacking_undeclared(file: FileFacts, folder: FolderSchema, contract: Contract) -> list[str]:
    present = fields_by_key(contract).keys() | file.columns.keys()
    lacking = [column.name for column in folder.silver_columns if column.key not in present]
    if not lacking:
        return []
    return [f"Columns of earlier files are missing, and null in its rows: {listed(lacking)}."]


def _check_settled(file: FileFacts, key: str, name: str, folder_type: str) -> None:
    setting = file.columns[key].unsettled
    if setting and folder_type in _TYPES_AT_STAKE[setting]:
        raise FileError(
            f"Column {name} is of type {folder_type} in this folder, but this file leaves its "
            f"meaning open. {HOW_TO_SETTLE[setting]} and the file will be tried again.",
            code=setting,
        )


def _widening(
    file: FileFacts, others: Sequence[FileFacts], key: str, name: str, before: str
) -> list[str]:
    if file.columns[key].type in (None, before):
        return []
    after = inferred_type(key, [*others, file])
    if after == before:
        return []
    misfits = file.columns[key].first_misfit
    # Past a fraction, which a double could have held, lies the value that forced text.
    row = misfits.get("double") if (before, after) == ("bigint", "string") else None
    row = row or misfits.get(before)
    cause = f", because of the value in row {row}" if row else ""
    return [f"Column {name} widens from {before} to {after} for the whole folder{cause}."]
