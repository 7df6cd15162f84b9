"""Arrow and Python against the table of cases. test_declared_types.py runs it in Spark."""

from datetime import datetime

import pyarrow as pa
import pytest

from lakedock.types import DATE, DOUBLE, STRING, Profiler, TypeSettings, type_named
from tests.support.folder_files import contract, folder_file, table
from tests.support.type_cases import CASES


def profile_of(values, declared=None):
    profiler = Profiler([("a", "A")], TypeSettings(), {"a": declared} if declared else {})
    profiler.add(pa.record_batch({"a": values}))
    return profiler.profile()


def reading_of(name):
    """The case's type, its values, and the spelling that the profiler takes them to have."""
    declared, fitting, misfits = CASES[name]
    type, values = type_named(declared), [*fitting, *misfits]
    found = profile_of(values, type).declared.get("a")
    return type, values, found.spelling if found else type.spellings(TypeSettings())[0]


@pytest.mark.parametrize("name", CASES)
def test_arrow_finds_the_values_that_fit(name):
    type, values, spelling = reading_of(name)
    values = pa.array(values)
    assert values.filter(type.match(values, spelling).fits).to_pylist() == list(CASES[name][1])


@pytest.mark.parametrize("name", CASES)
def test_python_reads_the_values_that_fit(name):
    type, values, spelling = reading_of(name)
    expected = {
        sent: value.replace(tzinfo=None) if isinstance(value, datetime) else value
        for sent, value in CASES[name][1].items()
    }
    assert [type.parse(sent, spelling) for sent in values] == list(map(expected.get, values))


@pytest.mark.parametrize("name", CASES)
def test_an_inferred_type_gives_the_values_that_the_declared_one_does(name):
    fitting = CASES[name][1]
    [column] = profile_of(list(fitting)).columns
    read = [column.type.parse(sent, column.spelling) for sent in fitting]
    if column.type == STRING or name == "compact":
        assert list(map(str, read)) == list(fitting)
    else:
        assert read == [float(v) if column.type == DOUBLE else v for v in fitting.values()]


def test_every_spelling_has_a_case():
    chosen = {reading_of(name)[2] for name in CASES}
    assert {*DOUBLE.spellings(TypeSettings()), *DATE.spellings(TypeSettings())} - chosen == set()


@pytest.mark.parametrize(
    "name", ["small", "large", "real", "exact", "money", "share", "flag", "instant", "clock"]
)
def test_a_file_of_one_value_fits_wholly_or_not_at_all(name):
    declared, fitting, misfits = CASES[name]
    terms = contract(f"value {declared}")
    for sent in (*fitting, *misfits):
        file = folder_file(table(value=[sent]), terms=terms, date_order="mdy", decimal=".")
        found = file.profile.declared["value"]
        assert (found.all_fit, found.none_fit) == (sent in fitting, sent in misfits), sent
