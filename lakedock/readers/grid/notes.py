"""Recognises the lines that hold words and no row: headings, rules, page marks and footnotes."""

import re
from collections.abc import Sequence
from itertools import takewhile

from lakedock.readers.grid.cell_kinds import TYPED, CellKind, char_pattern, is_label, kind_of
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.records import Record
from lakedock.readers.grid.total_words import Word, total_word
from lakedock.types.blanks import WHITE_SPACE

NOTE = "this is a note."
HEADING = "this is a heading."
RULE = "this is a ruled line."
PAGE = "this line marks a page."
DETAILS = "this row describes the columns."
STATISTIC = "this row sums up the other rows."

# Arrow searches blocks with this, so it uses only what both Python and RE2 know.
PAGE_NUMBER = r"(?:page|seite|p[aá]gina|pagina|sida|side|strona|blad|стр\.?):? *[0-9]"
PAGE_MARK = re.compile(rf"\b{PAGE_NUMBER}|^\W*continued\b", re.IGNORECASE)
_PAGE_CELL = re.compile(
    rf"\W*(?:{PAGE_NUMBER}[0-9]*(?: ?(?:/|\w{{1,3}}) ?[0-9]+)?|continued(?: \w+){{0,3}})\W*", re.I
)
_RULE = re.compile(r"[-=_*+~─═\s]*[-=_*~─═]{3}[-=_*+~─═\s]*")
_STATISTIC = re.compile(r"(?:average|avg|mean|median|count|min(?:imum)?|max(?:imum)?)\W*", re.I)
_NOTES_HEADING = re.compile(r"(?:foot)?notes:?|(?:note|key|legend|symbols):", re.IGNORECASE)
_NOTE_KEY = re.compile(r"[(\[]?(?:(?:note )?[0-9]{1,2}|[a-z])[.)\]]?|[^\w\s]{1,3}", re.IGNORECASE)
_NOTE_START = re.compile(
    r"[*†‡©¹²³※]|(?:注|資料|出典|備考|备注|来源|资料来源|주|자료)[0-9]?[:：)）]"
    r"|(?:#|//|==+)(?:\s|$)|--|[(\[][0-9a-z][)\]] |\\[0-9]+\\|[0-9]{1,2}[/)] "
    r"|\(?[0-9,]+ (?:rows?|records?)\b|(?:foot)?notes$|(?:key|legend|symbols):"
    r"|(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|disclaimer|quelle|hinweis) ?[0-9]?[:.]"
    r"|(?:report )?(?:generated|exported|printed|created|prepared|downloaded|last updated)"
    r"(?::| (?:on|at|by|from|[0-9]))|copyright "
    r"|end of (?:the )?(?:report|file|data|table|list|export|extract|records|(?:work)?sheet)\b",
    re.IGNORECASE,
)
_SENTENCE_WORDS = 3
_MOST_DETAILS = 30
_PARTICLE = re.compile("of|the|and|for|upon|on|in|d[aeiou]|de[lnr]|l[ae]|v[ao]n")


def count_series_details(records: Sequence[Record]) -> int:
    """Count the rows such as `Unit, points` between a header and figures that each have a date."""

    def is_detail(record: Record) -> bool:
        first = record.cells[0].strip() if len(record.cells) > 1 else ""
        return bool(first) and not any(map(str.isdigit, first))

    details = list(takewhile(is_detail, records[: _MOST_DETAILS + 1]))
    rows = records[len(details) : len(details) + _MOST_DETAILS]
    if not (1 < len(details) <= _MOST_DETAILS and rows):
        return 0
    dated = sum(
        not is_detail(row) and any(kind_of(c) in TYPED for c in row.cells[1:]) for row in rows
    )
    figures = {at for at, cell in enumerate(rows[0].cells) if at and kind_of(cell) in TYPED}
    kinds = [{kind_of(each.cells[at]) for at in figures & {*each.filled()}} for each in details]
    is_worded = any(CellKind.TEXT in each for each in kinds)
    is_worded &= sum(CellKind.NUMBER in each for each in kinds) * 2 < len(details)
    is_series = dated * 5 >= len(rows) * 4 and re.search("[0-9]{2}", rows[0].cells[0])
    return len(details) if is_series and is_worded else 0


