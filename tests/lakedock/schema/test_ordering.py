from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from lakedock.errors import FileError
from lakedock.readers import ReadingSettings
from lakedock.schema import FolderFile
from lakedock.schema.name_dates import dates_in_name
from lakedock.schema.ordering import check_date, check_not_older, in_order
from lakedock.types import FileProfile
from tests.support.folder_files import contract

NAMES = {
    "roster_2025-03-01.csv": ["2025-03-01"],
    "roster 2025.3.1 v2.xlsx": ["2025-03-01"],
    "CLAIMS_20250301.txt": ["2025-03-01"],
    "claims20250301235959.csv.gz": ["2025-03-01"],
    "claims_20250301T0800.csv": ["2025-03-01"],
    "roster_2025-03.csv": ["2025-03-01"],
    "roster_202503.csv": ["2025-03-01"],
    "roster_03-2025.csv": ["2025-03-01"],
    "Roster March 2025.xlsx": ["2025-03-01"],
    "Liste_März_2025.csv": ["2025-03-01"],
    "roster_15Mar2025.csv": ["2025-03-15"],
    "Roster March 15, 2025.csv": ["2025-03-15"],
    "roster_2025_Feb.csv": ["2025-02-01"],
    "roster_2025-W10.csv": ["2025-03-03"],
    "sales Q2 2025.csv": ["2025-04-01"],
    "roster_25.03.2025.csv": ["2025-03-25"],
    "roster_03252025.csv": ["2025-03-25"],
    "roster_01-02-2025.csv": ["2025-01-02", "2025-02-01"],
    "2025-03-01 corrected 2025-03-09.csv": ["2025-03-01"],
    "roster_03-15-2025_10-30.csv": ["2025-03-15"],
    "roster_03-15-2025 09.30.00.csv": ["2025-03-15"],
    "1 March 2025 10.15.csv": ["2025-03-01"],
    "claims_March_2025_10.csv": ["2025-03-01"],
    "group2001_03-15-2025.csv": ["2025-03-15"],
    "roster_v2_March_2025.csv": ["2025-03-01"],
    "Roster March 2025 exported 2025-04-02.csv": ["2025-03-01"],
    "march.csv": [],
    "report_2025.csv": [],
    "market_2025.csv": [],
    "order_1202503011.csv": [],
    "export-20250301-aaaa-4bbb-8ccc-0123456789ab.csv": [],
}


@pytest.mark.parametrize(("name", "dates"), NAMES.items())
def test_the_dates_that_a_name_bears(name, dates):
    assert sorted(map(str, dates_in_name(name))) == dates


def files(*given):
    """Each is a name, or a name and its business date."""
    pairs = (each if isinstance(each, tuple) else (each, None) for each in given)
    now, profile = datetime(2026, 1, 1, tzinfo=UTC), FileProfile(columns=())
    return [
        FolderFile(name, seq, name, profile, "ann", now, now, day and date.fromisoformat(day))
        for seq, (name, day) in enumerate(pairs, 1)
    ]


ORDERS = {
    "the order that other names show": (
        ["a_11-03-2025", "c_15-05-2025", ("b", "2025-04-01")],
        {},
        ["a_11-03-2025", "b", "c_15-05-2025"],
    ),
    "no dates": (["b_2025-03", "a_2025-02"], {}, ["b_2025-03", "a_2025-02"]),
    "from names": (["b_2025-03", "a_2025-02"], {"as_of": "name"}, ["a_2025-02", "b_2025-03"]),
    "one day": ([("b", "2025-03-01"), ("a", "2025-03-01")], {}, ["b", "a"]),
    "no date after a future one": ([("a", "2030-01-01"), "b"], {}, ["a", "b"]),
    "a late file and an undated one": (["b", ("a", "2025-02-01")], {}, ["a", "b"]),
    "a date after an earlier name": (["a_2025-01", ("b", "2025-02-01")], {}, ["a_2025-01", "b"]),
}


@pytest.mark.parametrize(("given", "settings", "expected"), ORDERS.values(), ids=list(ORDERS))
def test_the_order_of_files(given, settings, expected):
    ordered = in_order(files(*given), ReadingSettings(**settings), None)
    assert [file.name for file in ordered] == expected


@pytest.mark.parametrize(
    ("names", "strategy", "is_held"),
    [
        (["2025-03", "2025-02"], "overwrite", True),
        (["2025-03", "extra", "2025-02"], "merge", True),
        (["2025-03", "2025-02"], "append", False),
        (["2025-03", "2025-03"], "overwrite", False),
        (["2025-03", "latest"], "overwrite", False),
        (["01-03-2025", "01-02-2025"], "overwrite", True),
        (["02-03-2025", "03-02-2025"], "overwrite", False),
    ],
)
def test_which_file_is_held_as_older(names, strategy, is_held):
    terms = contract("id int", primary_key=["id"], materialization={"strategy": strategy})
    ordered = files(*names)
    ordered[-1] = replace(ordered[-1], id="new")
    with pytest.raises(FileError, match="would undo") if is_held else nullcontext():
        check_not_older("new", ordered, ReadingSettings(), terms)


def test_a_date_that_can_be_read_in_two_ways_is_asked_about():
    (file,) = files("roster_01-02-2025.csv")
    with pytest.raises(FileError, match="2 January 2025 or 1 February 2025"):
        check_date(file, ReadingSettings(as_of="name"))
    (dated,) = in_order([file], ReadingSettings(as_of="name", date_order="dmy"), None)
    assert dated.as_of == date(2025, 2, 1)
