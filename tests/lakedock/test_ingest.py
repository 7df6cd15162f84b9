import pyarrow as pa
import pytest

from lakedock.crypto.fernet import ColumnCipher
from lakedock.errors import FileError
from lakedock.ingest import ingest
from lakedock.readers import ReadingSettings
from lakedock.schema import admit
from lakedock.types import INT, DateSpelling, NumberSpelling, Profiler
from tests.support.folder_files import contract, folder_file, table

POINT, COMMA = NumberSpelling(".", ""), NumberSpelling(",", "")
DMY, MDY = DateSpelling("dmy", "/"), DateSpelling("mdy", "/")
ISO = DateSpelling("ymd", "-")

# Declared type, values, the file's other column, reading settings, and the spelling or setting.
SPELLINGS = {
    "plain beside a stray": ("double", ["1.5", "x"], [], {}, POINT),
    "commas beside a stray": ("double", ["1,5", "2,25", "x"], [], {}, COMMA),
    "the commoner mark wins": ("double", ["1,5", "2,5", "3.5"], [], {}, COMMA),
    "a tie goes to the point": ("double", ["1,5", "3.5"], [], {}, POINT),
    "1.234 is plain": ("double", ["1.234", "x"], [], {}, POINT),
    "1,234 is open": ("double", ["1,234", "x"], [], {}, "decimal"),
    "settled by the setting": (
        "int",
        ["1,234", "x"],
        [],
        {"decimal": "."},
        NumberSpelling(".", ","),
    ),
    "settled by another column": ("double", ["1,234", "x"], ["0,5"], {}, COMMA),
    "iso_only numbers": ("double", ["1,5", "2,5", "3"], [], {"iso_only": True}, POINT),
    "day first": ("date", ["01/02/2024", "31/01/2024", "x"], [], {}, DMY),
    "month first": ("timestamp", ["1/2/2024 8:26", "1/31/2024 9:00"], [], {}, MDY),
    "open order": ("date", ["01/02/2024", "x"], [], {}, "date_order"),
    "open order with times": ("timestamp", ["01/02/2024 10:00"], [], {}, "date_order"),
    "order by the setting": ("date", ["01/02/2024", "x"], [], {"date_order": "mdy"}, MDY),
    "order by another column": ("timestamp", ["01/02/2024 10:00"], ["1/31/2024"], {}, MDY),
    "dots are day first": (
        "date",
        ["01.02.2024"],
        [],
        {"date_order": "mdy"},
        DateSpelling("dmy", "."),
    ),
    "one open date is a stray": ("date", ["2024-01-05", "01/02/2024"], [], {}, ISO),
}


@pytest.mark.parametrize(
    ("declared", "values", "other", "reading", "expected"), SPELLINGS.values(), ids=list(SPELLINGS)
)
def test_spelling_of_a_declared_column(declared, values, other, reading, expected):
    terms = contract(f"value {declared}")
    file = folder_file(table(value=values, other=other), terms=terms, **reading)
    asked = [each.code for each in file.profile.type_failures]
    assert (asked or [file.profile.declared["value"].spelling]) == [expected]
    if asked:
        with pytest.raises(FileError, match=expected) as raised:
            admit(file, [], terms, entering=False)
        assert raised.value.code == expected


def test_profiles_take_in_every_batch():
    values = ["x"] * 100_000 + ["3000000000", "7", "4000000000"]
    found = folder_file(table(value=values), terms=contract("value int")).profile.declared["value"]
    assert (found.none_fit, found.outgrown_at) == (False, 100_002)


def test_null_words_and_damaged_rows_are_not_values():
    text = "n,value\n1,N/A\n2,x,surplus\n3,N/A\n"
    assert (
        folder_file(text, terms=contract("value int"), null_values=["N/A"]).profile.declared == {}
    )


def test_warnings_are_about_the_declared_type():
    text = table(code=["31/01/2024"] * 9, price=["1,5"] * 8 + ["x"])
    file = folder_file(text, terms=contract("code string", "price double"))
    [notice] = file.profile.notices
    assert notice.text == "Column price was read as numbers written like 1234,5."


def test_personal_values_are_judged_in_clear_and_staged_as_tokens(tmp_path, monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_KEY", "a key for this test")
    terms = contract({"name": "born", "type": "date", "pii": True})
    path = tmp_path / "people.csv"
    path.write_text("n,born\n1,31.01.1987\n2,01.02.1987\n3,03.03.1987,surplus\n")
    with ingest(path, path.name, ReadingSettings(), terms) as read:
        staged = [batch.to_pydict() for batch in read.batches()]
        assert read.profile().declared["born"].all_fit
    assert "1987" not in str(staged)
    assert staged[0]["born"][0].startswith("enc:")


def test_a_file_large_enough_for_helpers_is_staged_whole_and_in_order(tmp_path, monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_KEY", "a key for this test")
    terms = contract({"name": "id", "type": "long", "pii": True})
    ids = [str(number) for number in range(120_000)]
    path = tmp_path / "people.csv"
    path.write_text("id,note\n" + "".join(f"{each},{'x' * 150}\n" for each in ids))
    with ingest(path, path.name, ReadingSettings(), terms) as read:
        staged = [batch["id"] for batch in read.batches()]
        assert read.profile().declared["id"].all_fit
    assert len(staged) >= 4
    assert ColumnCipher(b"a key for this test").decrypt(pa.concat_arrays(staged)).to_pylist() == ids


def test_file_that_lacks_a_personal_field_gives_no_batch():
    with pytest.raises(FileError, match="no column email"):
        folder_file("n,contact\n1,a@example.com\n", terms=contract({"name": "email", "pii": True}))


def profile_of_ints(*batches):
    profiler = Profiler([("value", "Value")], ReadingSettings(), {"value": INT})
    for values in batches:
        profiler.add(pa.record_batch({"value": pa.array(values, pa.string())}))
    return profiler.profile()


@pytest.mark.parametrize("batches", [[[], ["abc"]], [["abc"], []]])
def test_batch_without_values_is_no_sign_that_any_fits(batches):
    assert profile_of_ints(*batches).declared["value"].none_fit


@pytest.mark.parametrize("largest", ["999999999", "2147483647", "2147483648", "9" * 16])
def test_short_counts_are_profiled_as_the_patterns_would(largest):
    counts = ["0", "7", largest]
    assert profile_of_ints(counts, ["x"]) == profile_of_ints([*counts, "x"])
