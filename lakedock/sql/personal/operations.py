"""What may be done with a masked value, and what a user is told when it may not."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lakedock.crypto import FORMAT_TOKEN, REDACTED, Masking
from lakedock.sql.errors import MaskedColumnError
from lakedock.sql.personal.constants import Constant
from lakedock.sql.personal.values import BLANK, Mask, Value, aligned_parts, either, masks_of
from lakedock.types import DOUBLE, NumberType, type_named

_STORED_AS = {
    Masking.ENCRYPT: "encrypted",
    Masking.HASH: "hashed",
    Masking.REDACT: "redacted",
    Masking.PARTIAL: "partly masked",
    Masking.NULLIFY: "blanked out",
}
_AFTERWARDS = "do that in your own program, after fetching the rows"
_ASK_ADMIN = "ask an admin to give the field masking: encrypt or hash"


class Lookup(NamedTuple):
    """A constant that must become a token, since it is compared with these masks."""

    constant: Constant
    masks: frozenset[Mask]
    meets_constants: bool = False  # The other side of the comparison has constants too.


class Operations:
    """Checks the operations of one query."""

    def __init__(self) -> None:
        self.lookups: list[Lookup] = []
        self.merging: set[Mask] = set()  # The lossy masks that the present query groups by.

    def compare(self, operands: Sequence[Value]) -> None:
        """Test the first operand for equality with the others."""
        if not (masks := masks_of(operands)):
            return
        if (parts := aligned_parts(operands)) is not None:
            for each in parts:
                self.compare(each)
            return
        filled = [operand for operand in operands if operand != BLANK]
        if len(filled) == 1:
            check_null_test(filled)
            return
        both = either(filled)
        is_one_column = sum(bool(operand.masks) for operand in filled) == 1 and not both.is_clear
        if is_one_column and all(_is_spelt_as(masks, each.text) for each in both.constants):
            return
        _require_matchable(masks, "compared")
        if both.is_clear:
            raise refusal(
                masks,
                "it cannot be compared with a value in clear, or once it is mixed with one",
                "Compare the column itself with a plain literal, a parameter, or a column that is "
                "masked in the same way",
            )
        meets = 0 < len(operands[0].constants) < len(both.constants)
        self.lookups += (Lookup(constant, masks, meets) for constant in both.constants)

    def group(self, values: Iterable[Value], *, is_shown: bool = True) -> None:
        """Put rows together where these values are equal.

        A lossy mask merges different people. That misleads nobody if the result shows the mask.
        """
        for value in values:
            if value.parts:
                self.group(value.parts, is_shown=is_shown)
            elif is_shown and all(mask.is_lossy for mask in value.masks):
                self.merging |= value.masks
            elif value.masks:
                _require_matchable(value.masks, "grouped or made distinct")
                if value.is_mixed:
                    raise refusal(
                        value.masks,
                        "it cannot be grouped or made distinct once it is mixed with other values",
                        "Group by the column itself and add the rest afterwards, or use UNION ALL",
                    )

    def show(self, result: Iterable[Value]) -> None:
        if hidden := self.merging - masks_of(result):
            _require_matchable(frozenset(hidden), "grouped or made distinct")


def check_null_test(values: Iterable[Value]) -> None:
    masks = [m for m in masks_of(values) if m.masking is Masking.NULLIFY and m.is_lossy]
    if masks:
        raise refusal(masks, "it is null whether or not a value was sent", "Test it in bronze")


def require_clear(values: Iterable[Value]) -> None:
    if masks := masks_of(values):
        raise refusal(
            masks,
            "the query would work on its mask and not on its value",
            "You can select it, count it and test it for null. If it is encrypted or hashed, you "
            f"can also group by it and compare it with =, <> or IN. For all else, {_AFTERWARDS}",
        )


def require_ordered(values: Iterable[Value]) -> None:
    if masks := masks_of(values):
        raise refusal(
            masks,
            "it has no order, and no least or greatest value",
            f"Sort by another column, or {_AFTERWARDS}. To pick any one value, use arbitrary()",
        )


def lost_track(values: Iterable[Value]) -> MaskedColumnError:
    return refusal(
        masks_of(values),
        "it must be followed through the query, which this one does not allow",
        "Name each column with its table, in place of *, or leave this one out",
    )


def refusal(masks: Iterable[Mask], reason: str, remedy: str) -> MaskedColumnError:
    mask = min(masks, key=lambda each: each.field)
    stored = _STORED_AS[Masking.ENCRYPT if mask.as_sent else mask.masking]
    return MaskedColumnError(f"{mask.field} is personal and is {stored}, so {reason}. {remedy}.")


def shows_match(masks: frozenset[Mask], pattern: str) -> bool:
    """Whether a LIKE pattern asks only about what these masks show."""
    if not all(mask.is_lossy and mask.masking is not Masking.NULLIFY for mask in masks):
        return False
    return "*" in pattern or (shows_domain(masks) and pattern.startswith("%@"))


def shows_domain(masks: frozenset[Mask]) -> bool:
    return all(
        mask.masking is Masking.PARTIAL and (mask.format or "@{domain}").endswith("@{domain}")
        for mask in masks
    )


def _is_spelt_as(masks: frozenset[Mask], text: str) -> bool:
    """Whether `text` is itself one of these lossy masks, as copied from a result."""

    def fits(mask: Mask) -> bool:
        if mask.masking is not Masking.PARTIAL:
            return mask.masking is Masking.REDACT and text == REDACTED
        pieces = enumerate(FORMAT_TOKEN.split(mask.format or ""))
        pattern = "".join(
            re.escape(piece) if at % 2 == 0 else ".*" if piece == "domain" else f".{{{piece[-1]}}}"
            for at, piece in pieces
        )
        return "*" in text or re.fullmatch(pattern, text) is not None

    return all(mask.is_lossy and fits(mask) for mask in masks)


def _require_matchable(masks: frozenset[Mask], done: str) -> None:
    """Raise unless values are equal exactly when their masks are."""
    for mask in sorted(masks, key=lambda each: each.field):
        if fault := _fault_of(mask):
            raise refusal([mask], f"it cannot be {done}: {fault[0]}", fault[1])
    names = " and ".join(sorted({f"{mask.folder}.{mask.field}" for mask in masks}))
    if len(set(map(_cipher, masks))) > 1:
        raise MaskedColumnError(
            f"{names} are masked in different ways, so equal values would not match. Ask an admin "
            "to hash both, or to encrypt both with the same pii_key and security_groups."
        )
    if len({_spelling(mask.type) for mask in masks}) > 1:
        raise MaskedColumnError(
            f"{names} were masked as different types, so equal values would not match. Ask an "
            "admin to give both the same type."
        )


def _fault_of(mask: Mask) -> tuple[str, str] | None:
    if mask.outdated:
        return (
            "these rows may have been masked under an earlier contract",
            "Query the table as it is now, once any rebuild of it has ended",
        )
    if mask.is_random:
        in_silver = "Use silver, whose _file_id and _row_id lead to the row in bronze"
        remedy = in_silver if mask.masking is Masking.HASH else f"Leave it out, or {_ASK_ADMIN}"
        return "in this layer equal values have different tokens", remedy
    if mask.is_lossy:
        return "different values have the same mask", f"Use another column, or {_ASK_ADMIN}"
    if mask.type == DOUBLE:
        return (
            "a double is masked as it was written, and 1.5 would not match 1.50",
            "Ask an admin to give the field a decimal type",
        )
    return None


def _cipher(mask: Mask) -> object:
    return None if mask.masking is Masking.HASH else (mask.key, mask.personal_field.label)


def _spelling(type_name: str) -> object:
    type_ = type_named(type_name)
    return type_.scale if isinstance(type_, NumberType) else type_