def is_rule(record: Record) -> bool:
    return bool(_RULE.fullmatch(record.label())) and not any(
        map(str.isalnum, "".join(record.cells))
    )


def among_rows(line: Line, layout: Layout, *, detached: bool) -> str | None:
    """Return why a line that has rows below it is not data, or None if it is.

    `detached` says that it follows a gap or a line that is not data.
    """
    record = line.record
    if layout.width == 1 or record.quote_error or not (line.blanks or None in line.figures):
        return None
    if len(line.blanks) + 2 < len(layout.usual) and line.has_figures():
        return None
    filled, first = record.filled(), record.label()
    if is_rule(record):
        return RULE
    # A line that starts as the rows do needs more than its wording to be set aside.
    is_usual = char_pattern(line.cell(0)) in layout.first_patterns and bool(line.cell(0))
    has_page = not is_usual and any(map(_PAGE_CELL.fullmatch, record.cells))
    if len(filled) > 1:
        has_values = any(kind_of(record.cells[at]) is layout.typed.get(at) for at in filled)
        if has_page and not has_values and not _PAGE_CELL.fullmatch(record.cells[0]):
            is_sparse = len(filled) * 2 <= layout.width + 1 or not layout.fits(record.cells)
            return PAGE if is_sparse else None
        is_pair = first.endswith(":") and len(filled) == 2 and layout.width > 2
        return HEADING if is_pair and (detached or not has_values) else None
    at, words = filled[0], len(first.split())
    if layout.has_sections and at <= layout.first_column:
        return HEADING
    if kind_of(first) is not CellKind.TEXT or not (is_label(first) or words > 1):
        return None
    if at > layout.first_column:
        # A stray word among figures is a bad value, but a line of them is not.
        is_note = detached and words > 1 and not layout.fits(record.cells)
        is_note |= detached and _is_sentence(first, at, layout)
        return PAGE if has_page else NOTE if is_note else None
    if has_page:
        return PAGE
    among_codes = all("9" in pattern for pattern in layout.first_patterns)
    is_apart = detached and not (is_usual and line.after_gap)
    is_prose = _is_sentence(first, at, layout) and (is_apart or among_codes or first.endswith("."))
    if _NOTE_START.match(first) or is_prose:
        return NOTE
    is_marked = first.endswith(":") or (": " in first and (is_apart or among_codes))
    is_heading = is_marked or (is_apart and len(layout.usual) > 2)
    return HEADING if is_heading or not layout.fits(record.cells) else None


def may_be_footer(record: Record) -> bool:
    """Guess whether a record is part of a footer, before the table's layout is known."""
    first = record.label()
    lone_words = len(record.filled()) == 1 and kind_of(first) is CellKind.TEXT and " " in first
    marked = _NOTE_START.match(first) is not None
    if len(record.cells) > 2 and _is_keyed_note(record):
        words = record.cells[record.filled()[1]].strip(WHITE_SPACE)
        lone_words = words.endswith(".") or (" " in words and not _is_name(words))
    return lone_words or marked or total_word(first) is Word.ALONE


def mark_footer(last: Sequence[Line], layout: Layout) -> None:
    """Give their reason to the notes and statistics that end the file, among its `last` lines."""
    start = len(last)
    while start and _footer_from(last[start - 1 : start], layout, has_begun=True):
        start -= 1
    while start < len(last):
        reasons = _footer_from(last[start:], layout, has_begun=False)
        if start + len(reasons) == len(last):
            for line, reason in zip(last[start:], reasons, strict=True):
                line.reason = line.reason or reason
            return
        start += len(reasons) + 1


