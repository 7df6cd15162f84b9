"""Values that look like numbers or dates, but need evidence before they are read as such."""

import pyarrow as pa
import pytest

from lakedock.errors import FileError
from lakedock.schema import admit
from lakedock.types import Profiler, TypeSettings
from tests.support.folder_files import contract, folder_file, table
from tests.support.reading import read
from tests.support.saving import as_csv

TEXT = object()


def column(values, header="value", beside=(), delimiter=",", **settings):
    """The column's silver values, or TEXT, and the codes of the notices about it."""
    other = [*beside, *[""] * len(values)]
    rows = [("n", header, "other"), *zip(range(len(values)), values, other, strict=False)]
    result = read(as_csv(rows, delimiter=delimiter), header_row=1, **settings)
    silver = TEXT if result.types[1] == "string" else [row[1] for row in result.silver]
    codes = [notice.code for notice in result.profile.notices if notice.column == header]
    return silver, codes


# Values, the file's other column, its delimiter, and what they are read as.
DOTS = {
    "three decimals": (["1.234", "5.600"], [], ",", [1.234, 5.6]),
    "a value below one": (["0.125", "1.200", "850"], [], ",", [0.125, 1.2, 850]),
    "whole numbers beside them": (["850", "1.200"], [], ",", TEXT),
    "and dotted dates": (["850", "1.200"], ["15.01.2024"], "\t", [850, 1200]),
    "and semicolons": (["850", "1.200"], [], ";", [850, 1200]),
    "no final zero": (["850", "1.234"], ["15.01.2024"], ",", TEXT),
    "dotted dates alone": (["1.200", "2.500"], ["15.01.2024"], ",", TEXT),
    "a decimal point elsewhere": (["850", "1.200"], ["2.5"], ";", [850, 1.2]),
    "a decimal comma elsewhere": (["1.200"], ["2,5"], ",", [1200]),
    "two groups": (["1.200", "1.000.000"], [], ",", [1200, 1000000]),
    "dollars have a decimal point": (["$1,200", "$850"], [], ",", [1200, 850]),
    "dollars beside a decimal comma": (["$1,234", "$850"], ["1,2"], ",", [1234, 850]),
    "euros with a dot": (["1.200 €", "2.500 €"], ["2.5"], ",", TEXT),
    "one typo among thousands": (["$1,137", "$2,174", "$12,50"], [], ",", TEXT),
    "decimals without final zeros": (["1.234", "5.678", "2.5"], [], ",", [1.234, 5.678, 2.5]),
    "euros may not": (["€1,200", "€850"], [], ",", TEXT),
}


@pytest.mark.parametrize(("values", "beside", "delimiter", "read"), DOTS.values(), ids=list(DOTS))
def test_a_mark_before_three_digits_is_settled_by_evidence_or_asked(
    values, beside, delimiter, read
):
    silver, codes = column(values, beside=beside, delimiter=delimiter)
    assert silver == read
    assert ("decimal" in codes) is (read is TEXT)


CODES = {
    "items that count past nine": (["4.8", "4.9", "4.10"], "value", "codes"),
    "the first and the tenth": (["4.10", "2.3", "4.1", "4.11"], "value", "codes"),
    "only those two": (["4.1", "4.10"], "task", "codes"),
    "months of a year": (["2024.9", "2024.10"], "value", "codes"),
    "named as versions": (["3.10", "3.11"], "python_version", "codes"),
    "versions of a language": (["PHP 7.4", "PHP 8.1"], "value", None),
    "a provisional year": (["2018", "(2019)"], "value", None),
    "shortened barcodes": (["4.00638E+12", "96385074"], "value", "lost_digits"),
    "the same with a comma": (["4,00638E+12"], "value", "lost_digits"),
    "two currencies": (["$5.00", "€6.00", "$7.00"], "value", "currencies"),
    "two-digit years": (["23.01.24", "05.02.24"], "value", "first_year"),
    "phone numbers": (["+4930123456", "+4420123456"], "value", None),
    "phone numbers in groups": (["+44 123 456 789", "+49 301 234 567"], "value", None),
    "footnotes": (["(1)", "(2)"], "value", None),
    "a word that is a currency's code": (["TOP 10", "TOP 40"], "value", None),
    "ranges": (["10-12", "5-"], "value", None),
    "some percentages": (["5%", "0.2"], "value", None),
    "a dash with no sign of accounts": (["5.25", "-"], "value", None),
    "wrapped to keep it text": (['="120077"', '="4410"'], "value", None),
}


