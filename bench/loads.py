"""Timing Lakedock through its API, from the start of an upload until gold answers."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import psycopg

from bench.memory import Usage, watch_memory
from bench.orders import Orders
from bench.report import BenchError, require_counts
from lakedock.names import FolderPath
from lakedock_cli.stack.home import Home
from lakedock_client import Client, Json
from lakedock_client.uploading import ensure_destination
from registry_schema import File

VENDOR = "bench"

_STAGES = ("reading", "bronze", "silver", "gold")
_LAYERS = ("bronze", "silver", "gold")
_API_POLL_SECONDS = 0.2
# A file is watched in the registry, where a look takes far less CPU than a request.
_REGISTRY_POLL_SECONDS = 0.02
_STATUS = f"SELECT status FROM {File.__tablename__} WHERE id = %s"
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
        self._counts: dict[str, dict[str, int]] = {}  # By table, as last checked.
        url = home.read("environment")["LAKEDOCK_DATABASE_URL"].replace("+psycopg", "")
        self._registry = psycopg.connect(url, autocommit=True)

    def close(self) -> None:
        self._registry.close()

    def time_load(self, orders: Orders, contract: str | None = None) -> Load:
        """Load a file into a new folder, and check the rows of each layer."""
        return self.time_addition(orders, self.new_folder(contract))

    def time_files(self, files: Sequence[Orders], folder: FolderPath) -> float:
        """Send files of new orders one after another, without waiting for any to load."""
        started = time.perf_counter()
        for file in [self.upload(folder, orders) for orders in files]:
            self.wait_processed(file)
        gold = self.count(folder, "gold")
        seconds = time.perf_counter() - started
        added = {layer: sum(orders.counts[layer] for orders in files) for layer in _LAYERS}
        self.require_added(folder, added, gold)
        time.sleep(_SETTLE_SECONDS)
        return seconds

    def require_added(self, folder: FolderPath, added: dict[str, int], gold: int) -> None:
        """Check what each layer has gained since the last check. `gold` is counted already."""
        before = self._counts.get(folder.table, dict.fromkeys(_LAYERS, 0))
        found = {layer: self.count(folder, layer) for layer in ("bronze", "silver")}
        expected = {layer: before[layer] + added[layer] for layer in _LAYERS}
        require_counts("Lakedock", {**found, "gold": gold}, expected)
        self._counts[folder.table] = expected

    def time_addition(self, orders: Orders, folder: FolderPath, *, grows: bool = True) -> Load:
        """Time a load into this folder. `grows` says whether the orders add rows to gold."""
        with watch_memory(self._home) as memory:
            started = time.time()  # The file's events use the wall clock too.
            file = self.upload(folder, orders)
            uploaded = time.time()
            self.wait_processed(file)
            gold = self.count(folder, "gold")
            answered = time.time()
        self.require_added(folder, orders.counts | ({} if grows else {"gold": 0}), gold)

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
        _wait(lambda: not self._client.get(f"/api/folders/{folder}")["busy"], _API_POLL_SECONDS)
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
        def status() -> str:
            [(found,)] = self._registry.execute(_STATUS, [file["id"]])
            return str(found)

        _wait(lambda: status() not in ("uploaded", "processing"), _REGISTRY_POLL_SECONDS)
        if status() != "processed":
            self.is_processed(file)  # Raises with the file's error.

    def count(self, folder: FolderPath, layer: str, where: str = "true") -> int:
        pages = self._client.query(f"SELECT count(*) FROM {layer}.{folder.table} WHERE {where}")
        [[count]] = [row for page in pages for row in page.rows]
        return int(count)


def _wait(condition: Callable[[], bool], interval: float) -> None:
    started = time.monotonic()
    while not condition():
        if time.monotonic() - started > _TIMEOUT_SECONDS:
            raise BenchError(f"The stack did not finish a job in {_TIMEOUT_SECONDS} seconds.")
        time.sleep(interval)
