"""Finds marks that could separate cells, besides the comma, tab, semicolon and pipe."""

import re
from collections import Counter

from lakedock.readers.reading_settings import LONGEST_DELIMITER

# A run of marks. Points, dashes, quotes, brackets and currencies begin or end too many values.
_RUN = re.compile(r"""(?:[^\w\s"'.\-()\[\]{}$€£¥%\0]|[\t\x1c-\x1f])+""")
_IN_VALUES = set(" :/\\=?&@+*")
_USUAL = set(",;|\t")
_SAMPLE_CHARACTERS = 20_000
_MOST_TRIED = 4


def candidates(sample: str, quote: str) -> list[str]:
    """Return the most frequent runs of marks, and last of all a space."""
    sample = sample[:_SAMPLE_CHARACTERS]
    lines = max(sum(bool(line.strip()) for line in sample.splitlines()), 1)
    runs = Counter(_RUN.findall(sample))
    found = [
        run
        for run, _ in runs.most_common(_MOST_TRIED + len(_USUAL))
        if run not in _USUAL and len(run) <= LONGEST_DELIMITER and not (quote and quote in run)
    ]
    return [mark for mark in (*found[:_MOST_TRIED], " ") if sample.count(mark) * 2 >= lines]


def extends(mark: str, delimiter: str) -> bool:
    """Whether `mark` is a longer separator with `delimiter` in it, as `~|~` has `|`."""
    return delimiter in mark and len(mark) > 1


def occurs_in_values(mark: str) -> bool:
    """Whether single values have this mark too, as times, paths and addresses do."""
    is_doubled = len(mark) > 1 and len(set(mark)) == 1 and mark != "//"
    return set(mark) <= _IN_VALUES and not is_doubled
