"""The contract's schema policy, as far as it concerns a file as a whole."""

from lakedock.contracts import Contract, Evolution, Field, UnknownFields
from lakedock.errors import FileError
from lakedock.notices import Code, Notice, listed
from lakedock.schema.fields import fields_by_key, ledger_keys, upstream_by_key
from lakedock.schema.wording import column_difference
from lakedock.types import DOUBLE, FileProfile, IntegerType

_ASK = "Correct the file and upload it again, or ask an admin to change the contract."


def apply_policy(file: FileProfile, contract: Contract) -> list[Notice]:
    """Return notices, or raise FileError. What rejects single rows is left to the transforms."""
    _check_lineage_names(file, contract)
    fields = fields_by_key(contract)
    if not fields:
        return []
    _check_unambiguous(file, fields)
    return _check_columns(file, fields, contract) + _check_types(file, fields, contract)


def _check_lineage_names(file: FileProfile, contract: Contract) -> None:
    lineage = contract.lineage
    taken = {name.lower() for _, name in (*lineage.columns, *lineage.upstream)}
    taken |= set(contract.history.columns if contract.history else ())
    upstream = upstream_by_key(contract)
    for key, column in file.by_key.items():
        if column.name in taken and key not in upstream:
            raise FileError(
                f"Column {column.name} has the name of a column that the contract adds. {_ASK}",
                code="other_columns",
            )


def _check_unambiguous(file: FileProfile, fields: dict[str, Field]) -> None:
    names = {column.name for column in file.by_key.values()}
    for key, field in fields.items():
        if field.name in names and (key not in file.by_key or file.by_key[key].name != field.name):
            raise FileError(
                f"Column {field.name} differs from another only in spaces or punctuation, so "
                "it is not clear which one the contract means. Rename one of them.",
                code="other_columns",
            )


def _check_columns(file: FileProfile, fields: dict[str, Field], contract: Contract) -> list[Notice]:
    policy = contract.policy
    known = fields.keys() | upstream_by_key(contract).keys() | ledger_keys(file)
    unknown = [column.name for key, column in file.by_key.items() if key not in known]
    new = unknown if policy.unknown_fields is UnknownFields.ALLOW else []
    missing = [f.name for key, f in fields.items() if key not in file.by_key and not f.generated]

    if policy.evolution is Evolution.STRICT and (missing or new):
        raise FileError(
            "The file's columns are not those of the contract, whose evolution is strict. "
            f"{column_difference(missing, new)} {_ASK}",
            code="other_columns",
        )
    # Without its key, every row of the file would replace the one before.
    lacking_key = [name for name in missing if name in contract.primary_key]
    is_waived = policy.evolution is Evolution.ALLOW
    if lacking_key and is_waived and contract.strategy.is_by_key:
        raise FileError(
            "The file lacks part of the key by which its rows are merged. "
            f"{column_difference(lacking_key, unknown)} {_ASK}",
            code="other_columns",
        )

    notices = []
    if missing and is_waived:
        text = f"Columns of the contract are missing, and null in its rows: {listed(missing)}."
        notices.append(Notice(Code.MISSING_COLUMNS, text))
    if unknown and policy.unknown_fields is UnknownFields.DROP:
        text = f"Columns that the contract lacks stay in bronze only: {listed(unknown)}."
        notices.append(Notice(Code.DROPPED_COLUMNS, text))
    return notices


def _check_types(file: FileProfile, fields: dict[str, Field], contract: Contract) -> list[Notice]:
    if contract.policy.cast_to_string:
        return []  # Text holds every value.
    evolution = contract.policy.evolution
    breaches, notices = [], []
    for key, found in file.declared.items():
        if not found.by_contract:
            continue
        name, declared = fields[key].name, fields[key].type
        if found.outgrown_at:
            breach = f"Column {name} has a number too large for an int in row {found.outgrown_at}"
            breaches.append(f"{breach}.")
            text = f"{breach}, so it widens to bigint (long) for the whole folder."
            notices.append(Notice(Code.TYPE_WIDENED, text, name, (found.outgrown_at,)))
        elif found.none_fit and declared:
            breach = f"Column {name} has no value of its declared type, {declared}"
            breaches.append(f"{breach}.")
            if evolution is Evolution.ALLOW:
                is_numeric = isinstance(declared, IntegerType) and file.by_key[key].type == DOUBLE
                wider = "to hold fractions" if is_numeric else "to string"
                caveat = "" if is_numeric else " No rule can judge this file's values in it."
                text = f"{breach}, so it widens {wider} for the whole folder.{caveat}"
                notices.append(Notice(Code.TYPE_WIDENED, text, name))
    if breaches and evolution is Evolution.STRICT:
        raise FileError(
            f"{' '.join(breaches)} The contract's evolution is strict. {_ASK}", code="other_types"
        )
    return notices
