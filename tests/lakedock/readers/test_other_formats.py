import gzip
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from lakedock.errors import FileError
from tests.support.reading import read
from tests.support.saving import as_parquet, as_xlsx, as_zip

CSV = b"id,name\n1,Ada\n2,Bo\n"
OBJECTS = [
    '{"id": 12345678901234567890, "price": 1.50, "tags": [ 1.0,{"a" :"\\u00e9"} ], "ok": true}',
    '{"price": 1E3, "id": null, "late": "\\u00e9 \\ud83d\\ude00", "tags": {}}',
]


@pytest.mark.parametrize("chunk", [1, 7, 10**6])
@pytest.mark.parametrize(
    "text", ["\r\n".join(OBJECTS), "\ufeff [\n" + " ,\n".join(OBJECTS) + "]\n"]
)
def test_json_keeps_digits_and_nested_text_as_written(text, chunk, set_chunk_size):
    set_chunk_size(max(chunk, 3))
    result = read(text, "data")
    assert result.names == ["id", "price", "tags", "ok", "late"]
    assert result.bronze == [
        ["12345678901234567890", "1.50", '[ 1.0,{"a" :"\\u00e9"} ]', "true", ""],
        ["", "1E3", "{}", "", "é 😀"],
    ]
    assert result.row_ids == [1, 2]


@pytest.mark.parametrize("at", [0, 1, 2])
@pytest.mark.parametrize("line", ['{"a": 1', "[1]", "x", '{"a": 1, "a": 2}', '{"a": "\\ud800"}'])
def test_bad_json_line_costs_only_itself(line, at):
    lines = ['{"a": 5}', '{"a": 6}']
    lines.insert(at, line)
    result = read("\n".join(lines), "data.jsonl")
    assert (result.damaged, result.silver) == ({at + 1: line}, [[5], [6]])


def test_array_element_that_is_no_object_costs_only_itself():
    assert read('[{"a": 1}, 25, {"a": 2}]').damaged == {2: "25"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"a": 1}, {"a": 2}', "cut off"),
        ('[{"a": 1}, {"a": "x', "cut off"),
        ('{"a": 1}\n{"a": "x', "cut off"),
        ('[{"a": 1} {"a": 2}]', "not valid JSON"),
        ('[{"a": 1}, {"a": oops}]', "not valid JSON"),
        ('[{"a": 1}][{"a": 2}]', "follows the end"),
        ("[]", "no columns"),
    ],
)
def test_json_that_cannot_be_read_on_fails(text, message):
    with pytest.raises(FileError, match=message):
        read(text, "data.json")


CANONICAL = [
    (pa.array([2**64 - 1], pa.uint64()), "18446744073709551615"),
    (pa.array([2.0]), "2.0"),
    (pa.array([12345678901.5]), "12345678901.5"),
    (pa.array([0.1], pa.float32()), "0.1"),
    (pa.array([float("nan")]), "NaN"),
    (pa.array([Decimal("0.00000010")]), "0.00000010"),
    (pa.array([True]), "true"),
    (pa.array([date(2024, 1, 31)]), "2024-01-31"),
    (pa.array([datetime(2024, 1, 31, 8, 30)]), "2024-01-31T08:30:00"),
    (pa.array([1], pa.timestamp("ns")), "1970-01-01T00:00:00.000000001"),
    (
        pa.array([datetime(2024, 1, 31, tzinfo=UTC)], pa.timestamp("ms", "Asia/Tokyo")),
        "2024-01-31T00:00:00Z",
    ),
    (pa.array([time(8, 30, 0, 500_000)]), "08:30:00.5"),
    (pa.array([timedelta(seconds=90)]), "PT90S"),
    (pa.array([b"\xff\x00"]), "/wA="),
    (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), str(uuid.UUID(int=1))),
    (pa.array([" 007 "]).dictionary_encode(), " 007 "),
    (pa.array(["x"], pa.large_string()), "x"),
    (pa.array([[1.0, None]]), "[1.0, null]"),
    (pa.array([{"a": [date(2024, 1, 31)], "b": 'é"'}]), '{"a": ["2024-01-31"], "b": "é\\""}'),
    (pa.array([[(1, "x"), (2, None)]], pa.map_(pa.int8(), pa.string())), '{"1": "x", "2": null}'),
]


@pytest.mark.parametrize(("values", "text"), CANONICAL, ids=[str(v.type) for v, _ in CANONICAL])
def test_parquet_values_become_their_canonical_text(values, text):
    column = values.take(pa.array([0, None, 0]))
    result = read(as_parquet(pa.table({"id": [1, 2, 3], "value": column})), "data")
    assert result.bronze == [["1", text], ["2", ""], ["3", text]]


PACKED = {
    "gzip": gzip.compress(CSV),
    "gzip in two members": gzip.compress(CSV[:9]) + gzip.compress(CSV[9:]),
    "zip from a Mac": as_zip(
        {"out/": "", "out/a.csv": CSV, "__MACOSX/out/._a.csv": "x", ".DS_Store": "x"}
    ),
    "zip with a readme": as_zip({"README.txt": "About", "a.csv": CSV}),
    "workbook in a zip": as_zip({"a.xlsx": as_xlsx([["id", "name"], [1, "Ada"], [2, "Bo"]])}),
    "gzip in a zip": as_zip({"a.csv.gz": gzip.compress(CSV)}),
}


@pytest.mark.parametrize("data", PACKED.values(), ids=list(PACKED))
def test_table_inside_is_read_and_a_truncated_packing_fails(data):
    assert read(data, "upload.gz").silver == [[1, "Ada"], [2, "Bo"]]
    with pytest.raises(FileError, match="cut off"):
        read(data[:-5], "upload.gz")


@pytest.mark.parametrize("name", ["a.xlsx", "a.json", "a.csv.gz", "a.pdf", "a"])
def test_content_outranks_the_extension(name):
    assert read(CSV, name).silver == [[1, "Ada"], [2, "Bo"]]
