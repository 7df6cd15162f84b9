"""`lakedock sql`."""

import csv
import json
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

import click

from lakedock_cli.client import Client, Json
from lakedock_cli.console import say
from lakedock_cli.tables import as_text, format_table

_TABLE_ROWS = 1000

Rows = Iterator[list[Any]]


@click.command()
@click.argument("query")
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    help=f"The most rows to print: by default {_TABLE_ROWS:,} in a table, otherwise all.",
)
def sql(query: str, style: str, limit: int | None) -> None:
    """Run one read-only statement. With - as QUERY, read it from standard input."""
    if limit is None and style == "table":
        limit = _TABLE_ROWS
    text = sys.stdin.read() if query == "-" else query
    with Client.connect() as client, closing(client.query(text)) as pages:
        # Trino names the columns before it has run anything, so an early error prints nothing.
        columns: list[Json] = []
        first_rows = []
        for page in pages:
            columns, first_rows = page.columns, page.rows
            if first_rows:
                break
        rows = chain(first_rows, (row for page in pages for row in page.rows))
        _PRINTERS[style](columns, islice(rows, limit))
        truncated = next(rows, None) is not None
    if style == "json":
        click.echo(f'], "truncated": {json.dumps(truncated)}}}')
    if truncated:
        say(f"Only the first {limit:,} rows are shown. Raise --limit for more.")


def _print_table(columns: list[Json], rows: Rows) -> None:
    shown = list(rows)
    click.echo(format_table([column["name"] for column in columns], shown))
    click.echo(f"({len(shown):,} {'row' if len(shown) == 1 else 'rows'})")


def _print_csv(columns: list[Json], rows: Rows) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(column["name"] for column in columns)
    writer.writerows([None if value is None else as_text(value) for value in row] for row in rows)


def _print_json_rows(columns: list[Json], rows: Rows) -> None:
    """Print the JSON of /api/query up to its last row. The caller closes the object."""
    sys.stdout.write(f'{{"columns": {json.dumps(columns)}, "rows": [')
    for number, row in enumerate(rows):
        sys.stdout.write((",\n" if number else "\n") + json.dumps(row, ensure_ascii=False))


_PRINTERS = {"table": _print_table, "csv": _print_csv, "json": _print_json_rows}
