"""A contract's personal fields, in the form that `lakedock.crypto` works with."""

from lakedock.contracts.model import Contract
from lakedock.crypto import PersonalField, Protection


def protection_of(contract: Contract | None) -> Protection:
    if contract is None:
        return Protection()
    fields = tuple(
        PersonalField(
            field.name, personal.masking, personal.format, personal.groups, field.generated
        )
        for field in contract.fields
        if (personal := field.personal)
    )
    return Protection(fields, contract.pii_key)
