"""Finds marks that could separate cells, besides the comma, tab, semicolon and pipe."""

import re
from collections import Counter
from collections.abc import Callable

from lakedock.readers.reading_settings import LONGEST_DELIMITER
from lakedock.readers.text.dialect_guess import (
    CLOSE_CALL,
    DialectGuess,
    score_of,
)

# A word in brackets, or a run of marks. Some systems take the letter þ for a mark.
_RUN = re.compile(r"""<[A-Za-z]+>|\[[A-Z]+\]|(?:[^\w\r\n"'\0]|þ)+""")
# These begin, end or join too many values to separate cells by themselves.
_NEVER_ALONE = set(".-()[]{}€£¥ ")
_IN_VALUES = set(" :/\\=?&@+*$%-")
_USUAL = {",", ";", "|", "\t"}
_SAMPLE_LINES = 40
_LONGEST_LINE = 2000
_MOST_TRIED = 5
_EVEN = 0.9
_FAIR = 0.55  # No reading without a header scores this much.


def better_than(
    usual: DialectGuess, sample: str, attempt: Callable[[str], DialectGuess], has_header: bool
) -> DialectGuess | None:
    """Return the reading by some other separator, if that explains the text better."""
    usual_score = score_of(usual) if usual.width > 1 else 0
    found = []
    for mark in _candidates(sample, usual.dialect.quote):
        if usual.width > 1 and _extends(mark, usual.dialect.delimiter):
            if _is_whole_separator(guess := attempt(mark), usual):
                found.append(guess)
        elif usual_score < (_FAIR if occurs_in_values(mark) else CLOSE_CALL):
            guess = attempt(mark)
            if (
                _is_separator(guess, usual, has_header)
                and score_of(guess) * CLOSE_CALL > usual_score
            ):
                found.append(guess)
    return min(found, key=_demerits, default=None)


def _is_whole_separator(guess: DialectGuess, usual: DialectGuess) -> bool:
    """Whether the usual separator is only a part of this one."""
    mark, part = guess.dialect.delimiter, usual.dialect.delimiter
    if not guess.is_convincing() or any(part in cell for cell in guess.fitting[0].cells):
        return False
    # `a,,b` has an empty column, unless that leaves rows uneven. No one means `a||b` so.
    gain = len(guess.fitting) - len(usual.fitting)
    if len(set(mark)) > 1:
        return len(guess.fitting) * 2 > len(usual.fitting)
    return gain > 0 or (gain == 0 and part == "|")


def _is_separator(guess: DialectGuess, usual: DialectGuess, has_header: bool) -> bool:
    mark = guess.dialect.delimiter
    is_doubtful = occurs_in_values(mark)
    is_weak = mark in (" ", "/")  # Names and paths have these, so they take the most evidence.
    needs_figures = is_weak or not has_header or (is_doubtful and guess.width == 2)
    if not guess.is_convincing(needs_figures=needs_figures):
        return False
    first = guess.fitting[0]
    # If the usual separator splits the first row too, it may only lack a header.
    has_rival = usual.width > 1 and any(each.number == first.number for each in usual.fitting)
    if not is_doubtful:
        return not has_rival or guess.width > usual.width
    is_below_a_name = any(each.number == first.number - 1 for each in guess.records)
    is_even = guess.width > 2 and len(guess.fitting) >= len(guess.records) * _EVEN
    return not (has_rival or is_below_a_name) and (is_even or not is_weak)


def _demerits(guess: DialectGuess) -> tuple[int, bool, int]:
    """Splitting at only a part of the separator leaves names that are nothing but its rest."""
    nameless = sum(not any(map(str.isalnum, cell)) for cell in guess.fitting[0].cells[:-1])
    return nameless, occurs_in_values(guess.dialect.delimiter), -guess.width


def _candidates(sample: str, quote: str) -> list[str]:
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


def _extends(mark: str, delimiter: str) -> bool:
    """Whether `mark` is a longer separator with `delimiter` in it, as `~|~` has `|`."""
    return delimiter in mark and not set(mark) & set("$%€£¥ ")


def occurs_in_values(mark: str) -> bool:
    """Whether single values have this mark too, as times, paths and addresses do."""
    is_doubled = len(mark) > 1 and len(set(mark)) == 1 and mark[0] not in "/ "
    return set(mark) <= _IN_VALUES and not is_doubled
