"""Sending files and following them in a terminal."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from lakedock_client.client import Client, Json
from lakedock_client.errors import ConflictError, NotFoundError
from lakedock_client.paths import LEVELS, destination_codes, url_of
from lakedock_client.tables import printable


def ensure_destination(client: Client, path: str, names: Sequence[str] = ()) -> None:
    """Create what is missing of the path. A vendor's user may create only the folder."""
    codes = destination_codes(path)
    if exists(client, codes):
        return
    for depth, (code, name) in enumerate(zip(codes, names or codes, strict=True)):
        if not exists(client, codes[: depth + 1]):
            parents = dict(zip(LEVELS, codes[:depth], strict=False))
            try:
                client.post(f"/api/{LEVELS[depth]}s", {**parents, "code": code, "name": name})
            except ConflictError as error:
                if error.code != "code_taken":  # In that case another upload has just made it.
                    raise


def exists(client: Client, codes: Sequence[str]) -> bool:
    """Whether the user can see this vendor, project or folder."""
    if len(codes) == 3:
        with suppress(NotFoundError):
            return bool(client.get(url_of(*codes)))
        return False
    parents = dict(zip(LEVELS, codes[:-1], strict=False))
    listed = client.items(f"/api/{LEVELS[len(codes) - 1]}s", **parents)
    return any(item["code"] == codes[-1] for item in listed)


def send(client: Client, destination: str, source: Path, **options: Any) -> Json:
    """Upload with a progress bar, if there is a terminal to show it."""
    with click.progressbar(
        length=source.stat().st_size,
        label=printable(source.name),
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
    ) as bar:
        return client.upload(
            destination, source, on_progress=lambda sent: bar.update(sent - bar.pos), **options
        )


def follow(client: Client, files: Iterable[Json]) -> Iterator[Json]:
    """Print each stage as it passes, and yield each file once it has settled."""
    shown: set[tuple[str, str]] = set()

    def show_stages(file: Json) -> None:
        # The events are used because a quick stage may begin and end between two polls.
        for event in client.get(f"/api/files/{file['id']}/events")["items"]:
            stage = event["stage"]
            if stage not in (None, "done") and (file["id"], stage) not in shown:
                shown.add((file["id"], stage))
                click.echo(f"{printable(file['name'])}: {stage}", err=True)

    for file in files:
        yield client.wait(file, show_stages)


def describe(file: Json) -> str:
    """Describe the file's outcome, followed by any warnings."""
    line = f"{file['name']}: {file['status']}"
    if file["error"]:
        line += f". {file['error']}"
    elif file["status"] == "processed":
        counts = "{read:,} read, {silver:,} kept, {duplicates:,} duplicates, {rejected:,} rejected"
        line += f". Rows: {counts.format(**file['counts'])}."
    else:
        line += f" as {file['id']}"
    notes = [f"  Warning: {warning}" for warning in file["warnings"]]
    if file["duplicateOf"]:
        notes.append(f"  The folder already has the same content, as file {file['duplicateOf']}.")
    return "\n".join(map(printable, [line, *notes]))


def describe_delivery(delivery: Json) -> Iterator[str]:
    """Say where each member or sheet of an upload to an inbox went."""
    for file in delivery["files"]:
        yield printable(f"{file['name']}: sent to {file['folder']}")
    for part in delivery["waiting"]:
        name = ", ".join(filter(None, (part["file"], part["member"], part["sheet"])))
        yield printable(f"{name}: waits in the inbox, since no route takes it")
    if not (delivery["files"] or delivery["waiting"]):
        yield printable(f"{delivery['name']}: nothing to load, as the project's routes say")
