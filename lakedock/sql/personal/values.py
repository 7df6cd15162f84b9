"""What an expression can hold, as far as personal data goes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lakedock.crypto import Masking, PersonalField
from lakedock.sql.personal.constants import Constant
from lakedock.types import STRING

# Rows of rows can double in size with each step of a query, so large ones are not told apart.
_MAX_PARTS = 2000


class Mask(NamedTuple):
    """How a column stores one personal field. A view's runs keep these, by their field names."""

    folder: str
    field: str
    masking: Masking
    key: str  # The variable of the folder's key.
    groups: tuple[str, ...] = ()
    type: str = STRING  # What the value was spelt as before it was masked.
    format: str | None = None
    as_sent: bool = False  # Bronze and quarantine hold a token, whatever the masking.
    outdated: bool = False  # The rows may have been masked under another contract.

    @property
    def personal_field(self) -> PersonalField:
        return PersonalField(self.field, self.masking, self.format, self.groups)

    @property
    def is_lossy(self) -> bool:
        """Whether it gives different values the same mask."""
        return not self.as_sent and self.masking not in (Masking.ENCRYPT, Masking.HASH)

    @property
    def is_random(self) -> bool:
        """Whether it gives equal values different tokens."""
        return self.as_sent and self.masking is not Masking.ENCRYPT


@dataclass(frozen=True)
class Value:
    """With no field set, it is NULL or empty text, which every mask leaves as it is."""

    masks: frozenset[Mask] = frozenset()  # Those of its parts too.
    constants: tuple[Constant, ...] = ()  # Only this expression uses them, so they can be replaced.
    is_clear: bool = False  # It can be, or contain, something that is not personal.
    parts: tuple["Value", ...] = ()  # A row's fields, or one for all elements of an array.
    is_row: bool = False
    size: int = 1

    @property
    def is_mixed(self) -> bool:
        return bool(self.masks) and (self.is_clear or bool(self.constants))


BLANK = Value()
CLEAR = Value(is_clear=True)


def masks_of(values: Iterable[Value]) -> frozenset[Mask]:
    return frozenset(mask for value in values for mask in value.masks)


def containing(values: Iterable[Value]) -> Value:
    """Text, a map or JSON with these values somewhere inside. It can only be shown."""
    return Value(masks_of(values), is_clear=True)


def array_of(element: Value) -> Value:
    return _container([element], is_row=False)


def row_of(fields: Sequence[Value]) -> Value:
    return _container(fields, is_row=True)


def either(values: Sequence[Value]) -> Value:
    """What can be any one of `values`."""
    if not any(value.parts for value in values):
        constants = tuple(constant for value in values for constant in value.constants)
        return Value(masks_of(values), constants, any(value.is_clear for value in values))
    if (parts := aligned_parts(values)) is None:
        return containing(values)
    is_row = any(value.is_row for value in values)
    return _container([either(each) for each in parts], is_row=is_row)


def aligned_parts(values: Sequence[Value]) -> list[tuple[Value, ...]] | None:
    """The first parts of all these rows or arrays, then the second. None if their shapes differ."""
    shapes = {(len(value.parts), value.is_row) for value in values if value.parts}
    if len(shapes) != 1 or any(value.masks and not value.parts for value in values):
        return None
    [(width, _)] = shapes
    return list(zip(*(value.parts or [named(value)] * width for value in values), strict=True))


def named(value: Value) -> Value:
    """The value under a name. It may now be used twice, so its constants cannot be replaced."""
    if value.parts:
        return replace(value, parts=tuple(map(named, value.parts)))
    return Value(value.masks, is_clear=True) if value.constants else value


def _container(parts: Sequence[Value], *, is_row: bool) -> Value:
    size = 1 + sum(part.size for part in parts)
    if not parts or size > _MAX_PARTS:
        return containing(parts)
    return Value(masks_of(parts), parts=tuple(parts), is_row=is_row, size=size)
