"""White space around a value, and the values that count as blank."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.rewrites import by_pattern, rewrite_array

# Unicode's White_Space property, which includes the no-break spaces.
WHITE_SPACE = (
    "\t\n\x0b\x0c\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u2028\u2029\u202f\u205f\u3000"
)
_ASCII_WHITE_SPACE = "".join(filter(str.isascii, WHITE_SPACE))
# A spreadsheet shows ="007" as 007, so exports write codes that way to keep their zeros.
UNWRAP_FORMULA = by_pattern('^="([^"]*)"$', "$1")


def null_words(null_values: Iterable[str]) -> frozenset[str]:
    """The trimmed values that count as blank."""
    return frozenset({"", *(value.strip(WHITE_SPACE) for value in null_values)})


def trimmed(values: pa.Array) -> pa.Array:
    data = values.buffers()[2]
    if data is None or data.to_pybytes().isascii():
        return pc.ascii_trim(values, _ASCII_WHITE_SPACE)  # Several times quicker.
    return pc.utf8_trim(values, WHITE_SPACE)


def without_formulas(values: pa.Array) -> pa.Array:
    """Trimmed values, with each like ="007" replaced by its text."""
    data = values.buffers()[2]
    if data is None or b"=" not in data.to_pybytes() or not pc.starts_with(values, '="').true_count:
        return values
    return trimmed(rewrite_array(values, [UNWRAP_FORMULA]))


def is_filled(values: pa.Array, blanks: frozenset[str]) -> pa.Array:
    """Which trimmed values are none of the `null_words` in `blanks`."""
    if len(blanks) == 1:
        return pc.binary_length(values).cast(pa.bool_())
    return pc.invert(pc.is_in(values, pa.array(blanks, values.type)))
