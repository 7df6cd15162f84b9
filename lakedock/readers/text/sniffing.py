"""Find the dialect of delimited text by trying each one on its opening lines."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers.grid.cell_kinds import TYPED, CellKind, kind_of
from lakedock.readers.grid.records import Record
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.text import rare_delimiters
from lakedock.readers.text.dialect import Dialect
from lakedock.readers.text.splitter import Splitter

# In a tie the earlier one wins, because it is less likely to occur in a value.
DELIMITERS = {"\t": "tab", "|": "pipe", ";": "semicolon", ",": "comma"}
_RECORDS_TRIED = 200
_CELLS_CHECKED = 50
_CLOSE_CALL = 0.95
_REGULAR = 0.6
_FAIR = 0.55  # No reading without a header scores this much.
_RARE_DELIMITERS = "\t|;~^:¦\x01\x1f "
_RULE = re.compile(r"[-=_+* ]{5,}")
_FEWEST_ROWS_OF_A_TABLE = 3
_SPLIT_AT_MARK = (
    "Cells were split at each ({}), which every row has equally often. If it belongs to the "
    "values, set the reading setting delimiter."
)


@dataclass(frozen=True)
class DialectGuess:
    """A dialect, and the records that it splits the sample into."""

    dialect: Dialect
    records: Sequence[Record]
    width: int  # The usual number of cells.

    @property
    def fitting(self) -> list[Record]:
        return [r for r in self.records if len(r.cells) == self.width and not r.quote_error]

    def has_header(self) -> bool:
        """Whether a line of names, about as wide as the rows, comes no later than the first."""
        first = next((record.number for record in self.fitting), 0)
        lead = [each for each in self.records if each.number <= first]
        return any(len(each.cells) >= self.width - 1 and _is_header_like(each) for each in lead)

    def is_convincing(self, *, needs_figures: bool = False) -> bool:
        """Whether an unusual reading gives a table so plain that it cannot be one of chance."""
        fitting = self.fitting
        if self.width < 2 or len(fitting) * 2 < len(self.records) or not _is_table(self):
            return False
        first, below = fitting[0], fitting[1:]
        values = TYPED if self.dialect.delimiter in ":/" else (CellKind.NUMBER, CellKind.DATE)
        if any(kind_of(record.text or "") in values for record in below or fitting):
            return False  # The marks are those of a number, a date or a time.
        at = self.records.index(first)
        is_detached = at > 0 and first.number > self.records[at - 1].number + 1
        if not needs_figures and (at == 0 or (is_detached and _is_header_like(first))):
            return not all(record.is_prose() for record in fitting)
        has_figures = any(
            all(kind_of(record.cells[column]) is not CellKind.TEXT for record in below)
            and any(kind_of(record.cells[column]) in TYPED for record in below)
            for column in range(min(self.width, _CELLS_CHECKED))
        )
        return has_figures and (_is_header_like(first) or at == 0)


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
        if rare := _rare_delimiter(sample, best, attempt, settings.header_row != 0):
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
    scored = [(_score(guess), guess) for guess in guesses if _is_table(guess)]
    ranked = sorted(scored, key=lambda pair: -pair[0])
    if not ranked:
        commas = [guess for guess in guesses if guess.dialect.delimiter == ","]
        return _single_column(sample, (commas or guesses)[0].dialect, notices)
    (score, best), *others = ranked
    if others and others[0][0] >= score * _CLOSE_CALL:
        chosen, other = (DELIMITERS[each.dialect.delimiter] for each in (best, others[0][1]))
        notices.add(
            Code.DELIMITER,
            f"Cells were split at each {chosen}, but a {other} fits about as well. If that is "
            "wrong, set the reading setting delimiter.",
        )
    return best


def _rare_delimiter(
    sample: str, usual: DialectGuess, attempt: Callable[[str], DialectGuess], has_header: bool
) -> DialectGuess | None:
    """Return the reading by some other separator, if that explains the text better."""
    usual_score = _score(usual) if usual.width > 1 else 0
    split_by_usual = {record.number for record in usual.fitting if usual.width > 1}
    found = []
    for mark in rare_delimiters.candidates(sample, usual.dialect.quote):
        extends_usual = usual.width > 1 and rare_delimiters.extends(mark, usual.dialect.delimiter)
        is_doubtful = rare_delimiters.occurs_in_values(mark)
        if not extends_usual and usual_score >= (_FAIR if is_doubtful else _CLOSE_CALL):
            continue
        guess = attempt(mark)
        # Names and paths have spaces and slashes, so those take the most evidence.
        is_weak = mark in (" ", "/")
        needs_figures = is_weak or (is_doubtful and guess.width == 2)
        if not guess.is_convincing(
            needs_figures=needs_figures or not (has_header or extends_usual)
        ):
            continue
        first = guess.fitting[0]
        if extends_usual:
            # `a,,b` has an empty column, unless that leaves rows uneven. No one means `a||b` so.
            is_doubled = len(set(mark)) == 1 and mark[0] != "|"
            is_whole = not any(usual.dialect.delimiter in cell for cell in first.cells)
            is_better = is_whole and len(guess.fitting) - len(usual.fitting) >= is_doubled
        else:
            # If the usual separator splits the first row too, it may only lack a header.
            is_wider = guess.width > usual.width and not is_doubtful
            is_better = (
                _score(guess) * _CLOSE_CALL > usual_score
                and (first.number not in split_by_usual or is_wider)
                and guess.width > 1 + is_weak
                and not (is_doubtful and first is not guess.records[0] and guess.width == 2)
            )
        if is_better:
            found.append(guess)
    return min(found, key=_demerits, default=None)


def _demerits(guess: DialectGuess) -> tuple[int, bool, int]:
    """Splitting at only a part of the separator leaves names that are nothing but its rest."""
    nameless = sum(not any(map(str.isalnum, cell)) for cell in guess.fitting[0].cells[:-1])
    return nameless, rare_delimiters.occurs_in_values(guess.dialect.delimiter), -guess.width


def _single_column(sample: str, dialect: Dialect, notices: Notices) -> DialectGuess:
    """Read one column. A comma then marks a damaged record, unless it is in numbers like 12,5."""
    dialect = replace(dialect, delimiter=",", spaced=False)
    guess = _try_on(sample, dialect)
    split = [record for record in guess.records if len(record.cells) > 1]
    if split and all(kind_of(record.text or "") is CellKind.NUMBER for record in split):
        guess = _try_on(sample, replace(dialect, delimiter="\t"))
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
    best = _try_on(sample, dialect)
    has_escapes = dialect.quote and f"\\{dialect.quote}" in sample
    if has_escapes and _count_well_formed(best) < len(best.records):
        unpaired = sample.replace("\\\\", "").replace(f"\\{dialect.quote}", "")
        escaped = _try_on(
            sample, replace(dialect, backslash="quote" if "\\" in unpaired else "both")
        )
        if _count_well_formed(escaped) > _count_well_formed(best):
            best = escaped
    if may_be_single and _has_single_quotes(sample, dialect):
        single = _try_on(sample, replace(dialect, quote="'"))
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


def _try_on(sample: str, dialect: Dialect) -> DialectGuess:
    """Split the sample twice, since recovering from damage needs the width from a first pass."""
    width = 0
    for _ in range(2):
        records: list[Record] = []
        with suppress(FileError):  # The sample may well end inside a quoted cell.
            for record in islice(Splitter([sample], dialect, width, Notices()), _RECORDS_TRIED):
                if isinstance(record, Record) and record.filled() and not _is_rule(record):
                    records.append(record)
        sound = [record for record in records if not record.quote_error] or records
        widths = Counter(len(record.cells) for record in sound if len(record.cells) > 1)
        width = max(widths, key=lambda each: (widths[each] * min(each, 4), each), default=1)
    return DialectGuess(dialect, records, width)


def _is_rule(record: Record) -> bool:
    """Whether the record is a line drawn across a report, which says nothing of its dialect."""
    return _RULE.fullmatch(record.text or "") is not None


def _is_table(guess: DialectGuess) -> bool:
    """Whether the delimiter makes columns, and does not just occur in one column's values."""
    records = guess.records
    start = next((at for at, record in enumerate(records) if len(record.cells) > 1), None)
    if start is None or guess.width == 1:
        return False
    if start == 0 and len(records[0].cells) >= guess.width:
        return True
    split = [record for record in records if len(record.cells) > 1]
    if all(kind_of(record.text or "") is CellKind.NUMBER for record in split):
        return False
    detached = start > 0 and records[start].number > records[start - 1].number + 1
    under_one_word = start == 1 and not detached and " " not in (records[0].text or "")
    if under_one_word and len(guess.fitting) < (len(records) - 1) * _REGULAR:
        return False
    # Prose with commas has lines of varying width, many of them wider than the first.
    longer = sum(len(record.cells) > len(split[0].cells) for record in split)
    if start and not detached and len(guess.fitting) * 2 < len(split) < longer * 5:
        return False
    if len(split) * 2 > len(records):
        return True
    if len(records) == 2 and (guess.dialect.delimiter == "," or not under_one_word):
        return _is_header_like(split[0])  # This may be a title, and a header with no rows.
    # A short table among many titles or notes still has its rows next to each other.
    unbroken = all(len(record.cells) > 1 for record in records[start : start + len(split)])
    typed = any(kind_of(cell) is CellKind.NUMBER for cell in split[-1].cells[:_CELLS_CHECKED])
    return (
        unbroken
        and bool(split[0].cells[0].strip())
        and (len(split) >= _FEWEST_ROWS_OF_A_TABLE or detached or (len(split) > 1 and typed))
    )


def _score(guess: DialectGuess) -> float:
    """Score a guess. Even widths, cells without other delimiters, and a header all raise it."""
    fitting = guess.fitting
    split = sum(len(record.cells) > 1 for record in guess.records)
    score = (len(fitting) + split) / (2 * len(guess.records))
    if not fitting:
        return score / 2
    others = re.compile("|".join(re.escape(d) for d in DELIMITERS if d != guess.dialect.delimiter))
    tidy = sum(_is_tidy(record, others, guess.dialect.quote) for record in fitting)
    score *= 0.6 + 0.4 * tidy / len(fitting)
    return score if guess.has_header() else score / 2


def _is_tidy(record: Record, other_delimiters: re.Pattern[str], quote: str) -> bool:
    text = record.text or ""
    return not any(
        other_delimiters.search(cell.replace(", ", ""))
        and kind_of(cell) is not CellKind.NUMBER
        and not (quote and f"{quote}{cell.replace(quote, quote * 2)}{quote}" in text)
        for cell in record.cells[:_CELLS_CHECKED]
    )


def _is_header_like(record: Record) -> bool:
    kinds = [kind_of(cell) for cell in record.cells[:_CELLS_CHECKED]]
    return len(kinds) > 1 and CellKind.NUMBER not in kinds
