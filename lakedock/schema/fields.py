"""How a contract's names meet a file's columns."""

from collections.abc import Iterable

from lakedock.contracts import Contract, Field, UnknownFields
from lakedock.names import column_keys
from lakedock.readers.formats import ledger
from lakedock.types import STRING, DataType, FileProfile


def fields_by_key(contract: Contract | None) -> dict[str, Field]:
    fields = contract.fields if contract else ()
    keys = column_keys(field.name for field in fields)
    return {keys[field.name]: field for field in fields}


def upstream_by_key(contract: Contract | None) -> dict[str, str]:
    """The lineage columns that arrive in files, each with the name under which it is kept."""
    kept_as = dict(contract.lineage.upstream if contract else ())
    return {key: kept_as[name] for name, key in column_keys(kept_as).items()}


def keeps_unknown(contract: Contract | None) -> bool:
    """Whether silver holds columns that the model lacks. With no model, none is unknown."""
    if contract is None or not contract.fields:
        return True
    return contract.policy.unknown_fields is UnknownFields.ALLOW


def ledger_keys(file: FileProfile) -> set[str]:
    """A ledger's columns about its items. A contract need declare only their output."""
    return set(column_keys(ledger.OWN_COLUMNS).values()) if file.format == "ledger" else set()


def declared_types(names: Iterable[str], contract: Contract | None) -> dict[str, DataType]:
    """The columns whose type is not inferred. Those that silver does not type count as text."""
    fields, upstream = fields_by_key(contract), upstream_by_key(contract)
    all_text = contract is not None and contract.policy.cast_to_string
    declared: dict[str, DataType] = {}
    for name, key in column_keys(names).items():
        field = fields.get(key)
        is_read = not field.generated if field else keeps_unknown(contract) and key not in upstream
        if field and field.type and is_read:
            declared[name] = field.type
        elif all_text or not is_read:
            declared[name] = STRING
    return declared
