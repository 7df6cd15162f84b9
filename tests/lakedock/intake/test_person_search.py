"""Which rows are the person's, and that a copy without them reads as its original did."""

import json
import uuid
from functools import partial

import pytest

from lakedock.crypto.identifiers import IdentifierHasher
from lakedock.intake.person_search import PersonSearch
from lakedock.readers import FileColumn, KnownColumns, ReadingSettings, open_table, write_copy
from lakedock.types import BIGINT, STRING
from registry_schema import Erasure, Vendor
from tests.support import saving

ANN = "ann@example.com"
ID = uuid.uuid4()


@pytest.fixture(autouse=True)
def salt(monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_SALT", "a salt for these tests")


@pytest.fixture
def search(tmp_path):
    def search(
        content, value=ANN, column="email", type=None, is_needed=False, name="sent", **reading
    ):
        path = tmp_path / "sent"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        hasher = IdentifierHasher("acme")
        hashes = {"text_hash": hasher.of_text(value), "number_hash": hasher.of_number(value)}
        erasure = Erasure(id=ID, vendor=Vendor(code="acme"), column=column, **hashes)
        key = column.replace("_", "")
        person = PersonSearch([erasure], {key: type} if type else {})
        opened = partial(open_table, path, name)
        return person.in_file(opened, ReadingSettings(**reading), needs=[key] * is_needed)

    return search


SAME_PERSON = {
    "as typed": (ANN, ANN, False, True),
    "capitals and padding": (ANN, " Ann@Example.COM\u00a0", False, True),
    "a longer address": (ANN, "joann@example.com", False, False),
    "a longer domain": (ANN, "ann@example.com.au", False, False),
    "a name's spaces and accents": ("Zo\u00eb Lee", "ZOE\u0308  LEE", False, True),
    "a code in one case": ("ab123", "AB123", False, True),
    "codes of mixed case": ("a0Bx7", "a0bX7", False, False),
    "a code kept from Excel": ("007", '="007"', False, True),
    "a code's zeros": ("007", "7", False, False),
    "a number's zeros": ("007", "7", True, True),
    "a grouped number": ("1234567", "1,234,567", True, True),
    "a number with a fraction of nothing": ("42", "42.00", True, True),
    "a fraction of three zeros": ("123", "123.000", True, True),
    "no thousands": ("123000", "123.000", True, False),
    "thousands": ("123000", "123,000", True, True),
    "another number": ("42", "420", True, False),
    "a negative number": ("42", "-42", True, False),
}


@pytest.mark.parametrize(
    ("value", "cell", "is_numeric", "is_found"), SAME_PERSON.values(), ids=list(SAME_PERSON)
)
def test_which_spellings_are_the_person(search, value, cell, is_numeric, is_found):
    content = saving.as_csv([["n", "who"], [1, "9"], [2, cell]])
    found = search(content, value, "who", type=BIGINT if is_numeric else STRING)
    assert found.row_numbers == ({3} if is_found else set())


def test_the_value_in_another_column_is_somebody_elses_row(search):
    assert search(f"email,referrer,n\nbob@example.com,{ANN},1\n{ANN},,2\n").row_numbers == {3}


def test_a_damaged_record_is_found_by_its_text(search):
    rows = "".join(f"{n},p{n}@example.com,5\n" for n in range(5, 10))
    content = f"id,email,qty\n{rows}7,Ann,{ANN},1,9\n1,bob@example.com,7,8,9\n"
    assert search(content).row_numbers == {7}
    assert search(content, "7", "id", type=BIGINT).row_numbers == {4, 7}


@pytest.mark.parametrize(
    ("header", "record", "is_found"),
    [
        ("amt;id;q", "10,42;777;5;6;7", False),
        ("amt;id;q", "3,5;42;1;1;1", True),
        ("name,id,q", '"Lee, Ann",42,4,5,6', True),
    ],
)
def test_a_damaged_record_is_split_as_its_file_is(search, header, record, is_found):
    rows = "".join(header[-2].join([str(n)] * 3) + "\n" for n in range(6))
    found = search(f"{header}\n{rows}{record}\n", "42", "id", type=BIGINT)
    assert found.row_numbers == ({8} if is_found else set())


def test_a_number_is_found_in_a_column_that_has_no_type_yet(search):
    assert search("n,id\n1,1234.0\n2,01234\n", "1234", "id").row_numbers == {2}


def test_a_ledgers_inputs_and_errors_are_searched(search):
    items = [
        {"status": "completed", "input": {"email": ANN}, "output": {"score": 1}},
        {"status": "completed", "input": {"email": "bob@example.com"}, "output": {"score": 2}},
        {"status": "failed", "input": {}, "error": f"No mailbox {ANN}."},
    ]
    lines = "".join(json.dumps({"node": "n", "item": n} | i) + "\n" for n, i in enumerate(items))
    assert search(lines, type=STRING, name="run.ledger.jsonl").row_numbers == {1, 3}


def test_only_a_file_that_cannot_load_is_taken_to_have_renamed_the_column(search):
    content = f"n,contact\n1,{ANN}\n2,bob@example.com\n"
    assert search(content, type=STRING, is_needed=True).row_numbers == {2}
    assert search(content, type=STRING).row_numbers == set()


@pytest.mark.parametrize(
    ("value", "cell"), [("Parker", "Parker Ltd"), ("123456", "123456"), ("Lee", "Lee")]
)
def test_what_may_be_somebody_else_is_reported_and_stays(search, value, cell):
    found = search(f"n,other\n1,{cell}\n", value, "who", type=STRING, is_needed=True)
    assert (found.row_numbers, list(found.problems)) == (set(), [ID])


def test_a_title_that_names_the_person_is_left_out(search):
    found = search(
        "Statement for Ann Lee of Oslo\n\nwho,n,paid\nBob,1,5\nCy,2,6\n", "ann lee", "who"
    )
    assert (found.row_numbers, found.counts) == (set(), {ID: 1})


def test_the_copy_of_a_file_with_no_header_takes_the_folders_columns(tmp_path):
    original, copy = tmp_path / "sent", tmp_path / "copy"
    original.write_text(f"1,{ANN}\n2,bob@example.com\n")
    known = KnownColumns([FileColumn("id", "Id"), FileColumn("email", "Email")])
    opened = partial(open_table, name="sent", settings=ReadingSettings(header_row=0), known=known)
    with opened(original) as table:
        list(table.batches())
    with opened(original) as again, copy.open("wb") as out:
        write_copy(out, again, table.report(), {1})
    with opened(copy) as table:
        assert [batch["email"].to_pylist() for batch in table.batches()] == [["bob@example.com"]]


def test_a_workbooks_other_sheets_are_searched(search):
    table = [["n", "email"], [1, "bob@example.com"], [2, "cat@example.com"]]
    found = search(saving.as_xlsx(table, notes=[["who", "why"], [f"Call {ANN}.", "late"]]))
    assert (found.row_numbers, found.counts) == (set(), {ID: 1})


@pytest.mark.parametrize("content", [b"%PDF-1.4\n\0", f'n,email\n1,{ANN}\n2,"cut'])
def test_what_cannot_be_read_is_a_problem(search, content):
    assert list(search(content).problems) == [ID]


TABLE = [
    ["Order No", "E-mail", "Note", "Paid"],
    [1, "bob@example.com", 'two\nlines, "quoted" \u2603', 1.5],
    [2, ANN, "", 20],
    [3, "cat@example.com", " padded ", 1200],
]


@pytest.mark.parametrize("save", ["csv", "xlsx", "xls", "ods", "json", "jsonl"])
def test_a_copy_reads_as_its_original_less_the_person(search, tmp_path, save):
    def read(path, **settings):
        with open_table(path, "sent", ReadingSettings(**settings)) as table:
            rows = [row for batch in table.batches() for row in batch.to_pylist()]
            summary = table.report()
            return table.columns, rows, (summary.format, summary.stored_values)

    found = search(getattr(saving, f"as_{save}")(TABLE))
    original, copy = tmp_path / "sent", tmp_path / "copy"
    with open_table(original, "sent", ReadingSettings()) as table, copy.open("wb") as out:
        write_copy(out, table, found.summary, found.row_numbers)

    columns, rows, facts = read(original)
    assert read(copy, delimiter="|", header_row=7) == (columns, [rows[0], rows[2]], facts)
    assert b"ann@" not in copy.read_bytes()
