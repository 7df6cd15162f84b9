"""Timing Lakedock through its API, from the start of an upload until gold answers."""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from bench.memory import Usage, watch_memory
from bench.orders import Orders
from bench.report import BenchError, require_counts
from lakedock.names import FolderPath
from lakedock_cli.stack.home import Home
from lakedock_client import Client, Json
from lakedock_client.uploading import ensure_destination

VENDOR = "bench"

_STAGES = ("reading", "bronze", "silver", "gold")
_POLL_SECONDS = 0.2
# Poll at this share of the time waited so far, since polling takes CPU from the load.
_POLL_SHARE = 0.03
_TIMEOUT_SECONDS = 1800
_SETTLE_SECONDS = 1  # Airflow is still closing a run when its file is done.


@dataclass(frozen=True)
class Load:
    folder: FolderPath
    stages: dict[str, float]
    memory: dict[str, Usage]

    @property
    def seconds(self) -> float:
        return sum(self.stages.values())


class Loader:
    def __init__(self, home: Home, client: Client) -> None:
        self._home, self._client = home, client
        self._numbers = itertools.count(1)

    def time_load(self, orders: Orders, contract: str | None = None) -> Load:
        """Load a file into a new folder, and check the rows of each layer."""
        return self._time(orders, self.new_folder(contract), dict.fromkeys(orders.counts, 0))

    def time_addition(self, orders: Orders, folder: FolderPath, *, again: bool = False) -> Load:
        """Time a load into a folder with other orders. With `again`, it has these orders too."""
        before = {layer: self.count(folder, layer) for layer in orders.counts}
        if again:
            before["gold"] -= orders.distinct
        return self._time(orders, folder, before)

    def _time(self, orders: Orders, folder: FolderPath, before: dict[str, int]) -> Load:
        with watch_memory(self._home) as memory:
            started = time.time()  # The file's events use the wall clock too.
            file = self.upload(folder, orders)
            uploaded = time.time()
            self.wait_processed(file)
            gold = self.count(folder, "gold")
            answered = time.time()
        counts = {layer: self.count(folder, layer) for layer in ("bronze", "silver")}
        expected = {layer: before[layer] + rows for layer, rows in orders.counts.items()}
        require_counts("Lakedock", {**counts, "gold": gold}, expected)

        events = self._client.items(f"/api/files/{file['id']}/events")
        began = {event["stage"]: datetime.fromisoformat(event["at"]) for event in events}
        marks = [started, uploaded, *(began[s].timestamp() for s in (*_STAGES, "done")), answered]
        spans = (end - start for start, end in itertools.pairwise(marks))
        stages = dict(zip(("upload", "waiting", *_STAGES, "query"), spans, strict=True))
        time.sleep(_SETTLE_SECONDS)
        return Load(folder, stages, memory)

    def new_folder(self, contract: str | None = None) -> FolderPath:
        folder = FolderPath(VENDOR, "sales", f"orders{next(self._numbers)}")
        ensure_destination(self._client, str(folder))
        if contract:
            url = f"/api/folders/{folder}"
            self._client.request("PUT", f"{url}/contract", content=contract)
            self._wait_idle(folder)
            self._client.request("GET", f"{url}/contract")  # Raises unless it is in effect.
        return folder

    def rebuild(self, folder: FolderPath) -> None:
        self._client.request(
            "PATCH", f"/api/folders/{folder}", json={"reading": {"delimiter": ","}}
        )
        self._wait_idle(folder)

    def _wait_idle(self, folder: FolderPath) -> None:
        _wait(lambda: not self._client.get(f"/api/folders/{folder}")["busy"])
        time.sleep(_SETTLE_SECONDS)

    def upload(self, folder: FolderPath, orders: Orders) -> Json:
        with orders.path.open("rb") as stream:
            files = {"file": (orders.path.name, stream)}
            sent = self._client.request("POST", f"/api/folders/{folder}/files", files=files)
        return dict(sent.json())

    def is_processed(self, file: Json) -> bool:
        file = self._client.get(f"/api/files/{file['id']}")
        if file["status"] not in ("uploaded", "processing", "processed"):
            raise BenchError(f"{file['name']} is {file['status']}. {file['error']}")
        return bool(file["status"] == "processed")

    def wait_processed(self, file: Json) -> None:
        _wait(lambda: self.is_processed(file))

    def count(self, folder: FolderPath, layer: str, where: str = "true") -> int:
        pages = self._client.query(f"SELECT count(*) FROM {layer}.{folder.table} WHERE {where}")
        [[count]] = [row for page in pages for row in page.rows]
        return int(count)


def _wait(condition: Callable[[], bool]) -> None:
    started = time.monotonic()
    while not condition():
        if (waited := time.monotonic() - started) > _TIMEOUT_SECONDS:
            raise BenchError(f"The stack did not finish a job in {_TIMEOUT_SECONDS} seconds.")
        time.sleep(min(max(waited * _POLL_SHARE, _POLL_SECONDS), 1))
