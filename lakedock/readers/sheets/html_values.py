"""The values that Excel and LibreOffice keep in a web page, beside the rounded text it shows."""

import re
from collections.abc import Mapping

from lakedock.readers import limits
from lakedock.readers.sheets.cells import CellConverter
from lakedock.readers.sheets.number_formats import GENERAL, NumberFormat, number_format

_CLASS = re.compile(r"\.([-\w]{1,100})\s*\{([^{}]*)\}")
_FORMAT = re.compile(r"""mso-number-format:\s*("(?:\\.|[^"\\])*"|'[^']*'|(?:\\.|[^;\\])*)""")
_ESCAPE = re.compile(r"\\(?:([0-9A-Fa-f]{4})|(.))")
_FIGURE = re.compile("[0-9#]")  # A column that is too narrow shows only #.
_CLASS_BYTES = 200  # About what each takes in memory.


class StoredValues:
    def __init__(self, converter: CellConverter, css: str) -> None:
        self._converter = converter
        self._formats: dict[str, NumberFormat] = {"": GENERAL}
        self.add_styles(css)

    def add_styles(self, css: str) -> None:
        for rule in _CLASS.finditer(css):
            self._formats[rule[1]] = _format_in(rule[2]) or GENERAL
            limits.check_workbook_part(len(self._formats) * _CLASS_BYTES)

    def text(self, cell: Mapping[str, str], shown: str, row: int, column: int) -> str:
        """Return the stored value if the cell has one and its format says what it means."""
        stored = cell.get("x:num") or cell.get("sdval")
        if not stored or not _FIGURE.search(shown):
            return shown
        if "sdval" in cell:
            code = cell.get("sdnum", "").split(";", 2)[2:]  # Two ids of languages come first.
            format: NumberFormat | None = number_format(0, "".join(code))
        else:
            format = _format_in(cell.get("style", "")) or self._formats.get(cell.get("class", ""))
        try:
            return self._converter.number(stored, format, row, column) if format else shown
        except ValueError:
            return shown


def _format_in(style: str) -> NumberFormat | None:
    if not (found := _FORMAT.search(style)):
        return None
    code = found[1][1:-1] if found[1].startswith(('"', "'")) else found[1].strip()
    return number_format(0, _ESCAPE.sub(lambda m: m[2] or chr(int(m[1], 16)), code))
