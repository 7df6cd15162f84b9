import pyarrow as pa
import pytest

from lakedock.notices import Code, Notice
from lakedock.types import Profiler, TypeSettings
from tests.support.reading import read
from tests.support.saving import as_csv


def read_columns(*columns, **settings):
    rows = [("id", *"abc"[: len(columns)]), *zip(range(10**6), *columns, strict=False)]
    return read(as_csv(rows), header_row=1, **settings)


def profile_of(*batches, **settings):
    profiler = Profiler([("a", "A")], TypeSettings(**settings))
    for values in batches:
        profiler.add(pa.record_batch({"a": pa.array(values, pa.string())}))
    return profiler.profile()


TYPED = {
    "whole": (["0", "-7", " 12\xa0", ""], "bigint", [0, -7, 12, None]),
    "edges of 64 bits": ([str(2**63 - 1), str(-(2**63))], "bigint", [2**63 - 1, -(2**63)]),
    "fractions": (["1.50", "2", "-.5", "1e3"], "double", [1.5, 2, -0.5, 1000]),
    "long but exact": (
        ["0.30000000000000004", "0.1000000000000000000"],
        "double",
        [0.1 + 0.2, 0.1],
    ),
    "three decimals": (["1.234", "5.678"], "double", [1.234, 5.678]),
    "decimal comma": (["12,5", "3", "1,234"], "double", [12.5, 3, 1.234]),
    "points group": (["1.234,5", "7", "2.000"], "double", [1234.5, 7, 2000]),
    "spaces group": (["1 234,5", "2\u202f000"], "double", [1234.5, 2000]),
    "commas group": (["1,234.5", "0.25"], "double", [1234.5, 0.25]),
    "millions": (["1,234,567", "1,234"], "bigint", [1234567, 1234]),
    "iso": (["2024-02-29", "0001-01-01"], "date", ["2024-02-29", "0001-01-01"]),
    "day first": (["31/01/2024", "1/2/2024"], "date", ["2024-01-31", "2024-02-01"]),
    "month first": (["1/31/2024", "01/02/2024"], "date", ["2024-01-31", "2024-01-02"]),
    "dotted": (["01.02.2024"], "date", ["2024-02-01"]),
    "year first": (["2024/01/31", "2024/2/1"], "date", ["2024-01-31", "2024-02-01"]),
    "month names": (["31 Jan 2024", "1 MARCH 2024"], "date", ["2024-01-31", "2024-03-01"]),
}
TEXT = [
    ["02134", "1"],
    ["00.5"],
    ["+5"],
    ["12D", "1.5f"],
    ["NaN", "1.5"],
    ["Infinity"],
    ["1e999"],
    ["1e-999"],
    ["1e99999999999999999999"],
    [str(2**63)],
    [str(-(2**63) - 1)],
    ["10000000000000000000000"],
    ["9007199254740993", "0.5"],
    ["0.1234567890123456789"],
    ["١٢٣"],
    ["1\n2"],
    ["12,5", "12.5"],
    ["2023-02-30"],
    ["0000-01-01"],
    ["2024-01-05 10:00:00"],
    ["2024-01-05", "31/01/2024"],
    ["31/01/2024", "31.01.2024"],
    ["31/01/2024", "01/31/2024"],
    ["01.31.2024"],
    ["31/01/24"],
    ["2024-01-05", "2024"],
]


@pytest.mark.parametrize(("values", "type", "silver"), TYPED.values(), ids=list(TYPED))
def test_column_is_typed_when_all_values_share_a_spelling(values, type, silver):
    result = read_columns(values)
    assert result.types[1] == type
    assert [row[1] for row in result.silver] == silver
    assert [row[1] for row in result.bronze] == values


@pytest.mark.parametrize("values", TEXT, ids=str)
def test_column_stays_text_if_a_value_would_lose_anything(values):
    assert profile_of(values).columns[0].type == "string"
    assert profile_of(*([value] for value in values)).columns[0].type == "string"


def test_other_spellings_are_recorded_and_plain_ones_are_not():
    result = read_columns(["31/01/2024"], ["1.234,5"], ["2024-01-31"])
    assert result.profile.notices == (
        Notice(Code.SPELLING, "Column a was read as dates written DD/MM/YYYY.", "a"),
        Notice(Code.SPELLING, "Column b was read as numbers written like 1.234,5.", "b"),
    )


