"""The names of the months in the usual European languages."""

from collections import defaultdict
from functools import cache

from babel.dates import get_month_names

_LANGUAGES = (
    "en",
    "en_GB",
    "de",
    "de_AT",
    "fr",
    "es",
    "it",
    "nl",
    "pt",
    "sv",
    "da",
    "nb",
    "fi",
    "pl",
    "cs",
)
_ALSO = {"mrz": 3, "fév": 2, "fev": 2, "sep": 9, "aout": 8}  # As spreadsheets shorten them.


@cache
def month_numbers() -> dict[str, int]:
    """By name, in lower case and with no final dot. No name means two months."""
    found: dict[str, set[int]] = defaultdict(set)
    for language in _LANGUAGES:
        for width in ("abbreviated", "wide"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    found[name.lower().removesuffix(".")].add(number)
    return {name: min(months) for name, months in found.items() if len(months) == 1} | _ALSO
