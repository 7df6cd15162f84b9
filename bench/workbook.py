"""The CPU time and the memory of reading an xlsx, against python-calamine. It needs no stack."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import duckdb
import xlsxwriter

from bench.orders import make_orders
from bench.peers.layers import TYPES
from bench.report import BenchError, require_counts, show, show_sizes, show_target, show_times

_ROWS = 1_000_000 // len(TYPES)
_LARGER = 3
_LIMIT = 3
_ROOT = Path(__file__).parents[1]
_PYTHONS = {"Lakedock": Path(sys.executable), "calamine": _ROOT / ".venv-bench" / "bin" / "python"}


class _Read(NamedTuple):
    cpu_seconds: float
    peak_bytes: int


def workbook(data: Path, repeats: int) -> None:
    """Read a million cells of orders `repeats` times, and a larger sheet once."""
    path = _make_workbook(data, _ROWS)
    show("A million cells", f"{_ROWS:,} rows, {path.stat().st_size / 1e6:.1f} MB")
    reads: dict[str, list[_Read]] = {name: [] for name in _PYTHONS}
    for _ in range(repeats):
        for name, runs in reads.items():
            runs.append(_read(name, path, _ROWS))
    ours, theirs = (
        show_times(f"{name}, CPU", [run.cpu_seconds for run in runs])
        for name, runs in reads.items()
    )
    show_target("Against calamine", ours / theirs, _LIMIT)
    peaks = {name: max(run.peak_bytes for run in runs) for name, runs in reads.items()}
    show_sizes("Peak memory", peaks)
    larger = _make_workbook(data, _ROWS * _LARGER)
    peaks = {name: _read(name, larger, _ROWS * _LARGER).peak_bytes for name in _PYTHONS}
    show_sizes(f"With {_LARGER} million cells", peaks)


def _make_workbook(directory: Path, rows: int) -> Path:
    """Save orders as Excel does, with shared strings, and dates as numbers with a format."""
    source = make_orders(directory, rows).path
    path = source.with_suffix(".xlsx")
    if not path.exists():
        options = {"default_date_format": "yyyy-mm-dd"}
        with duckdb.connect() as database, xlsxwriter.Workbook(path, options) as book:
            orders = database.read_csv(str(source), dtype=TYPES)
            sheet = book.add_worksheet()
            for number, cells in enumerate([orders.columns, *orders.fetchall()]):
                sheet.write_row(number, 0, cells)
    return path


def _read(name: str, path: Path, rows: int) -> _Read:
    command = [str(_PYTHONS[name]), "-m", "bench.workbook_readers", name, str(path)]
    done = subprocess.run(command, cwd=_ROOT, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{name} failed:\n{done.stderr}")
    found, seconds, peak = done.stdout.split()
    require_counts(name, {"sheet": int(found)}, {"sheet": rows})
    return _Read(float(seconds), int(peak))
