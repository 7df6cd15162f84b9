import json
import shutil
import subprocess
import sys
from datetime import datetime

import duckdb
import pyarrow.parquet as pq
import pytest

from lakedock.warehouse import LedgerError, spool, write_warehouse
from tests.support.ledgers import EXAMPLE_JOB, EXAMPLE_LEDGER, files_in, job, line

LINEAGE = [
    "job_id", "node", "item", "status", "concluded_at", "source_input",
    "spec_name", "spec_fingerprint", "model", "embedding_model", "writer_version",
]  # fmt: skip


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def example(tmp_path, out):
    (tmp_path / "run.jsonl").write_text(EXAMPLE_LEDGER)
    (tmp_path / "job.yaml").write_text(EXAMPLE_JOB)
    return write_warehouse(tmp_path / "run.jsonl", tmp_path / "job.yaml", out)


def column(out, name, layer="silver"):
    return pq.read_table(out / layer / "extract.parquet")[name].to_pylist()


def write_values(out, declared, values):
    ledger = [line(item, output=f'{{"v": {value}}}') for item, value in enumerate(values)]
    return write_warehouse(ledger, job({"extract": {"v": declared}}), out)["silver"]["extract"]


def test_duckdb_reads_the_example(example, out):
    lineage = [(name, "BIGINT" if name == "item" else "VARCHAR") for name in LINEAGE]
    expected = {
        "bronze/extract.parquet": (2, [("output_json", "VARCHAR"), ("error", "VARCHAR")]),
        "gold/summary.parquet": (1, [("f_documents", "BIGINT")]),
        "silver/extract.parquet": (1, [("f_pages", "BIGINT"), ("f_title", "VARCHAR")]),
    }
    assert files_in(out) == sorted([*expected, "manifest.json"])
    assert json.loads((out / "manifest.json").read_text()) == example
    assert datetime.fromisoformat(example["written_at"]).tzinfo
    for path, (rows, columns) in expected.items():
        table = duckdb.read_parquet(str(out / path))
        layer, node = path.removesuffix(".parquet").split("/")
        assert list(zip(table.columns, map(str, table.types), strict=True)) == lineage + columns
        entry = example[layer][node]
        assert (entry["path"], entry["rows"], entry["columns"]) == (path, rows, table.columns)
        assert len(table) == rows


def test_every_node_has_a_file_or_a_reason_in_every_layer(example):
    for layer in ("bronze", "silver", "gold"):
        assert list(example[layer]) == ["extract", "classify", "summary"]
        assert all(("path" in entry) != ("skipped" in entry) for entry in example[layer].values())
    assert "json" in example["silver"]["classify"]["skipped"]


def test_one_file_alone_tells_where_its_rows_came_from(example, out, tmp_path):
    alone = shutil.copy(out / "silver/extract.parquet", tmp_path / "handed_on.parquet")
    shutil.rmtree(out)
    assert duckdb.read_parquet(str(alone)).fetchall() == [
        (
            *("job-17", "extract", 0, "completed", "2026-03-01T10:00:00Z", '{"path": "a.pdf"}'),
            *("read_reports", "9f2c", "small-1", None, example["writer_version"], 3, "A"),
        )
    ]


def test_unfinished_items_are_in_bronze_only(out):
    ledger = [
        line(0, output='{"v": 1}'),
        line(1, status="failed", error='"timed out"'),
        line(2, status="escalated", output='{"v": 2}', error='{"code": 7}'),
    ]
    write_warehouse(ledger, job(), out)
    assert column(out, "error", "bronze") == [None, "timed out", '{"code": 7}']
    assert column(out, "output_json", "bronze") == ['{"v": 1}', None, '{"v": 2}']
    assert column(out, "item") == [0]


NO_COLUMNS = {"json": "json", "text": "text", "list": [{"v": "text"}], "no field": {"v": "image"}}


@pytest.mark.parametrize("declared", NO_COLUMNS.values(), ids=list(NO_COLUMNS))
def test_node_without_fields_has_bronze_and_a_reason(out, declared):
    ledger = [line(0, output='{"v": "a"}'), line(0, "undeclared", output='{"v": "a"}')]
    manifest = write_warehouse(ledger, job({"extract": declared}), out)
    assert files_in(out) == ["bronze/extract.parquet", "bronze/undeclared.parquet", "manifest.json"]
    assert [list(entry) for entry in manifest["silver"].values()] == [["skipped"]] * 2


