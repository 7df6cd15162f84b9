import ast
from pathlib import Path

import pytest

from lakedock.readers import ReadingSettings
from tests.support.site import code_names_in
from webapp.site.wording import SETTING_LABELS, plain_words, settings_named, type_label

ROOT = Path(__file__).parents[3]

MESSAGES = {
    "a setting to set": (
        "Set the reading setting date_order to dmy or mdy.",
        "Set “Order of dates” to day first or month first.",
    ),
    "several settings": (
        "or set the reading settings delimiter, quote or header_row.",
        "or set “Separator between cells”, “Quote around cells” or “Row of the column names”.",
    ),
    "a setting that was followed": (
        "Skipped above the header, as header_row says: row 1.",
        "Skipped above the header, as “Row of the column names” says: row 1.",
    ),
    "an error from before the upgrade": (
        "Set the folder's decimal to '.' or ',', and run it again.",
        "Set “Decimal mark” to a point or a comma, and run it again.",
    ),
    "a warning from before the upgrade": (
        "Its dates are written MM/DD/YYYY, but the reading setting date_order is dmy.",
        "Its dates are written MM/DD/YYYY, but “Order of dates” is day first.",
    ),
    "types": (
        "Column qty widens from bigint to string for the whole folder.",
        "Column qty widens from whole number to text for the whole folder.",
    ),
    "a declared type": (
        "Column a has no value of its declared type, decimal(9,2), so it widens to string.",
        "Column a has no value of its declared type, number with 2 decimals, so it widens to text.",
    ),
    "an int that is outgrown": (
        "It has a number too large for an int in row 3, so it widens to bigint (long).",
        "It has a number too large for its type in row 3, so it widens to whole number.",
    ),
    "a limit": (
        "The table has more than 9 columns (the limit LAKEDOCK_MAX_COLUMNS). Split it.",
        "The table has more than 9 columns. Split it.",
    ),
    "columns that are named like settings and types": (
        "Column date_order widens from bigint to double. Missing: alias, null_values, bigint.",
        "Column date_order widens from whole number to number. "
        "Missing: alias, null_values, bigint.",
    ),
}


@pytest.mark.parametrize(("stored", "shown"), MESSAGES.values(), ids=list(MESSAGES))
def test_a_stored_message_is_shown_with_the_pages_labels(stored, shown):
    assert plain_words(stored) == shown


def test_every_setting_has_a_label():
    assert SETTING_LABELS.keys() == ReadingSettings.model_fields.keys()


def test_a_message_points_to_the_settings_that_it_names():
    message = "Column sheet is odd. Set the reading setting quote or header_row."
    assert settings_named(message) == {"quote", "header_row"}


def test_trinos_types_have_everyday_names():
    names = ["varchar", "timestamp(6) with time zone", "decimal(9, 1)", "array(row(a varchar))"]
    assert list(map(type_label, names)) == ["text", "date and time", "number with 1 decimal", ""]


def sentences_of(source):
    """The texts in a module, but for its docstrings. A placeholder becomes a setting's name."""
    tree = ast.parse(source.read_text())
    inner = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            inner.update(node.values)
            yield "".join(p.value if isinstance(p, ast.Constant) else "sheet" for p in node.values)
        elif isinstance(node, ast.Constant) and node not in inner and " " in str(node.value):
            yield str(node.value)


def test_no_message_about_a_file_keeps_a_code_name():
    parts = ("readers/**/*.py", "schema/*.py", "types/wording.py", "crypto/batches.py")
    sources = [path for part in parts for path in (ROOT / "lakedock").glob(part)]
    sentences = [text for source in sources for text in sentences_of(source) if text.endswith(".")]
    assert len([text for text in sentences if code_names_in(text)]) > 20
    assert [shown for shown in map(plain_words, sentences) if code_names_in(shown)] == []
