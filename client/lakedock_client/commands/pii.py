"""`lakedock pii erase`."""

import sys
from collections.abc import Iterator

import click

from lakedock_client.client import Client, Json
from lakedock_client.command_line import connect
from lakedock_client.errors import InvalidError
from lakedock_client.tables import printable


@click.group()
def pii() -> None:
    """Erase one person. The full package also lists and shreds keys."""


@pii.command()
@click.argument("vendor")
@click.argument("column")
@click.argument("value", required=False)
@click.option("--dry-run", is_flag=True, help="Count the person's rows, and change nothing.")
@click.option("--yes", is_flag=True, help="Do not ask first. Without a terminal, this is required.")
def erase(vendor: str, column: str, value: str | None, dry_run: bool, yes: bool) -> None:
    """Erase the rows that have VALUE in COLUMN from all of VENDOR's files, now and in future.

    Leave VALUE out to be asked for it, or to pipe it in. That keeps it out of the shell's history.
    """
    if not dry_run:
        check_can_confirm(yes)
    if value is None:
        value = click.prompt("Value", err=True) if sys.stdin.isatty() else sys.stdin.readline()
    request = {"vendor": vendor, "column": column, "value": value}
    with connect() as client:
        erasure = _run(client, request | {"dryRun": dry_run or not yes})
        if erasure["dryRun"] and not dry_run and erasure["state"] == "done":
            click.echo(_receipt(erasure))
            click.confirm("Erase this person? This cannot be undone", abort=True)
            erasure = _run(client, request)
    click.echo(_receipt(erasure))
    sys.exit(0 if erasure["state"] == "done" else 1)


def check_can_confirm(yes: bool) -> None:
    if not (yes or sys.stdin.isatty()):
        raise InvalidError(
            "This cannot be undone, and there is no terminal in which to ask you. Add --yes if "
            "you are sure. Nothing was changed."
        )


def _run(client: Client, request: Json) -> Json:
    return client.finished(f"/api/erasures/{client.post('/api/erasures', request)['id']}")


def _receipt(erasure: Json) -> str:
    return "\n".join(map(printable, _lines(erasure)))


def _lines(erasure: Json) -> Iterator[str]:
    result = erasure["result"]
    for folder in result["folders"]:
        yield f"{folder['folder']}: files searched {folder['filesSearched']:,}"
        for file in folder["files"]:
            yield f"  {file['name']}: rows {file['rows']:,}"
    for gap in result["notSearched"]:
        place = "".join(f"{part}: " for part in (gap["folder"], gap["name"]) if part)
        yield f"Not searched: {place}{gap['reason']}"
    verb = "found" if erasure["dryRun"] else "erased"
    yield f"Rows {verb}: {result['rows']:,}. Files: {result['files']:,}. Receipt: {erasure['id']}"