def _footer_from(lines: Sequence[Line], layout: Layout, *, has_begun: bool) -> list[str | None]:
    """Judge the lines until one is data. Totals are left to their arithmetic."""
    reasons: list[str | None] = []
    under_heading = has_begun
    for line in lines:
        record = line.record
        detached = has_begun or (line.after_gap and not layout.has_many_gaps)
        is_bare = bool(line.blanks) and not any(is_label(line.cell(n)) for n in record.filled()[1:])
        if line.reason or (
            line.word and line.has_figures() and (is_bare or line.word is Word.ALONE)
        ):
            reasons.append(None)
        elif is_bare and detached and _STATISTIC.fullmatch(record.label()):
            reasons.append(STATISTIC)
        elif _is_note(line, layout, detached) or (under_heading and _is_keyed_note(record)):
            reasons.append(NOTE)
            under_heading |= _NOTES_HEADING.fullmatch(record.label()) is not None
        else:
            break
        has_begun |= bool(reasons[-1] or line.reason) or line.word is Word.ALONE
    return reasons


def _is_keyed_note(record: Record) -> bool:
    """Whether a record is a number, letter or sign in one cell, and words in another."""
    cells = [record.cells[at].strip(WHITE_SPACE) for at in record.filled()]
    return len(cells) == 2 and bool(_NOTE_KEY.fullmatch(cells[0])) and cells[1][0].isalpha()


def _is_name(text: str) -> bool:
    """Whether each word has a capital, as in `Juan de la Cruz` and `Acme Ltd`."""
    words = text.split()
    return text[0].isupper() and all(not w.islower() or _PARTICLE.fullmatch(w) for w in words)


def _spare_words(text: str, at: int, layout: Layout) -> int:
    """Return how many more words the text has than any value of its column."""
    return len(text.split()) - (layout.most_words[at] if at < len(layout.most_words) else 0)


def _is_sentence(text: str, at: int, layout: Layout) -> bool:
    is_long = _spare_words(text, at, layout) > (0 if text.endswith(".") else 1)
    return is_long and len(text.split()) >= _SENTENCE_WORDS and not _is_name(text)


def _is_note(line: Line, layout: Layout, detached: bool) -> bool:
    record = line.record
    filled, first = record.filled(), record.label()
    marked = _NOTE_START.match(first) is not None
    keyed = detached and layout.width > 2 and _is_keyed_note(record)
    if keyed and (kind_of(first) is CellKind.MISSING or not layout.fits(record.cells)):
        return True
    if keyed and _is_sentence(line.cell(filled[1]), filled[1], layout) and line.blanks:
        return True
    if not filled or not (marked or kind_of(first) is CellKind.TEXT):
        return False
    if layout.width == 1:
        return marked and detached
    short = len(record.cells) < layout.named_width and not layout.omits_trailing_cells
    misfit = short or filled[-1] >= layout.width or not layout.fits(record.cells)
    words = len(first.split())
    if len(filled) > 1:
        # This may be a note that was split at its own commas, or a label and its value.
        split_up = record.is_prose()
        sparse = len(filled) * 2 <= layout.width or (bool(line.blanks) and not line.has_figures())
        if marked and first.endswith(":") and len(filled) == 2:
            return True
        if marked:
            sparse |= bool(line.figures) and not line.has_figures()
            return (misfit and (detached or sparse or split_up)) or (detached and split_up)
        is_sentence = split_up and words >= _SENTENCE_WORDS
        return misfit and (is_sentence or (detached and (sparse or split_up)))
    if misfit:
        is_stray_value = not short and layout.first_column < filled[0] < layout.width
        return marked or detached or (words > 1 and not is_stray_value) or words > _SENTENCE_WORDS
    is_long = _is_sentence(first, filled[0], layout)
    stands_out = _spare_words(first, filled[0], layout) > 0 or len(layout.usual) > 2
    if filled[0] > layout.first_column:
        is_apart = detached or len(layout.usual) > 2
        return ((marked or is_long) and is_apart) or (detached and stands_out and words > 1)
    return marked or is_long or (detached and (stands_out or filled[0] < layout.first_column))
