"""Recognise what follows the data: a totals row and footnotes."""

import re
from collections.abc import Sequence

from lakedock.readers.grid.kinds import Kind, is_label, kind_of
from lakedock.readers.grid.records import Record
from lakedock.readers.grid.shape import Shape
from lakedock.readers.spellings import WHITE_SPACE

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
_NOTE_START = re.compile(
    r"[*†‡©¹²³]|(?:#|//|--+|==+)(?:\s|$)|[(\[][0-9a-z][)\]] |\(?[0-9,]+ (?:rows?|records?)\b"
    r"|(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|disclaimer|quelle|hinweis) ?[0-9]?[:.]"
    r"|(?:report )?(?:generated|exported|printed|created|prepared|downloaded|last updated)"
    r"(?::| (?:on|at|by|from|[0-9]))|end of |copyright ",
    re.IGNORECASE,
)
_SENTENCE_WORDS = 3


def is_labelled_total(record: Record) -> bool:
    return _TOTAL.fullmatch(_first_text(record)) is not None


def may_be_footer(record: Record) -> bool:
    """A first guess, for use before the shape of the rows is known."""
    first = _first_text(record)
    lone_words = len(record.filled()) == 1 and kind_of(first) is Kind.TEXT and " " in first
    return lone_words or is_labelled_total(record) or _NOTE_START.match(first) is not None


def find_footer(last: Sequence[tuple[Record, bool]], shape: Shape) -> list[str]:
    """Why each record of the footer is not data. `last` pairs records with "follows a gap"."""
    for start in range(len(last)):
        reasons: list[str] = []
        for record, after_gap in last[start:]:
            detached = bool(reasons) or (after_gap and not shape.has_many_gaps)
            if _is_totals(record, shape):
                reasons.append(TOTALS)
            elif _is_note(record, shape, detached):
                reasons.append(NOTE)
            else:
                break
        else:
            return reasons
    return []


def _first_text(record: Record) -> str:
    return next(filter(None, (cell.strip(WHITE_SPACE) for cell in record.cells)), "")[:200]


def _is_totals(record: Record, shape: Shape) -> bool:
    filled = record.filled()
    if not filled or any(is_label(record.cells[at]) for at in filled[1:]):
        return False
    # Among numbers or dates, any mention will do. Among names, Total Tools is a customer.
    in_typed_column = filled[0] in shape.typed and _MENTIONS_TOTAL.search(_first_text(record))
    if not (in_typed_column or is_labelled_total(record)):
        return False
    return any(shape.is_mostly_filled(at) for at in set(range(shape.width)).difference(filled))


def _is_note(record: Record, shape: Shape, detached: bool) -> bool:
    filled, first = record.filled(), _first_text(record)
    marked = _NOTE_START.match(first) is not None
    if not filled or not (marked or kind_of(first) is Kind.TEXT):
        return False
    if shape.width == 1:
        return marked and detached
    short = len(record.cells) < shape.named_width and not shape.omits_trailing_cells
    misfit = short or filled[-1] >= shape.width or not shape.fits(record.cells)
    words = len(first.split())
    if len(filled) > 1:
        # A note that was split at its own commas, or a label and its value.
        split_up = record.is_prose()
        sparse = len(filled) * 2 <= shape.width
        if marked:
            return (misfit and (detached or sparse or split_up)) or (detached and split_up)
        is_sentence = split_up and words >= _SENTENCE_WORDS
        return misfit and (is_sentence or (detached and (sparse or split_up)))
    if misfit:
        return marked or detached or words > 1
    if filled[0] != shape.first_column:
        return marked and detached
    spare_words = words - shape.most_words
    is_sentence = words >= _SENTENCE_WORDS and (spare_words > 1 or first.endswith("."))
    stands_out = spare_words > 0 or sum(map(shape.is_mostly_filled, range(shape.width))) > 2
    return marked or (is_sentence and spare_words > 0) or (detached and stands_out)
