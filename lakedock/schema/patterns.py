"""What a value of a declared type looks like. RE2 reads these in the survey, Java in Spark.

A value fits when it has the `shape` of its file's spelling and, if it is a number, its plain
form has the type's `digits`. It must also be in range, or a real day, which no pattern says.
"""

from lakedock.contracts import DataType
from lakedock.readers.spellings import DATE_PATTERNS, number_pattern, whole
from lakedock.schema.facts import Spelling

NUMBERS = ("int", "bigint", "double", "decimal")
DATES = ("date", "timestamp")

ZONE = "Z|UTC|[-+](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?"
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_MONTH = "(?:0?[1-9]|1[0-2])"
_DAY = "(?:0?[1-9]|[12][0-9]|3[01])"
_MIDNIGHT = r"(?:[T ]0?0:00(?::00(?:\.0+)?)?)?"
# A timestamp holds microseconds, so any further digit must be zero.
_PAST_THE_HOUR = r":[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6}0*)?)?"
_TIME = (
    f"(?:[T ](?:[01]?[0-9]|2[0-3]){_PAST_THE_HOUR}(?: ?(?:{ZONE}))?"
    f"| (?:0?[1-9]|1[0-2]){_PAST_THE_HOUR} ?[AaPp][Mm])?"
)
_BOOLEAN = "(?i:true|false|t|f|yes|no|y|n|1|0)"


def shape(declared: DataType, spelling: Spelling) -> str:
    if declared.name in NUMBERS:
        return whole(number_pattern(spelling.decimal, spelling.marks))
    if declared.name == "boolean":
        return whole(_BOOLEAN)
    return whole(_day(spelling) + (_MIDNIGHT if declared.name == "date" else _TIME))


def digits(declared: DataType) -> str | None:
    """Exact types take no exponent: 1.23457E+15 is how a spreadsheet ruins a long number."""
    if declared.name in ("int", "bigint"):
        return whole(r"-?[0-9]+(?:\.0+)?")
    if declared.name == "decimal":
        before = declared.precision - declared.scale
        return whole(rf"-?(?:0|[0-9]{{0,{before}}})(?:\.[0-9]{{0,{declared.scale}}}0*)?")
    return None


def _day(spelling: Spelling) -> str:
    if spelling.date == "d mon y":
        return DATE_PATTERNS[spelling.date].removesuffix("([0-9]{4})") + _YEAR
    parts = {"y": _YEAR, "m": _MONTH, "d": _DAY}
    return f"[{spelling.marks}]".join(parts[letter] for letter in spelling.date)
