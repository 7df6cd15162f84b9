"""Find the dialect of delimited text by trying each one on its opening lines."""

import re
from collections.abc import Callable
from dataclasses import replace

from lakedock.notices import Code, Notices
from lakedock.readers.grid.cell_kinds import CellKind, kind_of
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.text import rare_delimiters
from lakedock.readers.text.dialect import Dialect
from lakedock.readers.text.dialect_guess import (
    CLOSE_CALL,
    DELIMITERS,
    DialectGuess,
    is_table,
    score_of,
    try_on,
)

_RARE_DELIMITERS = "\t|;~^:¦\x01\x1f "
_SPLIT_AT_MARK = (
    "Cells were split at each ({}), which every row has equally often. If it belongs to the "
    "values, set the reading setting delimiter."
)


def sniff(
    sample: str, settings: ReadingSettings, notices: Notices, occurs: Callable[[str], bool]
) -> DialectGuess:
    """Pick the best dialect for `sample`. `occurs` tests whether the whole file holds a string."""
    quote = '"' if settings.quote is None else settings.quote
    delimiters = (
        [settings.delimiter]
        if settings.delimiter
        else [each for each in DELIMITERS if each in sample and each != quote]
    )

    def attempt(delimiter: str) -> DialectGuess:
        return _best_quoting(sample, Dialect(delimiter, quote), settings.quote is None, occurs)

    guesses = [attempt(each) for each in delimiters or ["," if quote != "," else "\t"]]
    if settings.delimiter:
        best = guesses[0]
    else:
        of_usual = Notices()
        best = _best_delimiter(sample, guesses, of_usual)
        if rare := rare_delimiters.better_than(best, sample, attempt, settings.header_row != 0):
            best, of_usual = rare, Notices()
            if rare_delimiters.occurs_in_values(rare.dialect.delimiter):
                notices.add(Code.DELIMITER, _SPLIT_AT_MARK.format(rare.dialect.delimiter))
        notices.extend(of_usual)
    if best.dialect.quote != quote:
        notices.add(
            Code.QUOTES,
            "Cells were read as quoted with ('). If those marks belong to the values, set the "
            'reading setting quote to (").',
        )
    return best


def _best_delimiter(sample: str, guesses: list[DialectGuess], notices: Notices) -> DialectGuess:
    scored = [(score_of(guess), guess) for guess in guesses if is_table(guess)]
    ranked = sorted(scored, key=lambda pair: -pair[0])
    if not ranked:
        commas = [guess for guess in guesses if guess.dialect.delimiter == ","]
        return _single_column(sample, (commas or guesses)[0].dialect, notices)
    (score, best), *others = ranked
    if others and others[0][0] >= score * CLOSE_CALL:
        chosen, other = (DELIMITERS[each.dialect.delimiter] for each in (best, others[0][1]))
        notices.add(
            Code.DELIMITER,
            f"Cells were split at each {chosen}, but a {other} fits about as well. If that is "
            "wrong, set the reading setting delimiter.",
        )
    return best


def _single_column(sample: str, dialect: Dialect, notices: Notices) -> DialectGuess:
    """Read one column. A comma then marks a damaged record, unless it is in numbers like 12,5."""
    dialect = replace(dialect, delimiter=",", spaced=False)
    guess = try_on(sample, dialect)
    split = [record for record in guess.records if len(record.cells) > 1]
    if split and all(kind_of(record.text or "") is CellKind.NUMBER for record in split):
        guess = try_on(sample, replace(dialect, delimiter="\t"))
    lines = [record.text or "" for record in guess.records]
    if len(lines) > 1 and any(_seems_to_separate(mark, lines) for mark in _RARE_DELIMITERS):
        notices.add(
            Code.DELIMITER,
            "The file was read as a single column, although one mark recurs in most of its rows. "
            "If that separates cells, set the reading setting delimiter.",
        )
    return replace(guess, width=1)


def _seems_to_separate(mark: str, lines: list[str]) -> bool:
    counts = [line.count(mark) for line in lines]
    if mark in DELIMITERS:
        return sum(map(bool, counts)) * 2 > len(lines)
    return min(counts) >= max(counts[0], 2 if mark == " " else 1)


def _best_quoting(
    sample: str, dialect: Dialect, may_be_single: bool, occurs: Callable[[str], bool]
) -> DialectGuess:
    if dialect.quote and _is_spaced(sample, dialect):
        dialect = replace(dialect, spaced=occurs(f"{dialect.delimiter} {dialect.quote}"))
    best = try_on(sample, dialect)
    has_escapes = dialect.quote and f"\\{dialect.quote}" in sample
    if has_escapes and _count_well_formed(best) < len(best.records):
        unpaired = sample.replace("\\\\", "").replace(f"\\{dialect.quote}", "")
        escaped = try_on(
            sample, replace(dialect, backslash="quote" if "\\" in unpaired else "both")
        )
        if _count_well_formed(escaped) > _count_well_formed(best):
            best = escaped
    if may_be_single and _has_single_quotes(sample, dialect):
        single = try_on(sample, replace(dialect, quote="'"))
        gain = len(single.fitting) - len(best.fitting)
        if gain > 0 or (gain == 0 and sample.startswith("'")):
            best = single
    return best


def _count_well_formed(guess: DialectGuess) -> int:
    """Count the records that the dialect itself reads, without falling back on an alternative."""
    return sum(guess.dialect.split([each.text or ""]) == list(each.cells) for each in guess.fitting)


def _is_spaced(sample: str, dialect: Dialect) -> bool:
    if dialect.delimiter == " ":
        return False
    quote, mark = re.escape(dialect.quote), re.escape(dialect.delimiter)
    # Whether a backslash escapes a quote is not known yet.
    for inner_quote in (f"{quote}{quote}", r"\\."):
        cell = f"(?<![^{mark} \r\n]){quote}(?:{inner_quote}|[^{quote}])*+{quote}"
        bare = re.sub(cell, "x", sample)
        # Allow a few exceptions, since a stray quote exposes delimiters that are inside cells.
        unspaced = len(re.findall(f"{mark}[^ \r\n{mark}]", bare))
        if unspaced * 20 < bare.count(f"{dialect.delimiter} "):
            return True
    return False


def _has_single_quotes(sample: str, dialect: Dialect) -> bool:
    mark = re.escape(dialect.delimiter)
    single, double = (
        len(re.findall(f"(?:^|{mark}){quote}[^{quote}\r\n]*{quote}(?={mark}|\r|$)", sample, re.M))
        for quote in "'\""
    )
    return single > double
