import gzip
import io
import time

import pytest

from lakedock.errors import FileError
from lakedock.readers import FileColumn, KnownColumns, ReadingSettings, open_table
from lakedock.readers.parts.container import open_container
from lakedock.types.parts import with_rows_located
from tests.support.reading import read
from tests.support.saving import as_ods, as_xls, as_xlsx, as_zip

HEADER = ["region", "amount"]
JANUARY = [HEADER, ["north", 1200.5], ["south", 310]]
FEBRUARY = [HEADER, ["north", 45], ["south", 7.25]]
SUMS = [HEADER, ["north", 1245.5], ["south", 317.25]]
STOCK = [["sku", "left", "shelf"], ["A1", 4, "top"], ["B2", 9, "low"]]


def outcomes(result):
    return {part.name: part.left_out for part in result.profile.parts}


def doubts(result):
    return {part.name: part.doubt for part in result.profile.parts if part.doubt}


def hiding(name):
    return lambda book: setattr(book[name], "sheet_state", "hidden")


def loaded_sheets(path, **known):
    with open_table(path, path.name, ReadingSettings(), KnownColumns(**known)) as table:
        return [row for batch in table.batches() for row in batch[0].to_pylist()]


@pytest.mark.parametrize("save", [as_xlsx, as_xls, as_ods])
def test_every_sheet_with_the_same_columns_is_loaded_in_any_order_of_them(save):
    turned = [["Sales in February"], [], *(row[::-1] for row in FEBRUARY)]
    result = read(save(JANUARY, Stock=STOCK, February=turned))

    assert result.silver == [*JANUARY[1:], *FEBRUARY[1:]]
    assert result.row_ids == [1_000_000_002, 1_000_000_003, 3_000_000_004, 3_000_000_005]
    assert outcomes(result) == {"Sheet": None, "Stock": "other_columns", "February": None}
    assert "February: Skipped above the header: row 1." in result.warnings
    assert (
        with_rows_located("See row 3000000005.", result.profile.parts) == "See row 5 of February."
    )


def test_members_load_in_the_order_of_their_names_whatever_their_format():
    members = {
        "part10.csv": "id;city\n10;Oslo\n",
        "part2.csv.gz": gzip.compress(b"City,ID\nRome,2\n"),
        "part3.xlsx": as_xlsx([["id", "city"], [3, "Bern"]]),
        "README.txt": "Hello",
        "__MACOSX/._part10.csv": "x",
        "tool.bin": b"\0\1\2\3",
    }
    result = read(as_zip(members), "export.zip")

    assert result.bronze == [["Rome", "2"], ["Bern", "3"], ["Oslo", "10"]]
    assert [part.source("export.zip") for part in result.profile.parts if not part.left_out] == [
        "export.zip/part2.csv.gz",
        "export.zip/part3.xlsx#Sheet",
        "export.zip/part10.csv",
    ]
    assert outcomes(result)["tool.bin"] == "unreadable"


