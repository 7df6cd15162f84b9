"""`lakedock sql`."""

import json
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from lakedock_client.client import Client, Json
from lakedock_client.command_line import connect, distribution
from lakedock_client.errors import InvalidError
from lakedock_client.tables import format_table

_FILE_FORMATS = ("csv", "xlsx", "parquet")
_TABLE_ROWS = 1000
_BATCH_ROWS = 1000

Rows = Iterator[list[Any]]


@click.command()
@click.argument("query")
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json", *_FILE_FORMATS]),
    default="table",
    show_default=True,
    help="CSV puts a ' before text that a spreadsheet would run. xlsx and parquet are exact.",
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    help=f"The most rows to print: by default {_TABLE_ROWS:,} in a table, otherwise all.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write this file, whole or not at all, in place of standard output.",
)
def sql(query: str, style: str, limit: int | None, out: Path | None) -> None:
    """Run one read-only statement. With - as QUERY, read it from standard input."""
    if style in ("xlsx", "parquet") and not out and sys.stdout.isatty():
        raise click.UsageError(f"A terminal cannot show {style}. Add --out result.{style}.")
    if limit is None and style == "table":
        limit = _TABLE_ROWS
    text = sys.stdin.read() if query == "-" else query
    by_server = style in _FILE_FORMATS and not distribution().write_file
    if by_server and limit is not None:
        raise click.UsageError(f"For {style} from the light client, put LIMIT in the query.")
    with connect() as client:
        chunks = _download(client, text, style) if by_server else _run(client, text, style, limit)
        with closing(chunks):
            if out:
                _write_whole(out, chunks)
            else:
                sys.stdout.buffer.writelines(chunks)


def _download(client: Client, text: str, style: str) -> Generator[bytes]:
    with client.stream("POST", "/api/query", params={"format": style}, json={"sql": text}) as file:
        yield from file.iter_bytes()


def _run(client: Client, text: str, style: str, limit: int | None) -> Generator[bytes]:
    with closing(client.query(text)) as pages:
        # Trino names the columns before it has run anything, so an early error prints nothing.
        columns: list[Json] = []
        first_rows = []
        for page in pages:
            columns, first_rows = page.columns, page.rows
            if first_rows:
                break
        rows = chain(first_rows, (row for page in pages for row in page.rows))
        yield from _chunks(style, columns, rows, limit)


def _chunks(style: str, columns: list[Json], rows: Rows, limit: int | None) -> Iterator[bytes]:
    shown = islice(rows, limit)
    if style == "table":
        yield _table(columns, list(shown)).encode()
    elif style == "json":
        yield from map(str.encode, _json_rows(columns, shown))
    elif write_file := distribution().write_file:
        batches = iter(lambda: list(islice(shown, _BATCH_ROWS)), [])
        yield from write_file(style, columns, batches)
    truncated = next(rows, None) is not None
    if style == "json":
        yield f'], "truncated": {json.dumps(truncated)}}}\n'.encode()
    if truncated:
        sys.stdout.flush()
        click.echo(f"Only the first {limit:,} rows are shown. Raise --limit for more.", err=True)


def _table(columns: list[Json], rows: list[list[Any]]) -> str:
    table = format_table([column["name"] for column in columns], rows)
    return f"{table}\n({len(rows):,} {'row' if len(rows) == 1 else 'rows'})\n"


def _json_rows(columns: list[Json], rows: Rows) -> Iterator[str]:
    """The JSON of /api/query up to its last row. The caller closes the object."""
    named = [{"name": column["name"], "type": column["type"]} for column in columns]
    yield f'{{"columns": {json.dumps(named)}, "rows": ['
    for number, row in enumerate(rows):
        yield (",\n" if number else "\n") + json.dumps(row, ensure_ascii=False)


def _write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    part = path.with_name(f".{path.name}.part")
    try:
        with part.open("wb") as file:
            file.writelines(chunks)
        part.replace(path)
    except OSError as error:
        raise InvalidError(f"Could not write {path}: {error.strerror}.") from None
    finally:
        part.unlink(missing_ok=True)
