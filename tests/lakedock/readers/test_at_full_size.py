"""Memory at the default limits. Run with `-m soak -s`, which also prints the CPU time."""

import gzip
import io
import subprocess
import sys
import zipfile
from functools import partial

import pyarrow as pa
import pytest

from tests.support import saving

pytestmark = pytest.mark.soak

MB = 1024 * 1024
# The peak comes from /proc, because getrusage would include that of the process that forked.
MEASURE = """
import pathlib, re, sys, time
from lakedock.errors import FileError
from lakedock.readers import ReadingSettings
from lakedock.ingest import ingest
try:
    with ingest(pathlib.Path(sys.argv[1]), "table", ReadingSettings()) as table:
        outcome = f"{table.profile().records} records"
except FileError as error:
    outcome = error.message
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(int(peak) // 1024, round(time.process_time(), 1), outcome)
"""


def measure(path):
    """The peak memory in MB of a new process that reads the file, and what came of it."""
    output = subprocess.check_output([sys.executable, "-c", MEASURE, path], text=True)
    memory, seconds, outcome = output.strip().split(" ", 2)
    print(f"\n{path.name}: {memory} MB, {seconds} CPU seconds: {outcome}")
    path.unlink()
    return int(memory), outcome


def test_500_mb_of_csv_is_read_in_less_memory(tmp_path):
    rows = [
        [n, f"{n % 9973:05}", "Portland, OR", n / 4, f"2024-01-{n % 28 + 1:02}", 'the 24" model']
        for n in range(20_000)
    ]
    block = saving.as_csv(rows).encode()
    repeats = 500 * MB // len(block) + 1
    with (tmp_path / "orders.csv").open("wb") as file:
        file.write(b"id,zip,city,price,day,note\r\n")
        file.writelines([block] * repeats)
    memory, outcome = measure(tmp_path / "orders.csv")
    assert (outcome, memory < 500) == (f"{len(rows) * repeats} records", True)


def gzip_of(unit, megabytes):
    return gzip.compress(unit * (16 * MB // len(unit))) * (megabytes // 16)


def zip_of(name, unit, megabytes, start=b"", others=None):
    out = io.BytesIO(saving.as_zip(others or {}))
    with (
        zipfile.ZipFile(out, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w", force_zip64=True) as member,
    ):
        member.write(start)
        for _ in range(megabytes):
            member.write(unit * (MB // len(unit)))
    return out.getvalue()


def xlsx_of(unit, megabytes, start=b"<worksheet><sheetData>", name=saving.SHEET_PART):
    others = saving.unzipped(saving.as_xlsx([]))
    others.pop(name, None)
    return zip_of(name, unit, megabytes, start, others)


def parquet_of_one_long_value():
    indices = pa.repeat(pa.scalar(0, pa.int32()), 100_000)
    return saving.as_parquet(pa.table({"a": pa.DictionaryArray.from_arrays(indices, ["x" * MB])}))


ROW = b"<row>" + b"<c><v>1</v></c>" * 100 + b"</row>"
BOMBS = {
    "rows.gz": (partial(gzip_of, b"1,abc,2\n", 10_016), "MAX_UNPACKED_RATIO"),
    "one-line.gz": (partial(gzip_of, b"a", 2000), "MAX_RECORD_MB"),
    "commas.gz": (partial(gzip_of, b"a,", 16), "MAX_COLUMNS"),
    "rows.zip": (partial(zip_of, "a.csv", b"1,abc,2\n", 10_001), "MAX_UNPACKED_RATIO"),
    "cells.xlsx": (partial(xlsx_of, ROW, 750), "MAX_SHEET_CELLS"),
    "spaces.xlsx": (partial(xlsx_of, b" ", 500), "MAX_RECORD_MB"),
    "one-tag.xlsx": (partial(xlsx_of, b"x", 500, b'<worksheet a="'), "MAX_RECORD_MB"),
    "strings.xlsx": (
        partial(xlsx_of, b"<si/>", 251, b"<sst>", "xl/sharedStrings.xml"),
        "MAX_WORKBOOK_TEXT_MB",
    ),
    "dictionary.parquet": (parquet_of_one_long_value, "MAX_UNPACKED_RATIO"),
    "one-value.json": (lambda: b'[{"a": [' + b"1," * (20 * MB), "MAX_RECORD_MB"),
    "brackets.jsonl": (lambda: b'{"a":' + b"[" * (15 * MB), "MAX_JSON_DEPTH"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_bomb_fails_in_under_a_gigabyte(name, tmp_path):
    make, limit = BOMBS[name]
    (tmp_path / name).write_bytes(make())
    memory, outcome = measure(tmp_path / name)
    assert limit in outcome
    assert memory < 1024
