"""Reads an xlsx's rows and strings in Arrow, once a pattern proves that they have the usual form.

In that form each `<` opens a tag and each `>` closes one, so all can be found at once.
"""

import re
import string
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lakedock.readers.grid.records import RecordBlock
from lakedock.readers.grid.sheet_rows import block_of
from lakedock.readers.sheets.xlsx_values import Cells, CellValues, Integers, without_escapes
from lakedock.types.base import matches

_ATTRIBUTES = r'(?: [\w:]+="[^"<>]*")*'


def _leaf(name: str) -> str:
    return f"<{name}{_ATTRIBUTES} ?(?:/>|>[^<>]*</{name}>)"


_CELL = (
    r'<c r="[A-Z]{1,3}[0-9]+"(?: [a-z]+="\w{0,20}")* ?'
    f"(?:/>|>(?:{_leaf('f')})?(?:{_leaf('v')}|<is>{_leaf('t')}</is>)?</c>)"
)
_ROWS = rf'(?:\s*<row r="[0-9]{{1,9}}"{_ATTRIBUTES} ?(?:/>|>(?:\s*{_CELL})*\s*</row>))*'
_STRINGS = rf"(?:\s*<si>{_leaf('t')}(?:<phoneticPr{_ATTRIBUTES}/>)?</si>)*"
_ATTRIBUTE = re.compile(r'(\w+)="(\w*)"')
_CODED = ("&", "\r", "_x")  # Text with one of these may stand for other text.
_REFERENCE = re.compile("&(?:#x([0-9A-Fa-f]+)|#([0-9]+)|([a-z]+));")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_MOST_BLOCK_CELLS = 1_000_000  # A few cells that are far apart would make a huge block.


class Rows(NamedTuple):
    blocks: list[RecordBlock]  # One, unless no row has a value.
    last: int  # The number of the last row, even if it is empty.


class _Tags:
    def __init__(self, markup: bytes) -> None:
        self._buffer = pa.py_buffer(markup)
        self.bytes = np.frombuffer(markup, np.uint8)
        self.starts = np.flatnonzero(self.bytes == ord("<"))
        self._ends = np.flatnonzero(self.bytes == ord(">"))
        self._initials = self.bytes[1:][self.starts]

    def named(self, initials: bytes) -> Integers:
        """Return the positions of the start tags whose names begin with one of these letters."""
        return np.flatnonzero(np.logical_or.reduce([self._initials == each for each in initials]))

    def are(self, tags: Integers, initial: str) -> NDArray[np.bool_]:
        return np.asarray(self._initials[tags] == ord(initial))

    def inside(self, tags: Integers, after: str) -> pa.Array:
        """Return the rest of each tag, all of which begin with `after`."""
        return self._slices(self.starts[tags] + len(after), self._ends[tags])

    def text_after(self, tags: Integers) -> pa.Array:
        texts = self._slices(self._ends[tags] + 1, self.starts[tags + 1])
        texts.validate(full=True)
        data = texts.buffers()[2].to_pybytes()
        if not any(mark.encode() in data for mark in _CODED):
            return texts
        is_coded = pc.match_substring_regex(texts, "|".join(_CODED))
        decoded = pa.array(map(_decoded, texts.filter(is_coded).to_pylist()), pa.string())
        return pc.replace_with_mask(texts, is_coded, decoded)

    def _slices(self, starts: Integers, ends: Integers) -> pa.Array:
        # The markup itself serves as an array of the slices and the gaps around them.
        offsets = np.zeros(len(starts) * 2 + 1, np.int32)
        offsets[1::2], offsets[2::2] = starts, ends
        both = pa.StringArray.from_buffers(len(starts) * 2, pa.py_buffer(offsets), self._buffer)
        return both.take(np.arange(1, len(both), 2))


def strings_of(markup: bytes) -> pa.Array | None:
    """Read whole `si` elements. Return None unless all have the usual form."""
    if not _has_form(markup, _STRINGS):
        return None
    tags = _Tags(markup)
    return tags.text_after(tags.named(b"t"))


