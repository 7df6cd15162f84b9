import pytest

from lakedock.errors import FileError
from tests.support.reading import read

HEADER = "id,name,qty,note"
PLAIN = [f"{n},Part {n},{n * 3},fine" for n in range(1, 9)]
QUOTED = [f'{n},"Part, {n}",{n * 3},"fine"' for n in range(1, 9)]
DAMAGE = {
    "surplus cell": "9,Bolt, Nut,5,fine",
    "short": "9,Bolt,5",
    "slid right": "9,,Bolt,5,",
    "quote never closes": '9,"Bolt,5,fine',
    "quote opens the row": '"9,Bolt,5,fine',
    "lone quote ends the row": '9,Bolt,5,"',
    "text after a closing quote": '9,"Bolt" M8,5,fine',
    "quotes not doubled": '9,"The "Max" clamp",5,fine',
    "surplus cell beside a line break": '9,"Bolt\nM8",5,fine,extra',
    "bad quote after a line break": '9,"Bolt\nM8" x,5,fine',
}


@pytest.mark.parametrize("at", [0, 4, 8], ids=["first", "middle", "last"])
@pytest.mark.parametrize("rows", [PLAIN, QUOTED], ids=["plain", "quoted"])
@pytest.mark.parametrize("record", DAMAGE.values(), ids=list(DAMAGE))
def test_damaged_record_costs_only_itself(record, rows, at):
    result = read("\n".join([HEADER, *rows[:at], record, *rows[at:], ""]))
    assert result.damaged == {at + 2: record}
    assert result.silver == read("\n".join([HEADER, *rows])).silver
    assert result.row_ids == [row for row in range(2, 11) if row != at + 2]
    assert f"row {at + 2}" in result.warnings
    assert "Bolt" not in result.warnings
    assert result.profile.failure is None


def test_surplus_cells_in_a_tiny_table_do_not_make_its_header_a_title():
    result = read("id,name\n1,Ada,x,y\n2,Bo\n")
    assert (result.bronze, list(result.damaged)) == ([["2", "Bo"]], [2])


def test_two_stray_quotes_that_close_each_other_are_warned_of():
    result = read(f'{HEADER}\n1,"Bolt,5,a\n2,Nut,6,b\n3,Pipe 5",7,c\n')
    assert "row 2 runs over several lines" in result.warnings


def test_separator_missing_before_a_quoted_cell_is_warned_of():
    assert "row 10" in read("\n".join([HEADER, *PLAIN, '9,Bolt,5"fine, thanks"'])).warnings


def test_short_rows_are_padded_if_that_is_the_habit_and_they_fit():
    result = read(f"{HEADER}\n1,Ada,5,x\n2,Bo,6\n3,Cy\n4,Di,7\n5,8\n6,Ed,9,y\n")
    assert result.bronze[1:3] == [["2", "Bo", "6", ""], ["3", "Cy", "", ""]]
    assert result.damaged == {6: "5,8"}
    assert "rows 3, 4 and 5 were taken as empty" in result.warnings


def test_short_rows_are_no_habit_where_empty_cells_are_spelt_out():
    result = read(f"{HEADER}\n1,Ada,5,\n2,Bo,6\n3,Cy,7,\n4,Di,7\n5,Ed,9,y\n")
    assert list(result.damaged) == [3, 5]


@pytest.mark.parametrize("text", ["a|b\n1|x|\n2||\n", "a|b|\n1|x\n2|\n", "a|b|\n1|x|\n2||\n"])
def test_separator_at_the_end_of_lines_adds_no_column(text):
    result = read(text)
    assert [result.names, *result.bronze] == [["a", "b"], ["1", "x"], ["2", ""]]


@pytest.mark.parametrize("header", ['id,"name,qty,note', "id,,name,qty,note"])
def test_stray_mark_in_the_header_shifts_no_name(header):
    result = read("\n".join([header, *PLAIN, ""]))
    assert (result.names, len(result.bronze)) == (HEADER.split(","), 8)
    assert "header" in result.warnings


def test_file_fails_when_most_records_are_damaged_and_keeps_them():
    assert read("a,b\n1,2\n3,4,5\n").profile.failure is None
    result = read("a,b\n1,2\n3,4,5\n6,7,8\n")
    assert "Most records are damaged (2 of 3)" in result.profile.failure
    assert list(result.damaged) == [3, 4]


@pytest.mark.parametrize("end", ['9,"Bo', '9,Bolt,5,"fi', '9,Bolt,5,"one\n', '9,"one\ntwo\nthr'])
def test_file_that_ends_inside_a_quoted_cell_fails(end):
    with pytest.raises(FileError, match=r"cut off.*row 10"):
        read("\n".join([HEADER, *QUOTED, end]))


def test_stray_quote_costs_one_row_even_with_more_than_a_record_limit_after_it(set_limits):
    set_limits(max_record_mb=0.01)
    result = read("\n".join([HEADER, '9,"Bolt,5,fine', *PLAIN * 1000]))
    assert (list(result.damaged), len(result.bronze)) == ([2], 8000)
