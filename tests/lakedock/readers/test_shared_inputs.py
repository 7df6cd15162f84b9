"""Files from outside the project, with their published answers. Run with -s for the figures."""

import json
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from lakedock.errors import FileError
from lakedock.schema import admit
from lakedock.types import type_named
from tests.support.folder_files import numbered_file
from tests.support.reading import read_path, typed

INPUTS = Path(__file__).parents[4] / "shared" / "inputs"
pytestmark = pytest.mark.skipif(not INPUTS.is_dir(), reason="../shared/inputs is absent")


def cases(folder):
    for answer in sorted((INPUTS / folder).glob("*.*.json")):
        stem = answer.name.split(".")[0]
        [path] = (each for each in answer.parent.glob(f"{stem}.*") if each != answer)
        yield path, json.loads(answer.read_text())


def each_case(folder):
    found = list(cases(folder))
    return pytest.mark.parametrize(("path", "answer"), found, ids=[path.stem for path, _ in found])


def distinct(rows):
    return [list(row) for row in dict.fromkeys(map(tuple, rows))]


@each_case("reported")
def test_reported_fault_is_absent(path, answer):
    result = read_path(path)
    assert (answer["outcome"], result.profile.failure) == ("processed", None)
    assert (result.names, result.types) == (answer["columns"], answer["silver_types"])
    assert result.bronze == answer.get("bronze", result.bronze)
    assert distinct(result.silver) == answer["silver"]
    assert list(result.damaged) == answer.get("rejected_rows", [])


@each_case("back_office")
def test_back_office_export_gives_its_result(path, answer):
    settings = answer.get("reading", {})
    if answer["outcome"] == "failed":
        with pytest.raises(FileError) as caught:
            admit(numbered_file(read_path(path).profile, 1), [], None, entering=True)
        assert all(word in caught.value.message for word in answer["message_mentions"])
        return
    result = read_path(path, **settings)
    assert (result.names, result.profile.failure) == (answer.get("columns", result.names), None)
    columns = [as_given(result.profile, key, settings) for key in result.profile.by_key]
    assert [column.type or "string" for column in columns] == answer["silver_types"]
    silver = [
        [typed(*each, {""}) for each in zip(row, columns, strict=True)] for row in result.bronze
    ]
    silver = silver if settings.get("repeats") == "keep" else distinct(silver)
    assert json.loads(json.dumps(silver, default=datetime.isoformat)) == answer["silver"]
    assert not result.damaged


def as_given(profile, key, settings):
    """The column's profile, with the type and spelling that the settings give it, if they do."""
    column = profile.by_key[key]
    if name := settings.get("types", {}).get(column.name):
        given = {"type": type_named(name), "spelling": profile.declared[key].spelling}
        return column.model_copy(update=given)
    return column


@each_case("real")
def test_real_file_gives_its_facts(path, answer):
    result = read_path(path)
    assert [
        {"header": column.header, "type": column.type, "blanks": column.blanks}
        for column in result.profile.columns
    ] == answer["columns"]
    assert len(result.bronze) == answer["row_count"]
    assert len(distinct(result.silver)) == answer["distinct_row_count_after_trimming"]


def outcome_of(path, answer):
    try:
        result = read_path(path)
    except FileError as error:
        if error.code != "header_row" or answer["header"] is not None:
            return "refused as empty" if path.stat().st_size == 0 else "WRONG: refused"
        exact = read_path(path, header_row=0).bronze == answer["rows"]
        return "exact with header_row" if exact else "WRONG with header_row"
    if result.bronze == answer["rows"] and not result.profile.failure:
        if result.headers == answer["header"]:
            return "exact"
        if not answer["certain"] and "header" in result.warnings:
            return "rows exact, header warned of"
    if answer["certain"] or result.profile.failure:
        return "WRONG"
    read = dict(zip(result.row_ids, result.bronze, strict=True))
    wrong = [row for row, cells in enumerate(answer["rows"], 2) if read.get(row) != cells]
    if len(wrong) == 1 and f"row {wrong[0]}" in result.warnings:
        return f"one row {'rejected' if wrong[0] in result.damaged else 'warned of'}, others exact"
    width = len(result.headers)
    if width < len(answer["header"]) and "header" in result.warnings:
        cells_kept = result.bronze == [row[:width] for row in answer["rows"]]
        return "header lacks a name, warned of" if cells_kept else "WRONG"
    return "WRONG"


def test_public_cases_are_exact_or_say_what_is_not():
    outcomes = {
        path.name: ("certain" if answer["certain"] else "uncertain", outcome_of(path, answer))
        for path, answer in cases("public")
    }
    for (group, outcome), count in sorted(Counter(outcomes.values()).items()):
        print(f"{count:3} {group}: {outcome}")
    assert outcomes
    assert {name: each for name, each in outcomes.items() if "WRONG" in each[1]} == {}
