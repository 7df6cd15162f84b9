"""Memory at the default limits. Run with `-m soak -s`, which also prints the CPU time."""

import gzip
import io
import struct
import subprocess
import sys
import zipfile
from functools import partial

import pyarrow as pa
import pytest

from tests.support import exports, saving

pytestmark = pytest.mark.soak

MB = 1024 * 1024
# The peak comes from /proc, because getrusage would include that of the process that forked.
MEASURE = """
import pathlib, re, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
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


def gzip_of(unit, megabytes, start=b""):
    return gzip.compress(start) + gzip.compress(unit * (16 * MB // len(unit))) * (megabytes // 16)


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


def page_of(unit, start=b""):
    return gzip_of(unit, 256, PAGE + start) + gzip.compress(b"</table>")


def xlsb_of(unit, megabytes, start=b"", name="xl/sheet0.bin"):
    others = saving.unzipped(exports.xlsb_of({"A": b""}))
    del others[name]
    return zip_of(name, unit, megabytes, start, others)


PAGE = b"<html><body><table><tr><td>"
MIME = b"MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n--b\n\n"
XML = exports.xml_2003_of("<Worksheet><Table>").removesuffix("</Workbook>").encode()
XML_ROW = b"<Row>" + b"<Cell><Data>1</Data></Cell>" * 100 + b"</Row>"
XLSB_SIZE = exports.xlsb_record(148, struct.pack("<4I", 0, 999_999, 0, 99))
XLSB_CELL = exports.xlsb_record(2, bytes(12))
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
    "one-key.json": (partial(gzip_of, b"x", 512, b'{"a": {"'), "MAX_RECORD_MB"),
    "keys.json": (partial(gzip_of, b'{"a":', 512), "MAX_JSON_DEPTH"),
    "one-line.prn": (partial(gzip_of, b" ", 512, b"a  b\n1  2\n" * 99), "MAX_RECORD_MB"),
    "cells.html": (partial(gzip_of, b"<td>", 512, PAGE), "MAX_SHEET_CELLS"),
    "one-cell.html": (partial(page_of, b"x<b></b>"), "MAX_RECORD_MB"),
    "one-comment.html": (partial(page_of, b"<", b"<!--"), "MAX_RECORD_MB"),
    "one-tag.html": (partial(page_of, b"x", b'<a b="'), "MAX_RECORD_MB"),
    "attributes.html": (partial(page_of, b" b=1", b"<a"), "MAX_RECORD_MB"),
    "depth.html": (partial(page_of, b"<div>"), "damaged"),
    "tables.html": (partial(page_of, b"<table><td>"), "damaged"),
    "empty-tags.html": (partial(page_of, b"<b></b>"), "MAX_RECORD_MB"),
    "large.mht": (partial(gzip_of, b"x" * 79 + b"\n", 512, MIME), "MAX_WORKBOOK_TEXT_MB"),
    "lines.mht": (partial(gzip_of, b"\n", 96, MIME), "MAX_WORKBOOK_TEXT_MB"),
    "parts.mht": (partial(gzip_of, b"--b\n\n" + b"x" * 99 + b"\n", 96, MIME), "10,000 sheets"),
    "cells.xml": (partial(gzip_of, XML_ROW, 1408, XML), "MAX_SHEET_CELLS"),
    "one-cell.xml": (partial(gzip_of, b"x", 512, XML + b"<Row><Cell><Data>"), "MAX_RECORD_MB"),
    "sheets.xml": (partial(gzip_of, b"<Worksheet/>", 512, XML), "10,000 sheets"),
    "cells.xlsb": (partial(xlsb_of, XLSB_CELL, 750, XLSB_SIZE), "MAX_SHEET_CELLS"),
    "one-row.xlsb": (partial(xlsb_of, XLSB_CELL, 200), "damaged"),
    "one-record.xlsb": (partial(xlsb_of, b"x", 300, b"\x06\xff\xff\xff\x7f"), "MAX_RECORD_MB"),
    "strings.xlsb": (
        partial(xlsb_of, b"x", 251, b"", "xl/sharedStrings.bin"),
        "MAX_WORKBOOK_TEXT_MB",
    ),
    "large.biff": (partial(gzip_of, b"\0", 512, exports.as_biff([])), "MAX_WORKBOOK_TEXT_MB"),
    "encrypted.xlsx": (
        lambda: exports.encrypted(xlsx_of(b" ", 500)),
        "MAX_RECORD_MB",
    ),
}


@pytest.mark.parametrize("name", BOMBS)
def test_bomb_fails_in_under_a_gigabyte(name, tmp_path):
    make, limit = BOMBS[name]
    (tmp_path / name).write_bytes(make())
    memory, outcome = measure(tmp_path / name)
    assert limit in outcome
    assert memory < 1024
