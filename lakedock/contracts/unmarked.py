"""Columns that look personal, of which no contract says whether they are."""

from collections.abc import Collection, Iterable

from lakedock.contracts.model import Contract
from lakedock.contracts.name_hints import Meaning, personal_meaning
from lakedock.names import column_keys


def unmarked_personal(
    names: Iterable[str], email_keys: Collection[str], contract: Contract | None
) -> dict[str, Meaning]:
    """`email_keys` are the keys of the columns in which an email address was seen."""
    fields = contract.fields if contract else ()
    decided = set(column_keys(f.name for f in fields if f.personal or f.not_personal).values())
    names = list(names)
    keys = column_keys(names)
    return {
        name: meaning
        for name in names
        if keys[name] not in decided
        and (meaning := Meaning.EMAIL if keys[name] in email_keys else personal_meaning(name))
    }
