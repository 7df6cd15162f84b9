"""What is measured, and against which target."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median

import yaml

from bench.growing import grown_folder
from bench.loads import Load, Loader
from bench.memory import proportional_sizes
from bench.orders import LARGE, MEDIUM, MILLION, RAISE, SMALL, Orders, make_orders
from bench.peers.layers import TYPES
from bench.peers.timing import PEERS, PeerLoad, time_peer
from bench.previews import time_preview
from bench.queries import analyst_routes, time_queries
from bench.report import require_counts, show, show_sizes, show_target, show_times
from bench.warehouse import bytes_added, file_sizes, writers
from bench.workbook import workbook
from lakedock_cli.stack.home import Home
from lakedock_client import Client

_MASKS = {"email": "encrypt", "customer_id": "hash", "zip": "partial"}
_WARM_UP = (SMALL, SMALL, MEDIUM // 4, SMALL, SMALL, SMALL)
_WARM_UP_QUERIES = 30
_SPREAD = 2000  # A small file of every so many orders has keys from all over two million.
_IDLE_SECONDS = 130  # The JVMs release unused memory within two idle minutes.


class Bench:
    def __init__(self, home: Home, client: Client, data: Path) -> None:
        self._home, self._client, self._data = home, client, data
        self._loader = Loader(home, client)
        self._medians: dict[int, float] = {}

    def close(self) -> None:
        self._loader.close()

    def warm_up(self) -> None:
        loads = [self._loader.time_load(self._orders(records)) for records in _WARM_UP]
        show_times("First load after `up`", [loads[0].seconds])
        for peer in PEERS:
            time_peer(peer, self._orders(SMALL))

    def small(self, repeats: int = 5) -> None:
        """1,000 rows, against dlt and DuckDB"""
        self._against_peers(SMALL, repeats, limit=0.6)

    def preview(self, repeats: int = 3) -> None:
        """A preview of 1,000 rows, against their upload"""
        orders = self._orders(SMALL)
        show_times("First preview", [time_preview(self._home, orders)])
        uploads, previews = [], []
        for _ in range(repeats):
            uploads.append(self._loader.time_load(orders).seconds)
            previews.append(time_preview(self._home, orders))
        upload = show_times("Upload", uploads)
        show_target("Preview / upload", show_times("Preview", previews) / upload, 2)

    def query(self, repeats: int = 40) -> None:
        """A small query through the proxy, against straight Trino"""
        table = self._loader.time_load(self._orders(SMALL)).folder.table
        texts = [
            f"SELECT status, count(*), sum(quantity) FROM gold.{table} "
            f"WHERE customer_id > {number} GROUP BY status ORDER BY status"
            for number in range(_WARM_UP_QUERIES + repeats)
        ]
        cases = {"First": (texts[-repeats:], 2), "Repeated": (texts[-1:] * repeats, 1.2)}
        with analyst_routes(self._home, self._client) as routes:
            time_queries(routes, texts[:_WARM_UP_QUERIES])
            for case, (chosen, limit) in cases.items():
                times = time_queries(routes, chosen)
                proxy, trino = (show_times(f"{case}, {name}", times[name]) for name in routes)
                show_target(f"{case}, proxy / Trino", proxy / trino, limit)

    def many(self, repeats: int = 1) -> None:
        """40 small files into one folder, against one file"""
        one = self._baseline(SMALL)
        files = [make_orders(self._data, SMALL, seed) for seed in range(1, 41)]
        seconds = [
            self._loader.time_files(files, self._loader.new_folder()) for _ in range(repeats)
        ]
        show_target("40 files / one", show_times("40 files", seconds) / one, 8)

    def medium(self, repeats: int = 3) -> None:
        """100 MB, against dlt and DuckDB"""
        self._show_writers(self._against_peers(MEDIUM, repeats, limit=0.7))

    def masked(self, repeats: int = 3) -> None:
        """100 MB with three of twelve columns masked, against dlt with none masked"""
        orders, contract = self._orders(MEDIUM), _contract(masks=_MASKS)
        self._loader.time_load(self._orders(MEDIUM // 10), contract)  # To warm up.
        masked, dlt = [], []
        for _ in range(repeats):
            masked.append(self._loader.time_load(orders, contract))
            dlt.append(time_peer("dlt", orders).seconds)
        # SQL may look inside a partial mask, but not inside a token or a hash.
        is_masked = "email IS NOT NULL AND customer_id IS NOT NULL AND zip LIKE '%*%'"
        found = self._loader.count(masked[-1].folder, "gold", is_masked)
        require_counts("Masking", {"gold": found}, {"gold": orders.distinct})
        ours = _show_loads("Masked", masked)
        show_target("Masked / dlt", ours / show_times("dlt, unmasked", dlt), 1.4)
        self._show_writers(masked[-1])

    def append(self, repeats: int = 3) -> None:
        """1,000 rows into an `append` folder of 2 million, against an empty one"""
        self._into_millions("append", repeats)

    def merge(self, repeats: int = 3) -> None:
        """The same under `merge`"""
        self._into_millions("merge", repeats)

    def scd2(self, repeats: int = 3) -> None:
        """The same under `scd2`"""
        self._into_millions("scd2", repeats)

    def workbook(self, repeats: int = 3) -> None:
        """Reading a million cells of xlsx, against python-calamine"""
        workbook(self._data, repeats)

    def large(self, repeats: int = 1) -> None:
        """500 MB, against 100 MB"""
        medium, orders = self._baseline(MEDIUM), self._orders(LARGE)
        show("File", str(orders))
        loads = [self._loader.time_load(orders) for _ in range(repeats)]
        show_target("500 MB / 100 MB", _show_loads("Lakedock", loads) / medium, 5.5)
        growth = max(load.memory["web"].growth for load in loads)
        show_target("Web worker's growth", growth / 1e6, 100, "MB")

    def beside(self, repeats: int = 1) -> None:
        """Small files, one after another, while 500 MB loads into another folder"""
        large, small = self._orders(LARGE), self._orders(SMALL)
        seconds, overtook = [], 0
        for _ in range(repeats):
            folder = self._loader.new_folder()
            file, done = self._loader.upload(folder, large), False
            while not done:
                seconds.append(self._loader.time_load(small).seconds)
                done = self._loader.is_processed(file)
                overtook += not done
            gold = self._loader.count(folder, "gold")
            require_counts("Lakedock", {"gold": gold}, {"gold": large.distinct})
        show_times("A small file", seconds)
        show("Done before the large one", f"{overtook} of {len(seconds)}")

    def files(self, repeats: int = 5) -> None:
        """1,000 rows into a folder of 2,000 small files, against an empty one"""
        files = [make_orders(self._data, SMALL, seed) for seed in range(1, 2001)]
        folder = grown_folder(self._home, self._loader, files)
        empty, grown, again = [], [], []
        for number in range(1, repeats + 1):
            orders = make_orders(self._data, SMALL, len(files) + number)
            empty.append(self._loader.time_load(orders))
            grown.append(self._loader.time_addition(orders, folder))
            again.append(self._loader.time_addition(orders, folder, grows=False))
        baseline = _show_loads("Into an empty folder", empty)
        show_target("Grown / empty", _show_loads("Into the grown one", grown) / baseline, 2)
        show_target("Again / empty", _show_loads("The same rows again", again) / baseline, 2)

    def idle(self, repeats: int = 1) -> None:
        """The stack's memory, once it has been left alone"""
        readings = []
        for _ in range(repeats):
            time.sleep(_IDLE_SECONDS)
            readings.append(proportional_sizes(self._home))
        show_sizes("By service", readings[-1])
        show_target("In all", median(sum(sizes.values()) for sizes in readings) / 1e9, 4, "GB")

    def _orders(self, records: int) -> Orders:
        return make_orders(self._data, records)

    def _against_peers(self, records: int, repeats: int, limit: float) -> Load:
        """Return the last of Lakedock's loads."""
        orders = self._orders(records)
        show("File", str(orders))
        loads = []
        peers: dict[str, list[PeerLoad]] = {name: [] for name in PEERS}
        # The loaders alternate, so that a slow minute affects them all alike.
        for _ in range(repeats):
            loads.append(self._loader.time_load(orders))
            for name, runs in peers.items():
                runs.append(time_peer(name, orders))
        ours = self._medians[records] = _show_loads("Lakedock", loads)
        theirs = {name: show_times(name, [run.seconds for run in peers[name]]) for name in peers}
        peaks = {name: max(run.peak_bytes for run in peers[name]) for name in peers}
        show_sizes("Their peak memory", peaks)
        show("Rows in all three", ", ".join(f"{k} {n:,}" for k, n in orders.counts.items()))
        show("Lakedock / DuckDB", f"{ours / theirs['DuckDB']:.2f} times")
        show_target("Lakedock / dlt", ours / theirs["dlt"], limit)
        return loads[-1]

    def _show_writers(self, load: Load) -> None:
        for layer in ("silver", "gold"):
            show(f"Writer of {layer}", writers(self._home, load.folder, layer))

    def _into_millions(self, strategy: str, repeats: int) -> None:
        loader, contract = self._loader, _contract(strategy)
        folder = loader.new_folder(contract)
        halves = [make_orders(self._data, MILLION, after=after) for after in (0, 1_000_000)]
        show_times("Filling the folder", [loader.time_files(halves, folder)])
        empty, new, known, changed, written = [], [], [], [], []
        for number in range(repeats):
            orders = make_orders(self._data, SMALL, seed=2 + number)
            empty.append(loader.time_load(orders, contract))
            before = file_sizes(self._home)
            new.append(loader.time_addition(orders, folder))
            written.append(bytes_added(self._home, before))
            orders = make_orders(self._data, SMALL, after=number, step=_SPREAD)
            known.append(loader.time_addition(orders, folder, grows=False))
            orders = make_orders(self._data, SMALL, after=number, step=_SPREAD, changed=True)
            changed.append(loader.time_addition(orders, folder, grows=strategy != "merge"))
        found = loader.count(folder, "gold", f"quantity > {RAISE}")
        require_counts("The changes", {"gold": found}, {"gold": repeats * orders.distinct})

        baseline = _show_loads("Into an empty folder", empty)
        show_target("New / empty", _show_loads("New keys", new) / baseline, 1.5)
        show_target("Most written for new keys", max(written) / 1e6, 5, "MB")
        show_target("Known / empty", _show_loads("Known keys, equal values", known) / baseline, 1.5)
        ratio = _show_loads("Known keys, changed values", changed) / baseline
        show("Changed / empty", f"{ratio:.2f} times")

    def _baseline(self, records: int) -> float:
        """The time of one plain load, from an earlier scenario if there was one."""
        if records not in self._medians:
            orders = self._orders(records)
            seconds = [self._loader.time_load(orders).seconds for _ in range(3)]
            self._medians[records] = show_times(str(orders), seconds)
        return self._medians[records]


