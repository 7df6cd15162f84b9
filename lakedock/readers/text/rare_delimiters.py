"""Finds marks that could separate cells, besides the comma, tab, semicolon and pipe."""

import re
from collections import Counter

from lakedock.readers.reading_settings import LONGEST_DELIMITER

# A word in brackets, or a run of marks. Some systems take the letter þ for a mark.
_RUN = re.compile(r"""<[A-Za-z]+>|\[[A-Z]+\]|(?:[^\w\r\n"'\0]|þ)+""")
# These begin, end or join too many values to separate cells by themselves.
_NEVER_ALONE = set(".-()[]{}€£¥ ")
_IN_VALUES = set(" :/\\=?&@+*$%-")
_USUAL = {",", ";", "|", "\t"}
_SAMPLE_LINES = 40
_LONGEST_LINE = 2000
_MOST_TRIED = 5


def candidates(sample: str, quote: str) -> list[str]:
    """Return the marks that most lines have equally often, the longest first."""
    lines = [line[:_LONGEST_LINE] for line in re.split("[\r\n]+", sample, maxsplit=_SAMPLE_LINES)]
    lines = [line for line in lines[:_SAMPLE_LINES] if re.search(r"\w", line)]
    runs = Counter(run for line in lines for run in _RUN.findall(line))
    marks = {
        mark
        for run, _ in runs.most_common(_SAMPLE_LINES)
        # Spaces around a mark stay in the cells, as they do around a comma.
        for mark in (run.strip(" ") if run not in (" - ", "  ") else run, *run)
        if _may_separate(mark) and not (quote and quote in mark)
    }

    def is_regular(mark: str) -> bool:
        counts = Counter(re.sub('"[^"]*"', "", line).count(mark) or None for line in lines)
        del counts[None]
        if lines[0].startswith((mark[0], mark[-1])) and not lines[0].startswith(mark):
            return False  # In `~a~^~b~`, the first mark is a quote.
        return max(counts.values(), default=0) * 2 >= len(lines)

    return sorted(filter(is_regular, marks), key=lambda m: (m == " ", -len(m), m))[:_MOST_TRIED]


def _may_separate(mark: str) -> bool:
    return mark in (" ", "  ", " - ") or (
        0 < len(mark) <= LONGEST_DELIMITER
        and mark not in _USUAL
        and not set(mark) <= _NEVER_ALONE
        # A mark between brackets is a separator, but `],[` is a comma between values.
        and mark[0] not in ")]}."
        and mark[-1] not in "([{.-"
    )


def extends(mark: str, delimiter: str) -> bool:
    """Whether `mark` is a longer separator with `delimiter` in it, as `~|~` has `|`."""
    return delimiter in mark and not set(mark) & set("$%€£¥ ")


def occurs_in_values(mark: str) -> bool:
    """Whether single values have this mark too, as times, paths and addresses do."""
    is_doubled = len(mark) > 1 and len(set(mark)) == 1 and mark[0] not in "/ "
    return set(mark) <= _IN_VALUES and not is_doubled