@pytest.mark.parametrize(
    ("ledger", "why"), [([], "no item"), ([line(0, status="failed", error='"quota"')], "quota")]
)
def test_rollup_that_never_finished_has_a_reason(out, ledger, why):
    reason = write_warehouse(ledger, job(rollup="extract"), out)["gold"]["extract"]["skipped"]
    assert "never finished" in reason
    assert why in reason
    assert files_in(out) == ["manifest.json"]


def test_source_input_is_the_ledgers_own_text(out):
    inputs = [
        '{"z":1,  "a" :\t[ 2 ,3 ], "z": 2}',
        "123456789012345678901234567890" * 200,
        r'{"s": "\u00e9\/\n\ud83d\ude00 \ud800 é \" }, \"input\": 1"}',
        '{"input": {"input": 1.50}, "n": 1E+2, "sep": "\u2028"}',
        "null",
    ]
    ledger = [line(item, output='{"v": 1}', input=text) for item, text in enumerate(inputs)]
    write_warehouse([*ledger, line(9, output='{"v": 1}')], job(), out)
    assert column(out, "source_input") == column(out, "source_input", "bronze") == [*inputs, None]


BIG = 2**53 + 1
NUMBERS = {  # As spelt, the column's type, and its values. A missing value was rejected.
    "whole with a point": (["1", "3.0", "2e3", "null"], "int64", [1, 3, 2000, None]),
    "one fraction": (["1", "2.5", "1e-7"], "double", [1.0, 2.5, 1e-7]),
    "beyond a double": ([BIG, f"{BIG}.0", -(2**63)], "int64", [BIG, BIG, -(2**63)]),
    "beyond int64": (["1", 2**63, 10**30 + 1], "int64", [1]),
    "an id among fractions": (["0.5", BIG, 2**63], "double", [0.5, 2.0**63]),
    "a large float": (["1", "6.02e23"], "double", [1.0, 6.02e23]),
    "beyond any float": (["1", "1e999", "1e-999", "1e" + "9" * 30, "9" * 5000], "int64", [1]),
    "not numbers": (["1", "true", '"3"', "[1]"], "int64", [1]),
    "printed by C": (["0.10000000000000001"], "double", [0.1]),
}


@pytest.mark.parametrize(("spelt", "type_", "values"), NUMBERS.values(), ids=list(NUMBERS))
def test_no_number_changes_silently(out, spelt, type_, values):
    entry = write_values(out, "number", spelt)
    assert pq.read_schema(out / entry["path"]).field("f_v").type == type_
    assert column(out, "f_v") == values
    assert (entry["rows"], entry["rejected"]) == (len(values), len(spelt) - len(values))
    assert "rounded" not in entry


def test_fraction_with_too_many_digits_is_counted_as_rounded(out):
    assert write_values(out, "number", ["0.5", "3.14159265358979323846"])["rounded"] == {"f_v": 1}
    assert column(out, "f_v") == [0.5, 3.141592653589793]


def test_fields_are_typed_and_the_rest_stay_in_bronze(out):
    declared = {"t": "text", "b": "bool", "j": "json", "l": [{"n": "number"}], "i": "image"}
    outputs = [
        '{"t": "é", "b": false, "j": {"k":  1.50}, "l": [{"n": 1}], "i": "x", "extra": 1}',
        '{"j": "s"}',
        '{"t": 1}',
        r'{"t": "\ud800"}',
        '{"b": 0}',
        '{"l": [{"n": "1"}], "t": "a"}',
        '{"t": "a", "t": "b"}',
        "[]",
        "null",
    ]
    ledger = [line(item, output=text) for item, text in enumerate(outputs)]
    entry = write_warehouse(ledger, job({"extract": declared}), out)["silver"]["extract"]
    assert entry["columns"] == [*LINEAGE, "f_b", "f_j", "f_t"]
    assert column(out, "f_b") == [False, None]
    assert column(out, "f_j") == ['{"k":  1.50}', '"s"']
    assert column(out, "f_t") == ["é", None]
    assert column(out, "output_json", "bronze") == outputs
    assert (entry["rejected"], entry["fields_left_out"]) == (7, ["i", "l"])
    assert [n for cause in entry["rejections"] for n in cause["first_lines"]] == [*range(3, 10)]