@pytest.mark.parametrize(("values", "header", "code"), CODES.values(), ids=list(CODES))
def test_what_only_looks_like_numbers_stays_text(values, header, code):
    assert column(values, header) == (TEXT, [code] if code else [])


NUMBERS = {
    "prices typed by hand": (["1.5", "1.50", "2.25"], [1.5, 1.5, 2.25]),
    "prices with cents": (["4.9", "4.10", "4.05"], [4.9, 4.1, 4.05]),
    "science": (["1.5E+12", "2.3E-04"], [1.5e12, 2.3e-4]),
    "changes": (["+5", "-3", "0"], [5, -3, 0]),
    "whole amounts": (["5", "(3)"], [5, -3]),
}


@pytest.mark.parametrize(("values", "read"), NUMBERS.values(), ids=list(NUMBERS))
def test_numbers_near_those_are_still_numbers(values, read):
    assert column(values, "item_price")[0] == read


@pytest.mark.parametrize(
    "values", [["$5.00"], ["(5.00)", "1"], ["5%"], ["1'000"], ["１２"], ["Jan 5, 2024"], ['="007"']]
)
def test_iso_only_leaves_every_other_spelling_as_it_is(values):
    result = read(table(value=values), iso_only=True, first_year=1950)
    assert [row[1] for row in result.silver] == values
    assert not result.warnings


def test_a_formula_that_wraps_a_code_gives_the_code():
    assert read('code,n\n="007",1\n="",2\nx,3\n').silver == [["007", 1], [None, 2], ["x", 3]]


def test_first_year_starts_the_century():
    days = ["31.12.49", "01.01.50", "02.01.2050"]
    assert column(days, first_year=1950)[0] == ["2049-12-31", "1950-01-01", "2050-01-02"]
    assert column(["05-Jan-24"], first_year=2000)[0] == ["2024-01-05"]
    # It could as well be 23 January 2024.
    assert column(["24-01-23"], first_year=1950)[0] is TEXT
    assert column(["24-01-23"], first_year=1950, date_order="dmy")[0] == ["2023-01-24"]


def test_a_sign_that_first_comes_in_a_late_batch_still_counts():
    profiler = Profiler([("a", "A")], TypeSettings())
    for values in (["1.5"] * 2000, ["($2,000.25)"]):
        profiler.add(pa.record_batch({"a": values}))
    [found] = profiler.profile().columns
    assert found.type.parse("($2,000.25)", found.spelling) == -2000.25


LOOKALIKES = {
    "timestamps": (["2024-03-30T23:15:00+01:00", "2024-04-01"], "timestamp"),
    "times after other days": (["31/01/2024 10:00"], "timestamp"),
    "yes and no": (["Y", "N"], "boolean"),
    "true": (["TRUE", "true"], "boolean"),
    "days in eight digits": (["20240131", "19991231"], "date"),
    "one letter": (["F", "F"], None),
    "ones and zeros": (["1", "0"], None),
    "ids of eight digits": (["20240131", "20240132"], None),
    "ids that are days long ago": (["10010101"], None),
}


@pytest.mark.parametrize(("values", "type"), LOOKALIKES.values(), ids=list(LOOKALIKES))
def test_a_type_that_inference_never_gives_is_offered(values, type):
    profile = read(table(value=values)).profile
    assert profile.columns[1].looks_like == type
    assert [notice.code for notice in profile.notices] == ["suggested_type"] * bool(type)
    assert not read(table(value=values), types={"Value": "string"}).profile.notices


@pytest.mark.parametrize("terms", [None, contract("value date")], ids=["inferred", "declared"])
def test_a_file_that_contradicts_the_date_order_fails(terms):
    file = folder_file(table(value=["01/02/2024", "31/01/2024"]), terms=terms, date_order="mdy")
    with pytest.raises(FileError, match="DD/MM/YYYY") as raised:
        admit(file, [], terms, entering=True)
    assert raised.value.code == "date_order"


def test_many_columns_that_are_read_alike_get_one_notice():
    [notice] = read(table(**dict.fromkeys("abc", ("$1.50",)))).profile.notices
    assert notice.text == "Columns a, b, c were read as amounts in $, written like 1234.5."
