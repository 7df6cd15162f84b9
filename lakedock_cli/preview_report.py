"""A preview as JSON, or for a person to read."""

import json
from dataclasses import asdict
from datetime import date
from decimal import Decimal

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lakedock.readers import NOT_DATA_PREFIX
from lakedock.schema import FolderColumn
from lakedock.types import NumberType
from lakedock_client.tables import printable
from spark_jobs.standalone.preview import Preview

_COLOURS = {"processed": "green", "failed": "red", "quarantined": "yellow"}
_LONGEST_CELL = 40
_GAP = 3
_SAMPLES = 3


def as_json(result: Preview) -> str:
    """Columns that stay in bronze come last in its rows, and are not among `columns`."""
    answer = {
        "file": result.file,
        "status": result.status,
        "error": result.error,
        "warnings": [notice.text for notice in result.notices],
        "columns": [
            column.model_dump(include={"name", "header", "type"})
            for column in result.schema.silver_columns
        ],
        "bronze": result.bronze,
        "silver": result.silver,
        "rejected": [asdict(each) for each in result.rejected],
    }
    return json.dumps(answer, default=_spelt)


def show(result: Preview) -> None:
    out = Console(highlight=False, markup=False, emoji=False)
    heading = Text.assemble(
        (printable(result.file), "bold"), ": ", (result.status, _COLOURS[result.status])
    )
    if result.counts:
        heading.append("  " + ", ".join(f"{name} {n:,}" for name, n in result.counts.items()))
    out.print(heading, soft_wrap=True)
    if result.error:
        out.print(Text.assemble(("Error: ", "red"), printable(result.error)), soft_wrap=True)
    for notice in result.notices:
        out.print(Text.assemble(("Warning: ", "yellow"), printable(notice.text)), soft_wrap=True)
    if result.status == "processed":
        out.print(_silver(result, out.width))
    for each in result.rejected:
        reasons = printable(" ".join(each.errors))
        colour = "dim" if reasons.startswith(NOT_DATA_PREFIX) else "red"
        out.print(Text.assemble((f"Row {each.row}: ", colour), reasons), soft_wrap=True)
    if (unshown := result.counts.get("rejected", 0) - len(result.rejected)) > 0:
        out.print(f"{unshown:,} more rejected. Use --rows or --json to see them.")
    out.print()


def _silver(result: Preview, width: int) -> Table:
    columns = result.schema.silver_columns
    cells = [[_cell(row[at]) for row in result.silver] for at in range(len(columns))]
    widths = [
        max(cell_len(column.name), len(column.type), *(cell.cell_len for cell in values))
        for column, values in zip(columns, cells, strict=True)
    ]
    if sum(widths) + _GAP * len(columns) + 1 > width:
        return _on_its_side(columns, cells)
    table = Table(box=box.SIMPLE_HEAD)
    for column in columns:
        is_number = isinstance(column.type, NumberType)
        header = Text.assemble(column.name, "\n", (column.type, "not bold dim"))
        table.add_column(header, justify="right" if is_number else "left", no_wrap=True)
    for row in zip(*cells, strict=True):
        table.add_row(*row)
    return table


def _on_its_side(columns: tuple[FolderColumn, ...], cells: list[list[Text]]) -> Table:
    """A line for each column, when they do not fit next to each other."""
    table = Table(box=box.SIMPLE_HEAD, expand=True)
    table.add_column("column", overflow="fold")
    table.add_column("type", style="dim")
    table.add_column("first values", no_wrap=True, ratio=1)
    for column, values in zip(columns, cells, strict=True):
        table.add_row(column.name, column.type, Text(" | ").join(values[:_SAMPLES]))
    return table


def _cell(value: object) -> Text:
    if value is None:
        return Text("null", "dim")
    text = Text(printable(_spelt(value)))
    text.truncate(_LONGEST_CELL, overflow="ellipsis")
    return text


def _spelt(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"  # As text, since a JSON number would be read as a double.
    return str(value).lower() if isinstance(value, bool) else str(value)
