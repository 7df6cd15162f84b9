"""Warnings gathered while a file is read. They give row numbers and never quote a cell."""

from dataclasses import dataclass, field

ROWS_SHOWN = 20


@dataclass
class RowList:
    """A count of rows, and the numbers of the first few."""

    count: int = 0
    first: list[int] = field(default_factory=list)
    _latest: int | None = None

    def add(self, row: int) -> None:
        if row == self._latest:  # Several cells of one row can give the same cause.
            return
        self._latest = row
        self.count += 1
        if len(self.first) < ROWS_SHOWN:
            self.first.append(row)

    def __str__(self) -> str:
        """Such as `row 4`, `rows 4 and 9` or `rows 4, 9 and 120 more`."""
        parts = [str(row) for row in self.first]
        if self.count > len(parts):
            parts.append(f"{self.count - len(parts):,} more")
        if len(parts) == 1:
            return f"row {parts[0]}"
        return f"rows {', '.join(parts[:-1])} and {parts[-1]}"


class Notes:
    def __init__(self) -> None:
        self._notes: dict[str, RowList | None] = {}

    def warn(self, message: str) -> None:
        self._notes[message] = None

    def warn_of_row(self, template: str, row: int) -> None:
        """Add `row` to the one warning that `template`, with its `{rows}`, makes."""
        rows = self._notes.get(template)
        if rows is None:
            rows = self._notes[template] = RowList()
        rows.add(row)

    def extend(self, other: "Notes") -> None:
        self._notes.update(other._notes)

    def warnings(self) -> list[str]:
        return [
            text if rows is None else text.replace("{rows}", str(rows))
            for text, rows in self._notes.items()
        ]
