"""Testing each distinct value of a batch once, and tracing the answers back to rows."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import DataType, Match, Spelling
from lakedock.types.double import SAFE_DIGITS

_TO_NINES = bytes.maketrans(b"12345678", b"9" * 8)


class DistinctValues:
    """One batch of one column."""

    def __init__(
        self,
        values: pa.Array,
        rows: pa.Array,
        declared: DataType | None,
        days: bool,
        by_shape: bool = False,
    ) -> None:
        """`days` says that the values are also to be tested as dates like 20240131.

        `by_shape` says that it no longer matters which digits a short number has, but for zeros.
        """
        self.rows = rows
        self.digit_lengths: set[int] | None = None  # Known only if every value is all digits.
        encoded = (
            self._encode_digits(values, declared, days)
            or (_shapes(values) if by_shape else values).dictionary_encode()
        )
        self.values, self._positions = encoded.dictionary, encoded.indices
        self.data: bytes = self.values.buffers()[2].to_pybytes()
        self._matches: dict[tuple[DataType, Spelling], Match] = {}
        self._counts: dict[int, tuple[int, int, pa.Array]] = {}

    def match(self, type: DataType, spelling: Spelling) -> Match:
        """Masks over the distinct values."""
        if (simple := spelling.simplified(self.data)) is None:
            return self._no_match
        if (type, simple) not in self._matches:
            self._matches[type, simple] = type.match(self.values, simple)
        return self._matches[type, simple]

    def count(self, type: DataType, spelling: Spelling) -> tuple[int, int, pa.Array]:
        """How many rows are `spelt` and `bare`, and the numbers of those that misfit."""
        match = self.match(type, spelling)
        if id(match) not in self._counts:  # Many spellings share one match.
            spelt, bare = (len(self.rows_where(mask)) for mask in (match.spelt, match.bare))
            self._counts[id(match)] = spelt, bare, self.rows_where(pc.invert(match.fits))
        return self._counts[id(match)]

    def rows_where(self, mask: pa.Array) -> pa.Array:
        if mask.true_count and mask.false_count:
            return self.rows.filter(mask.take(self._positions))
        return self.rows if mask.true_count else self.rows[:0]

    @cached_property
    def _no_match(self) -> Match:
        return Match(*[pa.repeat(False, len(self.values))] * 3)

    def _encode_digits(
        self, values: pa.Array, declared: DataType | None, days: bool
    ) -> pa.Array | None:
        """Short runs of digits are the commonest numbers by far, and often all distinct.

        Their length and any leading zero decide how they fit, so one value stands in for all
        that share those.
        """
        if pc.ascii_is_decimal(values).false_count:
            return None
        lengths = pc.binary_length(values)
        shapes = pc.if_else(pc.starts_with(values, "0"), pc.negate(lengths), lengths)
        encoded = shapes.dictionary_encode()
        signed = encoded.dictionary.to_pylist()
        self.digit_lengths = set(map(abs, signed))
        if days and len("YYYYMMDD") in self.digit_lengths:
            return None
        if not all(_length_decides(length, declared) for length in self.digit_lengths):
            return None
        stand_ins = ["9" * length if length > 0 else "0" * -length for length in signed]
        return pa.DictionaryArray.from_arrays(encoded.indices, stand_ins, safe=False)


def _shapes(values: pa.Array) -> pa.Array:
    """Turn 120.45 into 990.99, so that amounts, which are often all distinct, become few."""
    validity, offsets, buffer = values.buffers()
    data = buffer.to_pybytes()
    is_short = pc.max(pc.binary_length(values)).as_py() <= SAFE_DIGITS
    if not is_short or data.translate(None, b"0123456789.,-"):
        return values
    buffers = [validity, offsets, pa.py_buffer(data.translate(_TO_NINES))]
    return pa.Array.from_buffers(values.type, len(values), buffers, offset=values.offset)


def _length_decides(length: int, declared: DataType | None) -> bool:
    if length > SAFE_DIGITS or declared is None:
        return length <= SAFE_DIGITS
    least, most = (declared.parse(digit * length) for digit in "19")
    return (least is None) == (most is None)