def rows_of(markup: bytes, values: CellValues) -> Rows | None:
    """Read whole `row` elements. Return None unless all have the usual form, and are in order."""
    if not _has_form(markup, _ROWS):
        return None
    tags = _Tags(markup)
    row_tags = tags.named(b"r")
    references = pc.split_pattern(tags.inside(row_tags, '<row r="'), '"', max_splits=1)
    numbers = pc.list_element(references, 0).cast(pa.int64()).to_numpy()
    cells, last = _cells(tags, row_tags, numbers), int(numbers[-1])
    if not len(cells.rows):
        return Rows([], last)
    width = int(cells.columns.max()) + 1
    places = cells.rows * width + cells.columns
    in_order = (np.diff(numbers) > 0).all() and (np.diff(places) > 0).all()
    if not in_order or (last - numbers[0] + 1) * width > _MOST_BLOCK_CELLS:
        return None
    texts = values.texts(cells)
    return None if texts is None else Rows(_blocks(cells, texts), last)


def _has_form(markup: bytes, pattern: str) -> bool:
    return bool(matches(pa.scalar(markup, pa.binary()), pattern).as_py())


def _cells(tags: _Tags, row_tags: Integers, numbers: Integers) -> Cells:
    cell_tags, contents = tags.named(b"c"), tags.named(b"fvt")
    owners = _latest(cell_tags, contents)
    # A cell's last content is its value, or else a formula that was saved without one.
    is_last = np.diff(owners, append=-1) != 0
    cell_tags, contents = cell_tags[owners[is_last]], contents[is_last]
    written = pc.if_else(tags.are(contents, "f"), "", tags.text_after(contents))
    is_kept = (pc.binary_length(written).to_numpy() > 0) | tags.are(cell_tags + 1, "f")
    cell_tags, written = cell_tags[is_kept], written.filter(is_kept)
    rests = tags.inside(cell_tags, '<c r="')
    kinds = pc.ascii_ltrim(rests, string.ascii_uppercase + string.digits).dictionary_encode()
    return Cells(
        rows=numbers[_latest(row_tags, cell_tags)],
        columns=_columns(tags, tags.starts[cell_tags] + len('<c r="')),
        written=written,
        kinds=kinds.indices.to_numpy().astype(np.int64),
        attributes=[dict(_ATTRIBUTE.findall(each)) for each in kinds.dictionary.to_pylist()],
    )


def _latest(parents: Integers, children: Integers) -> Integers:
    """For each child tag, return the position among `parents` of the last one before it."""
    return np.searchsorted(parents, children) - 1


def _columns(tags: _Tags, references: Integers) -> Integers:
    columns = np.zeros(len(references), np.int64)
    for place in range(3):
        letters = tags.bytes[references + place].astype(np.int64) - (ord("A") - 1)
        columns = np.where(letters > 0, columns * 26 + letters, columns)
    return columns - 1


def _blocks(cells: Cells, texts: pa.Array) -> list[RecordBlock]:
    filled = np.flatnonzero(pc.binary_length(texts).to_numpy())
    if not len(filled):
        return []
    rows, columns = cells.rows[filled], cells.columns[filled]
    sources = np.full((columns.max() + 1, rows[-1] - rows[0] + 1), len(texts))
    sources[columns, rows - rows[0]] = filled
    texts = pa.concat_arrays([texts, pa.array([""])])
    return [block_of(int(rows[0]), [texts.take(column) for column in sources])]


def _decoded(text: str) -> str:
    """Give the text as an XML parser would. That parser still refuses an invalid reference."""
    text = _REFERENCE.sub(_character, text.replace("\r\n", "\n").replace("\r", "\n"))
    return without_escapes(text) if "_x" in text else text


def _character(reference: re.Match[str]) -> str:
    hexadecimal, decimal, name = reference.groups()
    return _ENTITIES[name] if name else chr(int(decimal) if decimal else int(hexadecimal, 16))