@pytest.mark.parametrize(
    ("values", "setting", "readings"),
    [
        (["01/02/2024"], "date_order", {"dmy": "2024-02-01", "mdy": "2024-01-02"}),
        (["1,234", "5"], "decimal", {".": 1234, ",": 1.234}),
    ],
)
def test_two_readings_leave_text_until_a_setting_decides(values, setting, readings):
    result = read_columns(values)
    assert (result.types[1], result.profile.columns[1].needs_setting) == ("string", setting)
    assert setting in result.warnings
    for choice, value in readings.items():
        assert read_columns(values, **{setting: choice}).silver[0][1] == value


SETTLED = {
    "day above 12": (["01/02/2024"], ["13/02/2024"], ["x"], "2024-02-01"),
    "month first": (["01/02/2024"], ["02/13/2024"], ["x"], "2024-01-02"),
    "another spelling has no say": (["01/02/2024"], ["13.02.2024"], ["x"], "01/02/2024"),
    "columns disagree": (["01/02/2024"], ["13/02/2024"], ["02/13/2024"], "01/02/2024"),
    "decimal comma elsewhere": (["1,234"], ["2,5"], ["x"], 1.234),
    "groups elsewhere": (["1,234"], ["2,000.5"], ["x"], 1234),
    "plain numbers have no say": (["1,234"], ["2.5"], ["x"], "1,234"),
    "points group beside a decimal comma": (["1.234"], ["2,5"], ["x"], 1234),
}


@pytest.mark.parametrize("case", SETTLED.values(), ids=list(SETTLED))
def test_other_columns_settle_a_spelling(case):
    *columns, value = case
    assert read_columns(*columns).silver[0][1] == value


def test_points_in_a_semicolon_file_are_asked_about():
    assert read("id;n\n1;1.234\n").profile.columns[1].needs_setting == "decimal"
    assert read("id;n\n1;1.234\n", decimal=",").silver == [[1, 1234]]


def test_numbers_that_contradict_the_decimal_setting_stay_text():
    result = read_columns(["12,5"], decimal=".")
    assert result.types[1] == "string"
    assert "decimal says otherwise" in result.warnings


def test_iso_only_reads_no_other_spelling():
    result = read_columns(["31/01/2024"], ["12,5"], ["2024-1-5"], iso_only=True)
    assert result.types == ["bigint", "string", "string", "string"]
    assert not result.warnings


def test_stray_values_are_warned_of_by_row_and_null_values_remove_them():
    values = ["5"] * 30
    values[3] = values[20] = "secret"
    result = read_columns(values)
    assert "Column a stays text" in result.warnings
    assert "rows 5 and 22" in result.warnings
    [notice] = result.profile.notices
    assert (notice.code, notice.column, notice.rows) == (Code.STRAY_VALUES, "a", (5, 22))
    assert "secret" not in result.warnings
    result = read_columns(values, null_values=["secret"])
    assert (result.types[1], result.bronze[3][1], result.silver[3][1]) == ("bigint", "secret", None)


def test_postal_codes_are_not_nearly_numbers():
    assert not profile_of(["10115"] * 30 + ["02134", "00501"]).notices


def test_the_last_of_many_batches_still_counts():
    [column] = profile_of(["1"] * 5000, ["2.5"], ["1"] * 5000, [None, " ", "x"]).columns
    assert (column.type, column.blanks, column.padded) == ("string", 2, True)
    assert column.first_misfit == {"bigint": 5001, "double": 10004}


def test_profile_says_what_a_folder_needs_to_widen_a_column():
    assert profile_of(["", " "]).columns[0].type is None
    [column] = profile_of(["1", "9007199254740993"]).columns
    assert (column.type, column.fits_double, column.padded) == ("bigint", False, False)
    assert column.first_misfit["double"] == 2


@pytest.mark.parametrize(
    ("last", "only_digits"), [("70", True), ("", True), ("-0", False), ("1 234", False)]
)
def test_profile_says_whether_every_value_is_digits_alone(last, only_digits):
    [column] = profile_of(["1"] * 2000, [last]).columns
    assert (column.type, column.only_digits) == ("bigint", only_digits)
