"""Recognise what follows the data: a totals row and footnotes."""

import re
from collections.abc import Sequence

from lakedock.readers.grid.cell_kinds import CellKind, is_label, kind_of
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.records import Record
from lakedock.types.blanks import WHITE_SPACE

TOTALS = "this is a totals row."
NOTE = "this is a note below the table."

_TOTAL_WORD = (
    r"(?:sub-? ?)?totals?|sum|summe|gesamt(?:summe)?|insgesamt|totaal|totale|totaux|totalt|totais"
    r"|somme|suma|summa|razem|итого|всего|合计|合計"
)
_TOTAL = re.compile(
    rf"\W*(?:(?:grand|overall|report|final|net) )?(?:{_TOTAL_WORD})"
    r"(?: (?:(?:all|for|of)\b.*|général|general|geral|amount|sales|due|rows|records|count"
    r"|[-0-9(:].*))?\W*",
    re.IGNORECASE,
)
_MENTIONS_TOTAL = re.compile(rf"\b(?:{_TOTAL_WORD})\b", re.IGNORECASE)
_STATISTIC = re.compile(r"(?:average|avg|mean|median|count|min(?:imum)?|max(?:imum)?)\W*", re.I)
_NOTES_HEADING = re.compile(r"(?:foot)?notes:?|(?:note|key|legend|symbols):", re.IGNORECASE)
_NOTE_KEY = re.compile(r"[(\[]?(?:(?:note )?[0-9]{1,2}|[a-z])[.)\]]?|[^\w\s]{1,3}", re.IGNORECASE)
_NOTE_START = re.compile(
    r"[*†‡©¹²³]|(?:#|//|==+)(?:\s|$)|--|[(\[][0-9a-z][)\]] |\\[0-9]+\\|[0-9]{1,2}/ "
    r"|\(?[0-9,]+ (?:rows?|records?)\b|(?:foot)?notes$|(?:key|legend|symbols):"
    r"|(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|disclaimer|quelle|hinweis) ?[0-9]?[:.]"
    r"|(?:report )?(?:generated|exported|printed|created|prepared|downloaded|last updated)"
    r"(?::| (?:on|at|by|from|[0-9]))|copyright "
    r"|end of (?:the )?(?:report|file|data|table|list|export|extract|records|(?:work)?sheet)\b",
    re.IGNORECASE,
)
_SENTENCE_WORDS = 3
_PARTICLE = re.compile("of|the|and|for|upon|on|in|d[aeiou]|de[lnr]|l[ae]|v[ao]n")


def is_labelled_total(record: Record) -> bool:
    return _TOTAL.fullmatch(_first_text(record)) is not None


def may_be_total(record: Record, layout: Layout) -> bool:
    """Whether a row that is kept as data deserves a warning, such as `Total UK,,11`."""
    if is_labelled_total(record):
        return True
    return bool(_MENTIONS_TOTAL.match(_first_text(record))) and _looks_like_totals(record, layout)


def may_be_footer(record: Record) -> bool:
    """Guess whether a record is part of a footer, before the table's layout is known."""
    first = _first_text(record)
    lone_words = len(record.filled()) == 1 and kind_of(first) is CellKind.TEXT and " " in first
    marked = _NOTE_START.match(first) is not None
    if len(record.cells) > 2 and _is_keyed_note(record):
        words = record.cells[record.filled()[1]].strip(WHITE_SPACE)
        lone_words = words.endswith(".") or (" " in words and not _is_name(words))
    return lone_words or marked or is_labelled_total(record)


def find_footer(last: Sequence[tuple[Record, bool]], layout: Layout) -> list[str]:
    """Return why each record of the footer is not data.

    `last` has the file's last records, each with whether it follows a blank row.
    """
    for start in range(len(last)):
        reasons: list[str] = []
        under_heading = False
        for record, after_gap in last[start:]:
            detached = bool(reasons) or (after_gap and not layout.has_many_gaps)
            if _is_totals(record, layout, after_totals=TOTALS in reasons):
                reasons.append(TOTALS)
            elif _is_note(record, layout, detached) or (under_heading and _is_keyed_note(record)):
                reasons.append(NOTE)
                under_heading |= _NOTES_HEADING.fullmatch(_first_text(record)) is not None
            else:
                break
        else:
            return reasons
    return []


def _first_text(record: Record) -> str:
    return next(filter(None, (cell.strip(WHITE_SPACE) for cell in record.cells)), "")[:200]


def _is_totals(record: Record, layout: Layout, *, after_totals: bool) -> bool:
    if not _looks_like_totals(record, layout):
        return False
    first = _first_text(record)
    if after_totals and _STATISTIC.fullmatch(first):
        return True
    # In a typed column any mention of a total counts. In a text column it could be a name, such as
    # Total Tools.
    in_typed_column = record.filled()[0] in layout.typed and _MENTIONS_TOTAL.search(first)
    return bool(in_typed_column) or is_labelled_total(record)


def _looks_like_totals(record: Record, layout: Layout) -> bool:
    """Whether a record has no words after its first, and is blank where other rows are filled."""
    filled = record.filled()
    if not filled or any(is_label(record.cells[at]) for at in filled[1:]):
        return False
    return any(layout.is_mostly_filled(at) for at in set(range(layout.width)).difference(filled))


def _is_keyed_note(record: Record) -> bool:
    """Whether a record is a number, letter or sign in one cell, and words in another."""
    cells = [record.cells[at].strip(WHITE_SPACE) for at in record.filled()]
    return len(cells) == 2 and bool(_NOTE_KEY.fullmatch(cells[0])) and cells[1][0].isalpha()


def _is_name(text: str) -> bool:
    """Whether each word has a capital, as in `Juan de la Cruz` and `Acme Ltd`."""
    words = text.split()
    return text[0].isupper() and all(not w.islower() or _PARTICLE.fullmatch(w) for w in words)


def _is_note(record: Record, layout: Layout, detached: bool) -> bool:
    filled, first = record.filled(), _first_text(record)
    marked = _NOTE_START.match(first) is not None
    keyed = detached and layout.width > 2 and _is_keyed_note(record)
    if keyed and (kind_of(first) is CellKind.MISSING or not layout.fits(record.cells)):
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
        sparse = len(filled) * 2 <= layout.width
        if marked and first.endswith(":") and len(filled) == 2:
            return True
        if marked:
            return (misfit and (detached or sparse or split_up)) or (detached and split_up)
        is_sentence = split_up and words >= _SENTENCE_WORDS
        return misfit and (is_sentence or (detached and (sparse or split_up)))
    if misfit:
        is_stray_value = not short and layout.first_column < filled[0] < layout.width
        return marked or detached or (words > 1 and not is_stray_value)
    if filled[0] != layout.first_column:
        return detached and (marked or filled[0] < layout.first_column)
    spare_words = words - layout.most_words
    is_sentence = words >= _SENTENCE_WORDS and (spare_words > 1 or first.endswith("."))
    stands_out = spare_words > 0 or sum(map(layout.is_mostly_filled, range(layout.width))) > 2
    is_long = is_sentence and spare_words > 0 and not _is_name(first)
    return marked or is_long or (detached and stands_out)