def test_the_folders_columns_choose_the_sheet_unless_a_release_has_loaded_the_file(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(as_xlsx(JANUARY, More=FEBRUARY, Stock=STOCK))
    stock = [FileColumn(name, name) for name in STOCK[0]]

    assert loaded_sheets(path, columns=stock) == ["A1", "B2"]
    assert loaded_sheets(path, one_table=True) == ["north", "south"]


def test_a_hidden_sheet_loads_only_when_it_is_asked_for():
    book = as_xlsx(JANUARY, hiding("Old"), Old=FEBRUARY)

    assert outcomes(read(book)) == {"Sheet": None, "Old": "hidden"}
    assert read(book).row_ids == [2, 3]
    assert len(read(book, keep_parts=["old"]).bronze) == 4


@pytest.mark.parametrize("name", ["Summary", "Q1"])
def test_a_sheet_that_adds_up_the_others_is_left_out(name):
    book = as_xlsx(JANUARY, February=FEBRUARY, **{name: SUMS})

    assert outcomes(read(book))[name] == "summary"
    assert f"would count twice: {name}." in read(book).warnings
    assert len(read(book, keep_parts=[3]).bronze) == 6


@pytest.mark.parametrize(("name", "outcome"), [("Q1 summary", "summary"), ("Total Oil", None)])
def test_only_a_plain_name_makes_a_summary_of_a_sheet_that_does_not_add_up(name, outcome):
    result = read(as_xlsx(JANUARY, **{name: SUMS}))

    assert outcomes(result)[name] == outcome
    assert name in result.warnings if outcome else doubts(result) == {name: "summary"}


@pytest.mark.parametrize("name", ["Budget", "Forecast2025", "sales_plan"])
def test_a_sheet_that_may_not_hold_actual_figures_is_in_doubt_until_it_is_named(name):
    book = as_xlsx(JANUARY, **{name: FEBRUARY})

    assert doubts(read(book)) == {name: "not_actual"}
    assert doubts(read(book, keep_parts=[name])) == doubts(read(book, skip_parts=[name])) == {}


def test_budgets_are_in_doubt_only_beside_other_figures():
    first, second = as_xlsx(JANUARY), as_xlsx(FEBRUARY)

    assert not doubts(read(as_zip({"budget_1.xlsx": first, "budget_2.xlsx": second}), "a.zip"))
    assert doubts(read(as_zip({"budget.xlsx": first, "forecast.xlsx": second}), "a.zip"))


@pytest.mark.parametrize(
    ("header", "is_in_doubt"),
    [("id,qty,eur,note", True), ("id,qty", True), ("id,name,city", False), ("sku,left", False)],
)
def test_a_member_with_nearly_the_same_columns_is_in_doubt(header, is_in_doubt):
    row = ",".join("7" for _ in header.split(","))
    packed = as_zip({"a.csv": "id,qty,eur\n1,5,2\n", "b.csv": f"{header}\n{row}\n"})

    assert doubts(read(packed, "a.zip")) == ({"b.csv": "similar_columns"} if is_in_doubt else {})
    assert not doubts(read(packed, "a.zip", optional_columns=["note", "eur"]))


DATES = {  # Those of a second member, beside one that is plainly day first.
    "both prove the order": (["14/02/2024", "03/02/2024"], {}, None),
    "one leaves it open": (["02/03/2024"], {}, "b.csv that can be read in two ways"),
    "the setting settles it": (["02/03/2024"], {"date_order": "dmy"}, None),
    "one proves the other order": (
        ["02/03/2024", "02/14/2024"],
        {"date_order": "dmy", "types": {"day": "date"}},
        "b.csv has its dates the other way round",
    ),
}


@pytest.mark.parametrize(("dates", "settings", "failure"), DATES.values(), ids=list(DATES))
def test_one_member_does_not_settle_the_date_order_of_another(dates, settings, failure):
    def member(days):
        return "day,qty\n" + "".join(f"{day},5\n" for day in days)

    members = {"a.csv": member(f"{n}/01/2024" for n in range(10, 30)), "b.csv": member(dates)}
    failures = read(as_zip(members), "a.zip", **settings).profile.type_failures

    assert [failure in each.text for each in failures] == ([True] if failure else [])


def test_quarters_and_totals_are_left_out_beside_their_months():
    amounts = {"Feb": 211.5, "Mar": 37.25, "Apr": 410, "May": 52.75, "Jun": 68.5}
    amounts |= {"Q1": 348.75, "Q2": 531.25, "YTD": 348.75, "Total": 880}
    sheets = {name: [HEADER, ["north", amount]] for name, amount in amounts.items()}

    assert sum(row[1] for row in read(as_xlsx([HEADER, ["north", 100]], **sheets)).silver) == 880


def test_an_edited_copy_and_a_second_format_are_left_out():
    rows = [*JANUARY, ["west", 5]]
    book = as_xlsx(rows, **{"Sheet (2)": [*JANUARY, ["west", 6]]})
    twice = as_zip(
        {"a.csv": "region,amount\nnorth,1200.50\nsouth,310.00\n", "a.xlsx": as_xlsx(JANUARY)}
    )

    assert read(book).silver == rows[1:]
    assert read(twice, "a.zip").silver == JANUARY[1:]


def test_a_list_of_the_members_does_not_set_the_columns_and_a_web_page_is_a_table():
    page = "<table><tr><th>id<th>n<tr><td>7<td>9</table>"
    members = {
        "_list.csv": "file,rows\na,1\n",
        "a.csv": "id,n\n1,5\n",
        "b.html": page,
        "c.pdf": "%PDF-",
    }
    result = read(as_zip(members), "a.zip")

    assert result.silver == [[1, 5], [7, 9]]
    assert outcomes(result)["c.pdf"] == "document"


def test_one_member_does_not_settle_the_decimal_mark_of_another_kind():
    members = {"de.csv": "id;n\n4;1.250\n5;2.500\n", "us.csv": "id,n\n1,1.25\n2,2.5\n"}
    with pytest.raises(FileError, match=r"de\.csv has numbers that can be read in two ways"):
        read(as_zip(members), "a.zip")


def test_small_figures_that_add_up_by_chance_are_loaded_with_a_warning():
    result = read(as_zip({f"{n}.csv": f"id,qty\n{n},{n}0\n" for n in (1, 2, 3)}), "a.zip")

    assert len(result.bronze) == 3
    assert "3.csv was loaded, but its figures add up" in result.warnings


def test_a_copy_is_told_of_and_left_out_where_repeats_would_count():
    book = as_xlsx(JANUARY, February=FEBRUARY, All=[*JANUARY, *FEBRUARY[1:]])

    assert "All was loaded, but the other parts have all its rows" in read(book).warnings
    assert outcomes(read(book, repeats="keep")) == {"Sheet": None, "February": None, "All": "copy"}


def test_a_rule_with_a_rows_id_holds_for_its_part_alone():
    book = as_xlsx(JANUARY, February=FEBRUARY)

    assert [*read(book, skip_rows=[2_000_000_002]).not_data] == [2_000_000_002]
    assert [*read(book, skip_rows=[2]).not_data] == [1_000_000_002, 2_000_000_002]


def test_a_member_that_was_cut_off_fails_the_file_and_is_named():
    cut = gzip.compress(b"id\n2\n" * 100)[:-12]
    with pytest.raises(FileError, match=r"^b\.csv\.gz: The file was cut off"):
        read(as_zip({"a.csv": "id\n1\n", "b.csv.gz": cut}), "a.zip")


def test_a_sheet_reads_the_same_once_it_is_split_from_its_workbook(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(as_xlsx(STOCK, Prices=[HEADER, ["north", 1.234]]))
    with open_container(path, path.name) as container:
        container.write_bundle(bundle := io.BytesIO(), container.entries[1:], names_parts=True)
    whole, split = read(path.read_bytes(), sheet="Prices"), read(bundle.getvalue())

    assert (split.records, split.profile.columns) == (whole.records, whole.profile.columns)
    assert split.silver == [["north", 1.234]]


BOMBS = {
    "many members": lambda: {f"{n}.csv": "id\n1\n" for n in range(1001)},
    "members that are packed again": lambda: {
        f"{n}.csv.gz": gzip.compress(b"id\n" + b"1\n" * 400_000) for n in range(30)
    },
}


@pytest.mark.parametrize("members", BOMBS.values(), ids=list(BOMBS))
def test_a_bomb_is_refused_before_any_row_is_read(set_limits, members):
    set_limits(UPLOAD_MAX_MB=1, max_unpacked_ratio=2)
    packed, began = as_zip(members()), time.process_time()
    with pytest.raises(FileError) as refusal:
        read(packed, "a.zip")

    assert refusal.value.code == "over_limit"
    assert time.process_time() - began < 5