def test_grown_ledger_adds_rows_and_a_late_fraction_retypes_all(out, monkeypatch):
    monkeypatch.setattr(spool, "_BUFFER_BYTES", 2000)
    ledger = [line(n, node, output=f'{{"v": {n}}}') for n in range(20) for node in ("extract", "b")]
    write_warehouse(ledger, job(), out)
    before = pq.read_table(out / "bronze/extract.parquet")
    write_warehouse([*ledger, line(-1, output='{"v": 0.5}')], job(), out)
    assert pq.read_table(out / "bronze/extract.parquet").slice(0, 20) == before
    assert column(out, "f_v") == [*range(20), 0.5]


BAD_LINES = {
    "cut off": line(1)[:-9],
    "trailing text": line(1).strip() + b" x",
    "trailing comma": line(1).strip()[:-1] + b",}",
    "NaN": line(1, output='{"v": NaN}'),
    "not an object": b"[1]",
    "empty object": b"{}",
    "not UTF-8": line(1).replace(b"extract", b"\xff"),
    "too deep": line(1, input="[" * 100_000),
    "repeated key": line(1, input="1")[:-2] + b', "input": 2}',
    "repeated item": line(0.0, status="failed"),
    "fractional item": line(1.5),
    "item as text": line("1"),
    "unknown status": line(1, status="running"),
    "node as number": line(1, 7),
}


@pytest.mark.parametrize("bad", BAD_LINES.values(), ids=list(BAD_LINES))
def test_bad_line_stops_with_its_number_and_writes_nothing(tmp_path, out, bad):
    with pytest.raises(LedgerError, match="Line 3 "):
        write_warehouse([b"\xef\xbb\xbf" + line(0), b"\r\n", bad], job(), out)
    assert list(tmp_path.iterdir()) == []


def test_no_node_name_leaves_the_directory_or_meets_another(tmp_path, out):
    names = ["../../up", str(tmp_path / "abs"), "..", ".", "a/b", "a_b", "a\\b", "a\0b", "a\nb"]
    names += ["x" * 300, "Node", "node", "_hidden", "*", "é", "e\u0301", "résumé 2"]
    ledger = [line(0, name, output='{"v": 1}') for name in names]
    manifest = write_warehouse(ledger, job({name: {"v": "number"} for name in names}), out)
    paths = [manifest[layer][name]["path"] for layer in ("bronze", "silver") for name in names]
    assert files_in(tmp_path) == sorted(f"out/{path}" for path in [*paths, "manifest.json"])
    assert len({path.casefold() for path in paths}) == len(paths)
    for name, path in zip(names * 2, paths, strict=True):
        assert path.count("/") == 1
        assert duckdb.read_parquet(str(out / path))["node"].fetchall() == [(name,)]


@pytest.mark.soak
def test_million_items_take_under_500_mb(tmp_path, out):
    with (tmp_path / "run.jsonl").open("wb") as ledger:
        for item in range(1_000_000):
            output = f'{{"title": "Report {item} {"word " * 40}", "pages": {item % 900}}}'
            ledger.write(line(item, input=f'{{"path": "scans/{item}.pdf"}}', output=output))
    (tmp_path / "job.yaml").write_text(EXAMPLE_JOB)
    program = (
        "import sys, time; from lakedock.warehouse import write_warehouse as w; w(*sys.argv[1:]); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], time.process_time())"
    )
    arguments = [tmp_path / "run.jsonl", tmp_path / "job.yaml", out]
    peak_kb, seconds = subprocess.check_output([sys.executable, "-c", program, *arguments]).split()
    print(f"{int(peak_kb) // 1024} MB, {float(seconds):.0f} CPU seconds")
    assert int(peak_kb) * 1024 < 500_000_000
    assert pq.read_metadata(out / "silver/extract.parquet").num_rows == 1_000_000
