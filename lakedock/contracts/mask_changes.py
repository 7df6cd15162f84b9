"""What a new contract would show of personal data that the one in effect hides."""

from collections.abc import Iterator

from lakedock.contracts.model import Contract, Personal
from lakedock.contracts.protection import protection_of
from lakedock.crypto import Masking


def weakened_masks(old: Contract | None, new: Contract | None) -> list[str]:
    protection = protection_of(new)
    now = new.personal_fields if new else {}
    warnings: list[str] = []
    for name, before in old.personal_fields.items() if old else ():
        if field := protection.field_for(name):
            warnings += _weakenings(name, before, now[field.name])
        else:
            warnings.append(
                f"{name} is masked now, and this contract removes its mask. Everyone who can "
                "read the folder will see its values in clear."
            )
    return warnings


def _weakenings(name: str, before: Personal, after: Personal) -> Iterator[str]:
    change = f"This weakens the mask of {name}, from {before.masking} to {after.masking}"
    if after.masking is Masking.PARTIAL and before.masking is not Masking.PARTIAL:
        yield f"{change}: everyone will see part of each value."
    elif after.masking is Masking.PARTIAL and after.format != before.format:
        yield f"This may weaken the mask of {name}: everyone will see another part of each value."
    elif after.masking.is_one_to_one and not before.masking.is_one_to_one:
        yield f"{change}: everyone will see which rows share a value."
    elif (before.masking, after.masking) == (Masking.ENCRYPT, Masking.HASH):
        yield f"{change}: hashes join across all folders, and outlive the shredding of a key."
    had = {group.casefold() for group in before.groups}
    if added := [group for group in after.groups if group.casefold() not in had]:
        yield f"This weakens the mask of {name}: members of {', '.join(added)} will read it."
