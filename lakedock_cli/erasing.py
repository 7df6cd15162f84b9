"""Following an erasure through the API, and its receipt as text."""

import time
from collections.abc import Iterator

from lakedock_cli.client import Client, Json
from lakedock_cli.tables import printable

_POLL_SECONDS = 0.5


def run_erasure(client: Client, request: Json) -> Json:
    erasure = client.post("/api/erasures", request)
    while erasure["state"] in ("queued", "running"):
        time.sleep(_POLL_SECONDS)
        erasure = client.get(f"/api/erasures/{erasure['id']}")
    return erasure


def receipt(erasure: Json) -> str:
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
