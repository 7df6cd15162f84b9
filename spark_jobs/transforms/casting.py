"""Text to typed values, by the patterns of `lakedock.types`.

Nothing here throws, and nothing depends on the session's settings.
"""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from lakedock.types import (
    DOUBLE,
    TIMESTAMP,
    DataType,
    DateSpelling,
    IntegerType,
    NumberType,
    Spelling,
    timestamp,
)
from lakedock.types.base import anchored
from lakedock.types.blanks import UNWRAP_FORMULA, WHITE_SPACE, null_words
from lakedock.types.double import is_exact_double
from lakedock.types.months import month_numbers
from lakedock.types.rewrites import Rewrite

# From the first microsecond of year 1, and the last of 9999, to the ends of a bigint.
_ROOM_BELOW = 2**63 - 62_135_596_800_000_000
_ROOM_ABOVE = 2**63 - 253_402_300_800_000_000


class Cleaning(NamedTuple):
    """How one file's cells in one column become text that is trimmed, and null if blank."""

    null_values: tuple[str, ...] = ()
    has_formulas: bool = False

    def apply(self, sent: Column, *, padded: bool) -> Column:
        """Trimming is slow, so it is skipped if no value is `padded`."""
        text = F.btrim(sent, F.lit(WHITE_SPACE)) if padded else sent
        if self.has_formulas:
            text = F.btrim(_rewritten(text, [UNWRAP_FORMULA]), F.lit(WHITE_SPACE))
        return F.when(~text.isin(sorted(null_words(self.null_values))), text)


class Conversion(NamedTuple):
    """How one file's text in one column becomes values."""

    spelling: Spelling | None = None  # None if there is nothing to convert.
    check: DataType | None = None  # The declared type, if some values may misfit it.
    fits_double: bool = True  # No number would change on becoming a double.
    is_absent: bool = False  # The file lacks the column.
    cleaning: Cleaning = Cleaning()

    def apply(self, text: Column, type: DataType) -> Column | None:
        """The values as `type`, and null where one misfits."""
        if self.spelling is None:
            return None
        if self.check is None:
            return cast(text, type, self.spelling)
        declared, unwrapped = self.check.overflow, _rewritten(text, self.spelling.unwrapping)
        plain = _plain(unwrapped, self.spelling)
        fits = unwrapped.rlike(anchored(declared.pattern(self.spelling)))
        if isinstance(declared, NumberType) and declared.digits:
            fits &= plain.rlike(anchored(declared.digits))
        if declared == DOUBLE and not self.fits_double:
            fits = _is_exact(F.when(fits, plain))
        return F.when(fits, cast(text, declared, self.spelling)).try_cast(type)


def cast(text: Column, type: DataType, spelling: Spelling) -> Column:
    """Cast text that is known to fit. Spark's casts also take much that does not, such as `1d`."""
    text = _rewritten(text, spelling.unwrapping)
    plain = _plain(text, spelling)
    if isinstance(type, IntegerType):
        return F.substring_index(plain, ".", 1).try_cast(type)
    if type == DOUBLE:
        # Adding zero turns -0.0 into 0.0, as Spark does to some copies when it groups rows.
        return plain.try_cast(type) + 0.0
    return _instant(text, plain) if type == TIMESTAMP else plain.try_cast(type)


def in_utc(instant: Column) -> Column:
    """A timestamp without a zone, which reads the same in a session of any zone."""
    epoch = F.lit("1970-01-01").cast("timestamp_ntz")
    return F.timestamp_add("microsecond", F.unix_micros(instant), epoch)


def _plain(text: Column, spelling: Spelling) -> Column:
    if isinstance(spelling, DateSpelling):
        return _year_first(text, spelling)
    return _rewritten(text, spelling.simplifying)


def _rewritten(text: Column, rewrites: Iterable[Rewrite]) -> Column:
    for old, new, is_pattern in rewrites:
        text = (F.regexp_replace if is_pattern else F.replace)(text, F.lit(old), F.lit(new))
    return text


def _is_exact(plain: Column) -> Column:
    # Java 17 does not always print a double's shortest spelling, so Python has to decide.
    def is_exact(numbers: pa.Array) -> pa.Array:
        return pa.array(
            [each and is_exact_double(each) for each in numbers.to_pylist()], pa.bool_()
        )

    # pyspark's stubs leave this function out.
    exact: Column = F.arrow_udf(is_exact, "boolean")(plain)  # type: ignore[attr-defined]
    return exact


def _year_first(text: Column, spelling: DateSpelling) -> Column:
    """The day as year-month-day, followed by whatever followed it.

    Casting that is exact for all years. Parsing by a format throws for some before 1583.
    """
    if spelling.order == "ymd" and spelling.separators:
        return F.replace(text, F.lit("/"), F.lit("-"))
    pattern = rf"\A{spelling.pattern}"
    y, m, d = (spelling.order.index(part) + 1 for part in "ymd")
    if not (spelling.month_names or spelling.first_year):
        return F.regexp_replace(text, pattern, f"${y}-${m}-${d}")
    year, month = F.regexp_extract(text, pattern, y), F.regexp_extract(text, pattern, m)
    if first := spelling.first_year:
        in_century = (F.pmod(year.try_cast("int") - first, 100) + first).cast("string")
        year = F.when(F.length(year) == 2, in_century).otherwise(year)
    if spelling.month_names:
        # Searching one text is far quicker to plan than a map of some hundred names.
        numbers = "".join(f",{name}={number}" for name, number in month_numbers().items())
        rest = F.split_part(
            F.lit(numbers), F.concat(F.lit(","), F.lower(month), F.lit("=")), F.lit(2)
        )
        month = F.substring_index(rest, ",", 1)
    return F.concat(year, F.lit("-"), month, F.lit("-"), F.regexp_replace(text, pattern, f"${d}"))


def _instant(text: Column, plain: Column) -> Column:
    # Spark takes a zone only after seconds, and without one it would use the session's.
    whole = F.regexp_replace(plain, anchored(timestamp.PARTS), "$1 $2:$3:$4<$5>")
    for gap, filler in ((" ::", " 0:0:"), (":<", ":0<"), ("<>", "Z"), ("<", ""), (">", "")):
        whole = F.replace(whole, F.lit(gap), F.lit(filler))
    half_day = F.upper(F.right(text, F.lit(2)))
    is_twelve = text.contains(" 12:")
    hours = F.when((half_day == "PM") & ~is_twelve, 12).when((half_day == "AM") & is_twelve, -12)
    micros = F.unix_micros(whole.try_cast(TIMESTAMP))
    micros += F.coalesce(hours, F.lit(0)) * 3_600_000_000
    # An offset can lead out of the years 1 to 9999. An overflow shows that in one step, whereas
    # comparing with each bound would make Spark work out all of the above again.
    micros = F.try_add(micros, F.lit(_ROOM_ABOVE)) - _ROOM_ABOVE
    return F.timestamp_micros(F.try_subtract(micros, F.lit(_ROOM_BELOW)) + _ROOM_BELOW)
