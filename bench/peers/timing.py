"""Timing a peer as a whole process, from the interpreter's start to its exit."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from bench.orders import Orders
from bench.peers.layers import LAYERS
from bench.report import BenchError, require_counts

PEERS = {"dlt": "bench.peers.dlt_iceberg", "DuckDB": "bench.peers.duckdb_parquet"}

_ROOT = Path(__file__).parents[2]
_PYTHON = _ROOT / ".venv-bench" / "bin" / "python"


@dataclass(frozen=True)
class PeerLoad:
    seconds: float
    peak_bytes: int


def time_peer(name: str, orders: Orders) -> PeerLoad:
    with tempfile.TemporaryDirectory(dir=orders.path.parent) as output:
        command = [str(_PYTHON), "-m", PEERS[name], str(orders.path), output]
        started = time.perf_counter()
        done = subprocess.run(command, cwd=_ROOT, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode:
            raise BenchError(f"{name} failed:\n{done.stderr}")
        counts = {layer: _count_rows(Path(output, "lake", layer)) for layer in LAYERS}
    require_counts(name, counts, orders.counts)
    return PeerLoad(seconds, int(done.stdout.split()[-1]))


def _count_rows(table: Path) -> int:
    return sum(pq.read_metadata(path).num_rows for path in table.rglob("*.parquet"))
