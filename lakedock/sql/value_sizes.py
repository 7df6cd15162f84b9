"""Estimates of how large a value is, and of what each of Trino's functions makes of it."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

_WORD = 8  # The bytes of a number, and the least that an array's element takes.
_HUGE = 1e18
# Trino's own limits, which hold for one call and not for calls within each other.
_MAX_SEQUENCE = 10_000
_MAX_COMBINED = 100_000


@dataclass(frozen=True)
class Size:
    bytes: float = _WORD
    number: float = 0  # How far from zero it may be, as a number.
    items: float = 0  # Only an array or a map is known to have any.
    item: "Size | None" = None
    literal: str | None = None

    def __post_init__(self) -> None:
        for name in ("bytes", "number", "items"):
            object.__setattr__(self, name, min(getattr(self, name), _HUGE))


@dataclass(frozen=True)
class Guess:
    """What a table's value is taken to be, since only the query's text is known."""

    text_bytes: int
    number: int
    items: int

    @property
    def value(self) -> Size:
        return Size(self.text_bytes, self.number)

    def as_array(self, size: Size) -> tuple[float, Size]:
        """The length and the element of a value that is used as an array."""
        return (size.items, size.item) if size.item else (self.items, replace(size, literal=None))


def array_of(items: float, item: Size) -> Size:
    return Size(items * max(item.bytes, _WORD), item.number, items, item)


def largest(sizes: Iterable[Size]) -> Size:
    """A size that covers any one of these."""
    sizes = list(sizes)
    if len(sizes) < 2:
        return sizes[0] if sizes else Size()
    inner = [size.item for size in sizes if size.item]
    return Size(
        max(size.bytes for size in sizes),
        max(size.number for size in sizes),
        max(size.items for size in sizes),
        largest(inner) if inner else None,
    )


def joined(sizes: Sequence[Size]) -> Size:
    """Texts or arrays, one after the other."""
    total = sum(size.bytes for size in sizes)
    whole = largest(sizes)
    items = sum(size.items or 1 for size in sizes) if whole.item else 0
    return Size(total, whole.number, items, whole.item)


def power(base: float, exponent: float) -> float:
    return _HUGE if base > 1 and math.log(base) * exponent > 42 else max(base, 1) ** exponent


def sequence(span: float, last: float) -> Size:
    return array_of(min(span + 1, _MAX_SEQUENCE), Size(number=last))


def _replace(guess: Guess, text: Size, old: Size, new: Size = Size(0), *_: Size) -> Size:
    # One character in 16 is taken to match, or a chain of ordinary escapes would be refused.
    growth = new.bytes / max(old.bytes, 1) / 16
    if old.literal is not None and new.literal is not None:
        growth = max(growth, new.literal.count(old.literal), new.literal.count("$0"))
    return Size(text.bytes * max(growth, 1), text.number)


def _format(guess: Guess, pattern: Size, *values: Size) -> Size:
    widths = re.findall(r"%[-#+ ,(<0]*(?:\d{1,9}\$)?(\d{0,18})\.?(\d{0,18})", pattern.literal or "")
    padding = sum(int(width or 0) + int(digits or 0) for width, digits in widths)
    filling = max(len(widths), len(values)) * largest(values).bytes
    return Size(pattern.bytes + padding + filling, guess.number)


def _split(guess: Guess, text: Size, *_: Size) -> Size:
    items = max(text.bytes / 2, guess.items)
    return Size(text.bytes + items * _WORD, guess.number, items, Size(number=guess.number))


def _combinations(guess: Guess, array: Size, chosen: Size, *_: Size) -> Size:
    items, item = guess.as_array(array)
    width = max(min(int(chosen.number), 5), 1)
    count = min(math.comb(int(items), width), _MAX_COMBINED / width)
    return array_of(count, array_of(width, item))


def _ngrams(guess: Guess, array: Size, width: Size, *_: Size) -> Size:
    items, item = guess.as_array(array)
    return array_of(items, array_of(min(width.number, items), item))


def _flatten(guess: Guess, array: Size, *_: Size) -> Size:
    outer, inner = guess.as_array(array)
    items, item = guess.as_array(inner)
    return array_of(outer * items, item)


def _array_join(guess: Guess, array: Size, *between: Size) -> Size:
    items, item = guess.as_array(array)
    return Size(items * (item.bytes + sum(size.bytes for size in between)), guess.number)


def _zip(guess: Guess, *arrays: Size) -> Size:
    lengths, items = zip(*map(guess.as_array, arrays), strict=True)
    return array_of(max(lengths), replace(largest(items), bytes=sum(i.bytes for i in items)))


def _slice(guess: Guess, array: Size, start: Size, length: Size, *_: Size) -> Size:
    items, item = guess.as_array(array)
    return array_of(min(items, length.number), item)


def _substring(guess: Guess, text: Size, start: Size, *length: Size) -> Size:
    return Size(min([text.bytes, *(size.number for size in length)]), guess.number)


def _gathered(guess: Guess, *values: Size) -> Size:
    # Trino counts an aggregate's memory, so only what is made from its elements counts here.
    return replace(largest(values), items=guess.items, item=largest(values), literal=None)


def _times(factor: int) -> Callable[..., Size]:
    return lambda guess, text, *_: Size(text.bytes * factor, guess.number)


_RULES: dict[str, Callable[..., Size]] = {
    "repeat": lambda _, item, count: array_of(min(count.number, _MAX_SEQUENCE), item),
    "lpad rpad": lambda guess, _, width, *rest: Size(width.number, guess.number),
    "bar": lambda _, part, width, *rest: Size(width.number * 16),
    "replace regexp_replace": _replace,
    "format": _format,
    "split regexp_split regexp_extract_all": _split,
    "combinations": _combinations,
    "ngrams": _ngrams,
    "flatten": _flatten,
    "array_join": _array_join,
    "zip map": _zip,
    "slice": _slice,
    "substr substring": _substring,
    "concat array_union map_concat row json_array": lambda _, *parts: joined(parts),
    "concat_ws": lambda guess, gap, *parts: _array_join(guess, _gathered(guess, *parts), gap),
    "array_agg map_agg multimap_agg histogram": _gathered,
    "to_hex to_base32 to_base64 to_base64url": _times(2),
    "element_at array_max array_min": lambda guess, array, *_: guess.as_array(array)[1],
    "cardinality": lambda guess, array: Size(number=guess.as_array(array)[0]),
    "length": lambda _, text: Size(number=text.bytes),
    "least": lambda _, *values: replace(largest(values), number=min(v.number for v in values)),
    "mod": lambda _, value, divisor: Size(number=min(value.number, divisor.number)),
    "pow power": lambda _, base, exponent: Size(number=power(base.number, exponent.number)),
    "abs round truncate ceiling": lambda _, value, *rest: Size(number=value.number),
    # Each of these gives back one of its arguments, or no more than one.
    "coalesce nullif greatest try min max min_by max_by arbitrary any_value lag lead first_value "
    "last_value nth_value reverse shuffle filter map_filter array_sort array_distinct "
    "array_remove array_except array_intersect trim_array map_keys map_values map_entries "
    "map_from_entries multimap_from_entries json_format json_parse": lambda _, *v: largest(v),
}
_RULE_OF = {name: rule for names, rule in _RULES.items() for name in names.split()}


def of_call(name: str, arguments: Sequence[Size], guess: Guess) -> Size:
    if arguments and (rule := _RULE_OF.get(name)):
        try:
            return rule(guess, *arguments)
        except TypeError:
            pass  # It has the wrong number of arguments, which Trino will say.
    plain = largest(size for size in arguments if not size.item)
    return Size(max(plain.bytes, _WORD), max(plain.number, guess.number))
