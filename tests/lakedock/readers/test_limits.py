"""Each limit, at its edge and just past it."""

import gzip
import json
import zipfile

import pyarrow as pa
import pytest

from lakedock.errors import FileError
from tests.support import exports, saving
from tests.support.reading import read

MB = 1024 * 1024


EXPORTS = ["xlsb", "xml_2003", "html", "mhtml"]


def saver(format):
    return getattr(exports if format in EXPORTS else saving, f"as_{format}")


def assert_past(setting, data, name="table"):
    with pytest.raises(FileError, match=f"LAKEDOCK_{setting}") as caught:
        read(data, name)
    assert caught.value.code == "over_limit"


@pytest.mark.parametrize("format", ["csv", "jsonl", "json", "parquet", "xlsx", "ods", *EXPORTS])
def test_columns(format, set_limits):
    def table(width):
        return saver(format)([[f"name {n}" for n in range(width)], ["x"] * width])

    most = 2000  # The default, which is slow to try in every format.
    if format != "csv":
        set_limits(max_columns=(most := 100))
    assert len(read(table(most)).names) == most
    assert_past("MAX_COLUMNS", table(most + 1))


def test_thousands_of_empty_columns_are_not_columns():
    assert read(f"a,b{',' * 16382}\n1,x{',' * 16382}\n").bronze == [["1", "x"]]


@pytest.mark.parametrize("quote", ["", '"'])
def test_record_in_delimited_text(quote):
    def text(size):
        cell = "x" * (size - 2 - 2 * len(quote))
        return f"a,b\r\n1,{quote}{cell}{quote}\r\n2,y\r\n"

    assert read(text(16 * MB)).row_ids == [2, 3]
    assert_past("MAX_RECORD_MB", text(16 * MB + 1))


@pytest.mark.parametrize(
    "format", ["csv", "jsonl", "json", "parquet", "xlsx", "xls", "ods", *EXPORTS]
)
def test_record_counts_bytes_and_all_its_lines(format, set_limits):
    set_limits(max_record_mb=10_000 / MB)
    save = saver(format)
    assert len(read(save([["a", "b"], [1, "é\n" * 1000]])).bronze) == 1
    assert_past("MAX_RECORD_MB", save([["a", "b"], [1, "é\n" * 3400]]))


