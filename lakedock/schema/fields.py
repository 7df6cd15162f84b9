"""How a contract's names meet a file's columns."""

from lakedock.contracts import Contract, Field, UnknownFields
from lakedock.names import column_keys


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