SCENARIOS: dict[str, Callable[..., None]] = {
    scenario.__name__: scenario
    for scenario in (
        Bench.small,
        Bench.preview,
        Bench.query,
        Bench.many,
        Bench.medium,
        Bench.masked,
        Bench.append,
        Bench.merge,
        Bench.scd2,
        Bench.workbook,
        Bench.large,
        Bench.beside,
        Bench.files,
        Bench.idle,
    )
}


def _contract(strategy: str = "append", masks: Mapping[str, str] = {}) -> str:
    fields = [
        {"name": name, "type": kind.lower()}
        | ({"pii": True, "masking": masks[name]} if name in masks else {})
        for name, kind in TYPES.items()
    ]
    terms: dict[str, object] = {"version": "1.0", "dataset": "orders", "model": {"fields": fields}}
    if strategy != "append":
        terms |= {"primary_key": ["order_id"], "materialization": {"strategy": strategy}}
    return yaml.safe_dump(terms)


def _show_loads(label: str, loads: Sequence[Load]) -> float:
    seconds = show_times(label, [load.seconds for load in loads])
    stages = {name: median(load.stages[name] for load in loads) for name in loads[0].stages}
    show("  Seconds by stage", ", ".join(f"{name} {span:.2f}" for name, span in stages.items()))
    peaks = {name: max(load.memory[name].peak for load in loads) for name in loads[0].memory}
    show_sizes("  Peak of the largest process", peaks)
    return seconds
