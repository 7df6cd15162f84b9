"""Sending files through the API and following them, for `upload` and `demo`."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lakedock.errors import ConflictError, NotFoundError, UnavailableError
from lakedock.names import FolderPath
from lakedock_cli.client import Client, Json
from lakedock_cli.console import byte_progress, say
from lakedock_cli.tables import printable

_UNSETTLED = ("uploaded", "processing", "archiving", "deleting")
_OUTAGE_SECONDS = 180


def folder_url(path: FolderPath) -> str:
    return f"/api/folders/{path}"


def ensure_folder(
    client: Client, path: FolderPath, names: tuple[str, str, str] | None = None
) -> None:
    """Create what is missing of the path. A vendor's user may create only the folder."""
    with suppress(NotFoundError):
        client.get(folder_url(path))
        return
    vendor, project, folder = names or (path.vendor, path.project, path.folder)
    if not any(item["code"] == path.vendor for item in client.items("/api/vendors")):
        _create(client, "/api/vendors", code=path.vendor, name=vendor)
    projects = client.items("/api/projects")
    if not any((item["vendor"], item["code"]) == (path.vendor, path.project) for item in projects):
        _create(client, "/api/projects", vendor=path.vendor, code=path.project, name=project)
    _create(
        client,
        "/api/folders",
        vendor=path.vendor,
        project=path.project,
        code=path.folder,
        name=folder,
    )


def send(client: Client, path: FolderPath, source: Path, **params: str) -> Json:
    with (
        byte_progress() as progress,
        progress.open(source, "rb", description=source.name) as stream,
    ):
        files = {"file": (source.name, stream, "application/octet-stream")}
        url = f"{folder_url(path)}/files"
        return dict(client.request("POST", url, files=files, params=params).json())


def follow(client: Client, files: Iterable[Json]) -> Iterator[Json]:
    """Print each stage as it passes, and yield each file once it has settled."""
    for file in files:
        url, shown = f"/api/files/{file['id']}", 0
        while True:
            file = _get_with_retries(client, url)
            # The events are used because a quick stage may begin and end between two polls.
            events = _get_with_retries(client, f"{url}/events")["items"]
            stages = [event["stage"] for event in events]
            passed = [stage for stage in dict.fromkeys(stages) if stage not in (None, "done")]
            for stage in passed[shown:]:
                say(f"{printable(file['name'])}: {stage}")
            shown = len(passed)
            if file["status"] not in _UNSETTLED:
                break
            time.sleep(0.4)
        yield file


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


def _create(client: Client, url: str, **body: str) -> None:
    with suppress(ConflictError):  # Another upload has just made it.
        client.post(url, body)


def _get_with_retries(client: Client, url: str) -> Json:
    """Retry through a restart of the server, since an accepted file is still processed after it."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return client.get(url)
        except UnavailableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)
