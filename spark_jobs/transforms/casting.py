"""Text to typed values. Nothing here throws, and nothing depends on the session's settings."""

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from lakedock.contracts import DataType
from lakedock.readers.spellings import DATE_PATTERNS, MONTHS, WHITE_SPACE, is_exact_double
from lakedock.schema import Spelling, patterns

_AS_ISO = {"dmy": "$3-$2-$1", "mdy": "$3-$1-$2"}
_TIME_PARTS = (
    r"\A([-0-9]+)(?:[T ]([0-9]+):([0-9]+)(?::([0-9.]+))?)?"
    rf" ?(?:({patterns.ZONE})|[AaPp][Mm])?\z"
)
# From the first microsecond of year 1, and the last of 9999, to the ends of a bigint.
_ROOM_BELOW = 2**63 - 62_135_596_800_000_000
_ROOM_ABOVE = 2**63 - 253_402_300_800_000_000


def cleaned(sent: Column, null_words: frozenset[str], *, padded: bool) -> Column:
    """Trimmed, and null if blank. Trimming is dear, so say when no value is `padded`."""
    text = F.btrim(sent, F.lit(WHITE_SPACE)) if padded else sent
    return F.when(~text.isin(sorted(null_words)), text)


def converted(text: Column, type_name: str, spelling: Spelling) -> Column:
    """For text that is known to fit: Spark's casts take far more than they should."""
    match type_name:
        case "string":
            return text
        case "date":
            return _year_first(text, spelling).try_cast("date")
        case "timestamp":
            return _instant(text, spelling)
        case "boolean":
            return text.try_cast("boolean")
        case "double":
            # Adding zero turns -0.0 into 0.0, as Spark does to some copies when it groups rows.
            return _plain(text, spelling).try_cast("double") + 0.0
        case _:
            return _plain(text, spelling).try_cast(type_name)


def checked(text: Column, declared: DataType, spelling: Spelling, *, fits_double: bool) -> Column:
    """Null where a value misfits. An int comes back as a bigint, since it may have outgrown.

    `fits_double` says that the survey saw no number which a double would change.
    """
    fits = text.rlike(patterns.shape(declared, spelling))
    plain = _plain(text, spelling)
    if digits := patterns.digits(declared):
        fits &= plain.rlike(digits)
    if declared.name in ("int", "bigint"):
        return F.when(fits, F.substring_index(plain, ".", 1).try_cast("bigint"))
    if declared.name == "double" and not fits_double:
        fits = _is_exact(F.when(fits, plain))
    return F.when(fits, converted(text, str(declared), spelling))


def in_utc(instant: Column) -> Column:
    """A timestamp without a zone, which reads the same in a session of any zone."""
    epoch = F.lit("1970-01-01").cast("timestamp_ntz")
    return F.timestamp_add("microsecond", F.unix_micros(instant), epoch)


def _plain(number: Column, spelling: Spelling) -> Column:
    if spelling.marks:
        return F.translate(number, spelling.decimal + spelling.marks, ".")
    return number if spelling.decimal == "." else F.replace(number, F.lit(","), F.lit("."))


def _is_exact(plain: Column) -> Column:
    # Java 17 does not always print a double's shortest spelling, so Python has to judge.
    def is_exact(numbers: pa.Array) -> pa.Array:
        return pa.array(
            [each and is_exact_double(each) for each in numbers.to_pylist()], pa.bool_()
        )

    # pyspark's stubs leave this function out.
    judged: Column = F.arrow_udf(is_exact, "boolean")(plain)  # type: ignore[attr-defined]
    return judged


def _year_first(text: Column, spelling: Spelling) -> Column:
    """The day as year-month-day, with any time left behind it.

    Casting that is exact for all years. Parsing by a format throws for some before 1583.
    """
    if spelling.date == "ymd":
        return F.replace(text, F.lit("/"), F.lit("-"))
    pattern = rf"\A{DATE_PATTERNS[spelling.date]}"
    if spelling.date in _AS_ISO:
        return F.regexp_replace(text, pattern, _AS_ISO[spelling.date])
    name = F.lower(F.substring(F.regexp_extract(text, pattern, 2), 1, 3))
    month = F.array_position(F.array(*map(F.lit, MONTHS)), name).cast("string")
    year, day = F.regexp_extract(text, pattern, 3), F.regexp_replace(text, pattern, "$1")
    return F.concat(year, F.lit("-"), month, F.lit("-"), day)


def _instant(text: Column, spelling: Spelling) -> Column:
    # Spark takes a zone only after seconds, and without one it would use the session's.
    whole = F.regexp_replace(_year_first(text, spelling), _TIME_PARTS, "$1 $2:$3:$4<$5>")
    for gap, filler in ((" ::", " 0:0:"), (":<", ":0<"), ("<>", "Z"), ("<", ""), (">", "")):
        whole = F.replace(whole, F.lit(gap), F.lit(filler))
    half_day = F.upper(F.right(text, F.lit(2)))
    is_twelve = text.contains(" 12:")
    hours = F.when((half_day == "PM") & ~is_twelve, 12).when((half_day == "AM") & is_twelve, -12)
    micros = F.unix_micros(whole.try_cast("timestamp"))
    micros += F.coalesce(hours, F.lit(0)) * 3_600_000_000
    # An offset can lead out of the years 1 to 9999. Overflowing says so, where a comparison
    # would have all of the above worked out again for each bound.
    micros = F.try_add(micros, F.lit(_ROOM_ABOVE)) - _ROOM_ABOVE
    return F.timestamp_micros(F.try_subtract(micros, F.lit(_ROOM_BELOW)) + _ROOM_BELOW)
