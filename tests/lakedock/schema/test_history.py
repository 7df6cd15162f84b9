"""How the files that a folder holds decide the reading of the next."""

import pyarrow as pa
import pytest

from lakedock.errors import FileError
from lakedock.schema import admit, plan_schema
from lakedock.types import BIGINT, Precedent, Profiler, TypeSettings
from tests.support.folder_files import contract, folder_file, folder_files, table


def last_of(*columns, **settings):
    """The folder's type for the column, and the last file's profile."""
    files = folder_files(*(table(value=each) for each in columns), **settings)
    return plan_schema(files, None, TypeSettings(**settings)).columns[1].type, files[-1].profile


# The folder's values, the new file's, the folder's type then, and the new file's stray rows.
HELD = {
    "a word": (["1"], ["2", "four", "3"], "bigint", (3,)),
    "a word beside a fraction": (["1"], ["2.5", "x"], "double", (3,)),
    "a word among money": (["$1.50"], ["$2.50", "tbc", "($1,000.00)"], "double", (3,)),
    "another currency": (["$1.50"], ["$2.50", "€1.00", "$3.00"], "double", (3,)),
    "a day that is not real": (["2024-01-01"], ["2024-01-02", "2023-02-30"], "date", (3,)),
    "a long id among doubles": (["1.5"], ["1", "9007199254740993"], "double", (3,)),
    "a fraction after a long id": (["9007199254740993"], ["1", "1.5"], "bigint", (3,)),
    "a shortened barcode": (["4006381333931"], ["4006381333932", "4.00638E+12"], "bigint", (3,)),
    "only negatives": (["1"], ["(5)", "(7)"], "bigint", ()),
    "dashes after accounts": (["($1.50)"], ["5.00", "-", "-"], "double", ()),
    "midnight": (["2024-01-01"], ["2024-01-02 00:00:00"], "date", ()),
    "eight digits": (["2024-01-01"], ["20240102"], "date", ()),
    "prices like items": (["1.25"], ["4.9", "4.10"], "double", ()),
    "a leading zero makes a code": (["1"], ["007", "four"], "string", ()),
    "text holds anything": (["x"], ["1", "y"], "string", ()),
    "a blank column holds nothing": ([""], ["1", "y"], "string", ()),
}


@pytest.mark.parametrize(("old", "new", "type", "rows"), HELD.values(), ids=list(HELD))
def test_a_folder_holds_its_types(old, new, type, rows):
    found, profile = last_of(old, new)
    assert (found, profile.columns[1].strays, profile.type_failures) == (type, len(rows), ())
    told = [notice.rows for notice in profile.notices if notice.code == "stray_values"]
    assert told == ([rows] if rows else [])


def test_strays_that_fill_the_first_batches_do_not_hide_the_values_after_them():
    profiler = Profiler([("a", "A")], TypeSettings(), precedents={"a": Precedent(BIGINT)})
    for values in (["unknown"] * 2000, ["5"] * 2000, ["1,000,000"] * 2000):
        profiler.add(pa.record_batch({"a": values}))
    profile = profiler.profile()
    assert (profile.columns[0].strays, profile.type_failures) == (2000, ())


@pytest.mark.parametrize(
    ("old", "new"), [(["1"], ["x", "y", "2"]), (["1"], ["2024-01-31"]), (["2024-01-31"], ["7"])]
)
def test_a_column_that_mostly_misfits_fails_the_file(old, new):
    [failure] = last_of(old, new)[1].type_failures
    assert (failure.code, failure.column) == ("other_types", "value")


@pytest.mark.parametrize("terms", [None, contract("value decimal(8,2)")])
def test_a_file_in_another_currency_is_refused(terms):
    first, second = folder_files(table(value=["$1.50"]), table(value=["€2.50"]), terms=terms)
    with pytest.raises(FileError, match=r"in €, but .* in \$") as raised:
        admit(second, [first], terms, entering=True)
    assert raised.value.code == "other_types"


OPEN = {
    "month first": ([["01/31/2024"]], "01/02/2024", "2024-01-02"),
    "day first": ([["31/01/2024"], ["2024-01-05"]], "01/02/2024", "2024-02-01"),
    "files that disagree": ([["01/31/2024"], ["31/01/2024"]], "01/02/2024", "date_order"),
    "dotted dates say nothing": ([["31.01.2024"]], "01/02/2024", "date_order"),
    "a decimal comma": ([["2,5"]], "1.200", "1200"),
    "commas that group": ([["2,000.5"]], "1,200", "1200"),
    "plain numbers say nothing of commas": ([["2.5"]], "1,200", "decimal"),
    "money with a dot": ([["2.5"]], "1.200 €", "decimal"),
    "two-digit years": ([["2024-01-31"]], "31.01.24", "first_year"),
}


