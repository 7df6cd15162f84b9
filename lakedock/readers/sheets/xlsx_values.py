"""The text of an xlsx cell, from its type, its style and the value that is written in it."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lakedock.notices import Notices
from lakedock.readers.sheets.cells import CellConverter
from lakedock.readers.sheets.number_formats import GENERAL, NumberFormat
from lakedock.readers.sheets.xml_parts import Attributes

Integers = NDArray[np.int64]

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LONG_STRING = 200
_MOST_SHARED_BYTES = 16_000_000


class Cells(NamedTuple):
    """Cells that have a value or a formula, in the order of the sheet."""

    rows: Integers
    columns: Integers
    written: pa.Array
    kinds: Integers  # Each cell's position in `attributes`.
    attributes: list[Attributes]


@dataclass(frozen=True)
class CellValues:
    strings: pa.Array
    formats: dict[str, NumberFormat]  # By style.
    converter: CellConverter
    _long_strings: dict[int, str] = field(default_factory=dict)

    def text(self, written: str, cell: Attributes, row: int, column: int) -> str:
        """Convert one cell. Only one with a formula may have nothing written."""
        type = cell.get("t", "n")
        if not written:
            if type == "n":
                self.converter.uncalculated(row)
            return ""
        if type == "s":
            return self._shared_string(int(written))
        format = self.formats.get(cell.get("s", "0"), GENERAL)
        if type == "n" and not written.isspace():
            try:
                return self.converter.number(written, format, row, column)
            except ValueError:  # Some writers put text in a cell without saying so.
                return written
        if type == "b":
            return "FALSE" if written in ("0", "false") else "TRUE"
        if type == "e":
            return self.converter.error(written, row)
        return self.converter.iso(written, format, column) if type == "d" else written

    def texts(self, cells: Cells) -> pa.Array | None:
        """Give what `text` gives for each cell, or None if the shared strings are odd or long."""
        types = np.array([each.get("t", "n") for each in cells.attributes])
        is_general = np.array([each.get("s", "0") not in self.formats for each in cells.attributes])
        is_written = pc.binary_length(cells.written).to_numpy() > 0

        def where(is_kind: NDArray[np.bool_]) -> Integers:
            return np.flatnonzero(is_kind[cells.kinds] & is_written)

        shared, inline = where(types == "s"), where(np.isin(types, ["inlineStr", "str"]))
        if (strings := self._shared_strings(cells.written.take(shared))) is None:
            return None
        parts = [(shared, strings), (inline, cells.written.take(inline))]
        parts += self._numbers(cells, where((types == "n") & is_general))
        others = np.ones(len(cells.written), np.bool_)
        for positions, _ in parts:
            others[positions] = False
        rest = np.flatnonzero(others)
        parts.append((rest, self._each_distinct(cells, rest)))
        order = np.empty(len(others), np.int64)
        order[np.concatenate([positions for positions, _ in parts])] = np.arange(len(order))
        return pa.concat_arrays([texts for _, texts in parts]).take(order)

    def _shared_string(self, index: int) -> str:
        text: str = self._long_strings.get(index) or self.strings[index].as_py()
        if len(text) > _LONG_STRING:  # Many cells can refer to it, and must not each hold a copy.
            self._long_strings[index] = text
        return text

    def _shared_strings(self, written: pa.Array) -> pa.Array | None:
        if not len(written):
            return written
        if pc.ascii_is_decimal(written).false_count:
            return None
        indices = written.cast(pa.int64()).to_numpy()
        offsets = np.frombuffer(self.strings.buffers()[1], np.int64, len(self.strings) + 1)
        if (offsets[1:][indices] - offsets[indices]).sum() > _MOST_SHARED_BYTES:
            return None
        return self.strings.take(indices).cast(pa.string())

    def _numbers(self, cells: Cells, at: Integers) -> list[tuple[Integers, pa.Array]]:
        """Convert the numbers that Arrow spells as `CellConverter.number` does."""
        try:
            values = cells.written.take(at).cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            return []
        size, is_whole = np.abs(values), values == np.trunc(values)
        whole, fractions = is_whole & (size < 1e15), ~is_whole & (size >= 1e-4) & (size < 1e9)
        self.converter.stored.update(np.unique(cells.columns[at[fractions]]).tolist())
        return [
            (at[whole], pa.array(values[whole].astype(np.int64)).cast(pa.string())),
            (at[fractions], pa.array(values[fractions]).cast(pa.string())),
        ]

    def _each_distinct(self, cells: Cells, at: Integers) -> pa.Array:
        """Convert cells with `text`. Dates repeat, so like cells of a column are done once."""
        codes = cells.written.take(at).dictionary_encode().indices.to_numpy().astype(np.int64)
        keys = (codes * len(cells.attributes) + cells.kinds[at]) << 16 | cells.columns[at]
        _, firsts, repeats = np.unique(keys, return_index=True, return_inverse=True)
        trial = replace(self, converter=replace(self.converter, notices=Notices()))
        texts = trial._each(cells, at[firsts])
        # A notice names every row that it is about.
        return self._each(cells, at) if any(trial.converter.notices) else texts.take(repeats)

    def _each(self, cells: Cells, at: Integers) -> pa.Array:
        attributes = [cells.attributes[kind] for kind in cells.kinds[at].tolist()]
        places = cells.rows[at].tolist(), cells.columns[at].tolist()
        written = cells.written.take(at).to_pylist()
        return pa.array(map(self.text, written, attributes, *places), pa.string())


def without_escapes(text: str) -> str:
    """Excel writes a character that XML cannot hold as `_x000D_`."""
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