@pytest.mark.parametrize("wrap", ["{}\n", "[{}]", '{{"data": [{}]}}'])
def test_json_depth(wrap):
    def nested(levels):
        return wrap.format('{"a":' + "[" * (levels - 1) + "]" * (levels - 1) + "}")

    assert len(read(nested(64)).bronze) == 1
    assert len(read(wrap.format(json.dumps({"a": "[" * 100}))).bronze) == 1
    assert_past("MAX_JSON_DEPTH", nested(65))
    assert_past("MAX_JSON_DEPTH", nested(100_000))


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: saving.as_zip({"a.csv": data})])
def test_unpacked_size(pack, set_limits):
    set_limits(UPLOAD_MAX_MB=1 / 64)
    data = b"a,b\n1," + b"x" * (20 * MB // 64 - 6)
    assert len(read(pack(data)).bronze) == 1
    assert_past("MAX_UNPACKED_RATIO", pack(data + b"x"))


def test_workbooks_and_parquet_that_unpack_enormously(set_limits):
    set_limits(UPLOAD_MAX_MB=0.05)
    shared = [["a", "b"]] + [[n, "x" * 30_000] for n in range(40)]
    assert_past("MAX_UNPACKED_RATIO", saving.xlsx_of_xml("<row/>" * 200_000))
    for save in (saving.as_xlsx, saving.as_xls, saving.as_parquet):
        assert_past("MAX_UNPACKED_RATIO", save(shared))
    assert_past("MAX_UNPACKED_RATIO", saving.as_parquet(pa.table({"a": pa.nulls(2 * MB)})))


def test_zip_that_understates_its_size_is_not_unpacked_past_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", "a,b\n" + "1,x\n" * MB)
        archive.getinfo("a.csv").file_size = 8
    with pytest.raises(FileError, match="damaged"):
        read((tmp_path / "a.zip").read_bytes())


def test_cells_in_a_sheet():
    def workbook(last_row):
        header = [f"name {n}" for n in range(1000)]
        return saving.as_xlsx([header], lambda book: book.active.cell(last_row, 1, 5))

    assert read(workbook(50_000)).row_ids == [50_000]
    assert_past("MAX_SHEET_CELLS", workbook(50_001))


@pytest.mark.parametrize("format", EXPORTS)
def test_cells_in_an_export(format, set_limits):
    set_limits(max_sheet_cells=100)
    rows = [["a", "b"], *([n, "x"] for n in range(49))]
    assert len(read(saver(format)(rows)).bronze) == 49
    assert_past("MAX_SHEET_CELLS", saver(format)([*rows, [50, "x"]]))


def test_spans_and_indexes_are_never_spelt_out():
    assert_past(
        "MAX_COLUMNS", "<table><tr>" + "<td colspan=999999 rowspan=999999>" * 9 + "</table>"
    )
    far = exports.as_xml_2003([["a"]]).replace("<Cell>", f'<Cell ss:Index="{10**12}">')
    assert_past("MAX_COLUMNS", far)
    far = exports.as_xml_2003([["a"]]).replace("<Row>", f'<Row ss:Index="{10**12}">')
    assert_past("MAX_SHEET_CELLS", far)


def test_fixed_width_text(set_limits):
    set_limits(max_columns=3, max_record_mb=0.01)
    assert_past("MAX_COLUMNS", "a  b  c  d\n1  2  3  4\n")
    assert_past("MAX_RECORD_MB", "a  b\n" + "1  x\n" * 50_000 + f"2  {'x' * 20_000}\n3  x\n")


def test_keys_above_the_records_count_as_levels():
    assert_past("MAX_JSON_DEPTH", '{"a":' * 100_000 + '[{"b": 1}]' + "}" * 100_000)


def test_formats_that_are_held_in_memory(set_limits):
    rows = [["a"], ["x" * 30_000]]
    files = [exports.as_biff(rows), exports.as_mhtml(rows), exports.xlsb_of({"A": b""}, rows[1])]
    files.append(exports.encrypted(saving.as_xlsx([[n**9] for n in range(2000)])))
    set_limits(max_workbook_text_mb=0.02)
    for data in files:
        assert_past("MAX_WORKBOOK_TEXT_MB", data)


def test_repeats_in_ods_are_never_spelt_out():
    def sheet(rows, columns, text="x"):
        return saving.ods_of_xml(
            f'<table:table-row table:number-rows-repeated="{rows}">'
            f'<table:table-cell table:number-columns-repeated="{columns}"><text:p>{text}</text:p>'
            "</table:table-cell></table:table-row>"
        )

    assert_past("MAX_SHEET_CELLS", sheet(50_001, 1000))
    assert_past("MAX_COLUMNS", sheet(1, 10**12))
    assert_past("MAX_RECORD_MB", sheet(1, 1, f'<text:s text:c="{10**12}"/>'))


def test_text_of_a_workbook(set_limits):
    set_limits(max_workbook_text_mb=0.02)
    assert_past("MAX_WORKBOOK_TEXT_MB", saving.as_xls([["a"], ["x" * 30_000]]))
    parts = saving.unzipped(saving.as_xlsx([["a"]]))
    parts["xl/sharedStrings.xml"] = f"<sst>{'<si/>' * 5000}</sst>"
    assert_past("MAX_WORKBOOK_TEXT_MB", saving.as_zip(parts))


@pytest.mark.parametrize(
    "markup",
    ['<!DOCTYPE a [<!ENTITY x "xx">]><a>&x;</a>', "<a>" * 50_000 + "</a>" * 50_000],
    ids=["entity", "depth"],
)
def test_markup_that_no_workbook_has_is_refused(markup):
    parts = saving.unzipped(saving.as_xlsx([["a"]])) | {saving.SHEET_PART: markup}
    with pytest.raises(FileError, match="damaged"):
        read(saving.as_zip(parts))