@pytest.mark.parametrize(("earlier", "sent", "expected"), OPEN.values(), ids=list(OPEN))
def test_an_open_spelling_follows_earlier_files_that_agree(earlier, sent, expected):
    _, profile = last_of(*earlier, [sent])
    column = profile.columns[1]
    if profile.type_failures:
        assert [failure.code for failure in profile.type_failures] == [expected]
    else:
        assert str(column.type.parse(sent, column.spelling)) == expected
        assert "earlier files" in profile.notices[0].text


def test_a_file_that_is_read_again_keeps_its_reading_without_the_file_that_it_followed():
    text = table(day=["01/02/2024"] * 2, qty=["1", "four"])
    _, second = folder_files(table(day=["01/31/2024"], qty=["1"]), text)
    assert folder_file(text, 2, before=[second]).profile.columns == second.profile.columns


TYPOS = {
    "a comma for a point": (["$1,200.50"], ["$1,137"] * 9 + ["$12,50"], "decimal"),
    "a point for a comma": (["1.200,50"], ["1.137", "2.400", "12.50"], "decimal"),
    "a thirteenth month": (["01/31/2024"], ["01/02/2024"] * 99 + ["13/04/2024"], "date_order"),
}


@pytest.mark.parametrize(("old", "new", "asked"), TYPOS.values(), ids=list(TYPOS))
def test_one_typo_never_changes_how_the_other_values_are_read(old, new, asked):
    assert [failure.code for failure in last_of(old, new)[1].type_failures] == [asked]


def test_once_the_mark_is_given_the_typo_is_a_stray():
    column = last_of(["1"], ["1.200", "3.400", "12.50"], decimal=",")[1].columns[1]
    assert (column.strays, column.type.parse("1.200", column.spelling)) == (1, 1200)


def test_semicolons_neither_outrank_earlier_files_nor_change_a_file_that_is_read_again():
    text = "n;value\n1;1.250\n2;2\n"
    first = folder_file("n;value\n1;0.5\n")
    assert folder_file(text, 2, before=[first]).profile.type_failures[0].code == "decimal"
    loaded = folder_file(text, decimal=".")
    assert folder_file(text, before=[loaded]).profile.columns == loaded.profile.columns


@pytest.mark.parametrize(("old", "new"), [("5%", "5"), ("5", "5%")])
def test_percentages_and_whole_numbers_do_not_mix(old, new):
    first, second = folder_files(table(value=[old]), table(value=[new]))
    with pytest.raises(FileError, match="with no % sign"):
        admit(second, [first], None, entering=True)


def test_a_file_that_is_read_again_beside_a_code_narrows_once_that_has_gone():
    texts = [table(value=values) for values in (["5"], ["6", "four", "8"], ["007"])]
    files = folder_files(*texts)
    again = folder_file(texts[1], 2, before=files)
    assert again.profile.notices == ()
    assert plan_schema([files[0], again], None).columns[1].type == "bigint"


def test_new_settings_undo_a_type_that_only_the_file_itself_gave():
    text = table(value=["31/01/2024"])
    profile = folder_file(text, before=[folder_file(text)], iso_only=True).profile
    assert (profile.columns[1].type, profile.type_failures) == ("string", ())


def test_the_types_setting_works_beside_a_contract():
    terms, settings = contract("n int"), {"types": {"n": "string", "at": "timestamp"}}
    file = folder_file(table(at=["2024-01-31 10:00"]), terms=terms, **settings)
    assert admit(file, [], terms, TypeSettings(**settings), entering=True) == []
    columns = plan_schema([file], terms, TypeSettings(**settings)).columns
    assert [column.type for column in columns] == ["int", "timestamp"]


def test_no_file_is_said_to_be_read_as_dates_in_a_column_of_text():
    assert last_of(["soon"], ["31/01/2024"])[1].notices == ()


def test_the_types_setting_gives_any_type_and_rejects_its_strays():
    type, profile = last_of(["yes", "no", "maybe"], types={"value": "boolean"})
    assert (type, profile.notices[0].rows) == ("boolean", (4,))
    assert last_of(["3000000000"], types={"value": "int"})[0] == "bigint"
    assert last_of(["x"], types={"value": "date"})[1].type_failures[0].code == "other_types"


def test_a_file_with_no_header_takes_the_folders_names_by_position():
    first = folder_file("Item,Net Qty\na,1\n")
    second = folder_file("b,2\nc,3\n", 2, before=[first], header_row=0)
    assert [(c.name, c.header) for c in second.profile.columns] == [
        ("item", "Item"),
        ("net_qty", "Net Qty"),
    ]
    with pytest.raises(FileError, match="folder's 2 columns in their order, but it has 3"):
        folder_file("b,2,x\n", 2, before=[first], header_row=0)
    alone = folder_file("b,2\n", terms=contract("item string", "qty int"), header_row=0)
    assert list(alone.profile.by_key) == ["item", "qty"]
