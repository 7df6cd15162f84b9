import pytest

from lakedock.errors import FileError
from lakedock.schema import admit
from tests.support.folder_files import folder_file, numbered_file
from tests.support.reading import read

ROWS = "ref|qty|amount\nA-1|4|12.50\nA-2|9|7.25\nA-3|2|130.75\n"
COUNT, SUM = (None, "3", "3", "exact"), ("amount", "150.50", "150.50", "exact")
WHOLE = {
    "TRL|3|150.50": [COUNT, SUM],
    "TRL|000000015050|0000003|20240118": [COUNT, SUM],
    "TRAILER|15|150.50": [("qty", "15", "15", "exact"), SUM],
    "TRL|5|150.50": [(None, "5", "3", "with_other_lines"), SUM],
    "TRL|4|150.50": [(None, "4", "3", "with_other_lines"), SUM],
    "EOF": [],
    "EOF|18012024": [],
    "TRL|20240118|143005": [],
    "EOF|BATCH|17": [],
    "(3 rows)": [COUNT],
    "Total records:|3|": [COUNT],
    "Total (3 records)||150.50": [COUNT, SUM],
    "Total||150.51": [("amount", "150.51", "150.50", "rounded")],
    "Total|3|150.50": [SUM],
}


def admitted(result):
    admit(numbered_file(result.profile, 1), [], None, entering=True)
    return result


def controls(result):
    return [(c.column, c.stated, c.read, c.agreement) for c in result.profile.controls]


@pytest.mark.parametrize(("trailer", "expected"), WHOLE.items())
def test_whole_file_gets_its_receipt_and_no_warning(trailer, expected):
    result = admitted(read(ROWS + trailer))
    assert (controls(result), list(result.not_data)) == (expected, [5])
    assert [notice.code for notice in result.profile.notices] == ["not_data"]


@pytest.mark.parametrize(
    ("trailer", "stated"),
    [
        ("TRL|20|200.00", 20),
        ("TRL|4|160.50", 4),
        ("TRL|5|160.50", 5),
        ("TRL|4", 4),
        ("(5 rows)", 5),
        ("TRAILER|2|", 2),
        ("(1,200 rows)", "1,200"),
        ("\nRecord count: 9\nSource: ledger", 9),
    ],
)
def test_other_count_in_a_trailer_fails_the_file(trailer, stated):
    with pytest.raises(FileError, match=f"has {stated} rows, but 3 came") as caught:
        admitted(read(ROWS + trailer))
    assert caught.value.code == "control_total"


def test_short_trailer_among_typed_records_fails_a_file_that_lacks_a_row():
    with pytest.raises(FileError, match="has 4 rows, but 3 came"):
        admitted(read("type,ref,amt\nD,1001,10.50\nD,1002,20.25\nD,1003,5.00\nT,4,45.75"))


def test_count_of_all_lines_with_no_sum_is_warned_of():
    assert "takes in the header" in admitted(read(ROWS + "TRL|5")).warnings


def test_trailer_that_the_settings_skip_is_not_compared():
    assert controls(admitted(read(ROWS + "TRL|20|200.00", skip_rows=[5]))) == []


def test_damaged_row_counts_as_one_that_came():
    assert controls(admitted(read(ROWS + "A-4|1|2|3\nTRL|4"))) == [(None, "4", "4", "exact")]


@pytest.mark.parametrize("line", ["TRL|3|160.50", "Total|15|160.50", "Total||160.50"])
def test_other_sum_is_a_notice_that_quotes_no_figure(line):
    result = admitted(read(ROWS + line))
    assert ("amount", "160.50", "150.50", "differs") in controls(result)
    [notice] = (each for each in result.profile.notices if each.code == "control_total")
    assert (notice.rows, "160" in notice.text) == ((5,), False)


def test_year_in_a_totals_row_is_no_wrong_sum():
    result = read("year,sex,n\n2023,Total,115\n2023,Men,54\n2023,Women,61\n")
    assert controls(result) == [("n", "115", "115", "exact")]


def test_total_at_the_top_is_compared_with_all_below_it():
    rows = "".join(f"A-{n},Leeds,2.50\n" for n in range(3000))
    assert controls(read(f"ref,shop,amount\nTotal,,7500.00\n{rows}")) == [
        ("amount", "7500.00", "7500.00", "exact")
    ]


def test_loaded_file_is_warned_of_its_count_but_not_failed_when_read_again():
    text = ROWS + "TRL|20|200.00"
    again = folder_file(text, before=[folder_file(text)])
    admit(again, [], None, entering=True)
    assert "control_total" in [notice.code for notice in again.profile.notices]
