"""Recognises header and trailer records, and lines that give the number of rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lakedock.readers.grid.cell_kinds import char_pattern, is_label
from lakedock.readers.grid.figures import Amount, read_amount
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.record_tags import HEADER, SHORT_HEADER, SHORT_TRAILER, TRAILER, is_tag
from lakedock.readers.grid.records import Record

_ROWS = r"(?:rows?|records?|lines?|datensätze|zeilen|lignes|enregistrements|registros)"
_DONE = r"(?:affected|selected|returned|exported|written|processed|listed|found|in (?:the )?file)"
_NUMBER = r"([0-9]{1,3}(?:[,. ][0-9]{3})+|[0-9]{1,15})"
_COUNT = re.compile(
    rf"\W*(?:total:? )?{_NUMBER} {_ROWS}(?: {_DONE})?\W*"
    rf"|\W*(?:(?:total|total number of|number of|no\.? of|anzahl|nombre d[e']) ?{_ROWS}"
    rf"(?: {_DONE})?|(?:total )?{_ROWS}(?:[ _]?count| {_DONE}| ?[:=]))[:= ]*{_NUMBER}\W*",
    re.IGNORECASE,
)
_COUNT_IN_LABEL = re.compile(rf"\b{_NUMBER} {_ROWS}\b", re.IGNORECASE)
_SERIAL = re.compile(r"(?:batch|seq(?:uence)?|run|file|version)(?: ?(?:no|id|number))?\W*", re.I)
_EVERYDAY = re.compile("end|control|ctl|trail", re.IGNORECASE)
_DAY_OR_TIME = re.compile(r"(?:19|20)[0-9]{2}[01][0-9][0-3][0-9](?:[0-9]{4}|[0-9]{6})?")


class Trailer(NamedTuple):
    numbers: Sequence[tuple[int, Amount]]  # With their positions, and without dates.
    is_certain: bool  # If not, it is a trailer only if it gives the count and a sum.
    is_likely: bool = False  # If so, its count and its sums need only be near those read.
    may_count_lines: bool = True  # Its count may take in the header and itself.


def stated_count(record: Record, layout: Layout) -> int | None:
    """Return the number in a line such as `(3 rows)` or `Record count: 3`."""
    text = " ".join(record.cells[at].strip()[:100] for at in record.filled()[:4])
    if 0 in layout.typed:  # A bare `Records` names no row where the rows start with figures.
        text = re.sub(rf"(?i)^({_ROWS}) (?=[0-9])", r"\1: ", text)
    return _number_in(_COUNT.fullmatch(text))


def count_in_label(label: str) -> int | None:
    """Return the number in a label such as `Total (3 records)`."""
    return _number_in(_COUNT_IN_LABEL.search(label))


def _number_in(found: re.Match[str] | None) -> int | None:
    return int(re.sub("[^0-9]", "", found[found.lastindex or 0])) if found else None


class Tags:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._type = layout.record_type
        # The last value may be that of a trailer.
        others = [value for value in list(layout.first_values)[:-1] if not is_tag(value)]
        self._patterns = set(map(char_pattern, others))

    def may_be_tagged(self, line: Line) -> bool:
        first = line.record.cells[0].strip()
        return (self._type is not None and first != self._type) or (
            len(first) < 20 and is_tag(first)
        )

    def is_header(self, line: Line) -> bool:
        tag = line.cell(0)
        is_tagged = HEADER.fullmatch(tag) or (self._type and SHORT_HEADER.fullmatch(tag))
        return bool(is_tagged) and self._has_other_shape(line)

    def trailer(self, line: Line, *, is_last: bool) -> Trailer | None:
        tag, cells = line.cell(0), line.record.cells
        is_spelt_out = TRAILER.fullmatch(tag) is not None
        is_tagged = is_spelt_out or SHORT_TRAILER.fullmatch(tag) is not None
        is_new = bool(tag) and char_pattern(tag) not in self._patterns
        if not (
            is_tagged or (is_last and is_new and tag.isupper() and tag.isalpha() and not line.word)
        ):
            return None
        numbers = [
            (at, amount)
            for at, cell in enumerate(cells)
            if at
            and not _DAY_OR_TIME.fullmatch(cell.strip())
            and not _SERIAL.fullmatch(cells[at - 1].strip())
            and (amount := read_amount(cell))
        ]
        is_bare = not any(map(is_label, cells[1:]))
        is_misfit = not self._layout.fits(cells) or len(cells) != self._layout.usual_length
        if self._type:
            is_certain = is_tagged and (is_spelt_out or self._has_other_shape(line))
        elif is_spelt_out:
            # A trailer can be for sale, and TRL was a currency, so the tag alone proves nothing.
            among_codes = all("9" in pattern for pattern in self._patterns)
            is_unlike = is_new and (tag.isupper() or among_codes) and not _EVERYDAY.fullmatch(tag)
            is_certain = is_misfit or (is_unlike and is_last and (is_bare or bool(line.blanks)))
        else:
            is_certain = (
                is_tagged and is_misfit and is_bare and is_last and is_new and tag.isupper()
            )
        is_likely = bool(self._type) and is_tagged and self._layout.first_values[tag] <= 1
        return Trailer(numbers, is_certain, is_likely) if is_certain or is_last else None

    def _has_other_shape(self, line: Line) -> bool:
        cells, layout = line.record.cells, self._layout
        # The tag itself is left out, since it is no sign that the rest is not a row.
        return not layout.fits(["", *cells[1:]]) or len(cells) != layout.usual_length
