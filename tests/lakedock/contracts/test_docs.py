import re
from pathlib import Path

import pytest

from lakedock.contracts import load_contract
from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.labels import CATEGORIES
from lakedock.contracts.expressions.functions import ALIASES, FUNCTIONS
from lakedock.types import TYPES

DOCS = Path(__file__).parents[3] / "docs"
NAMES = ("contracts.md", "contract-rules.md", "history.md")
PAGES = "".join((DOCS / name).read_text() for name in NAMES)
IN_CODE = {word for span in re.findall(r"`([^`\n]+)`", PAGES) for word in re.findall(r"\w+", span)}
TABLES = {name: table for name, table in vars(keys).items() if name.isupper() and name[0] != "_"}
del TABLES["SYNONYMS"]  # These are mistakes.


def words(table):
    if isinstance(table, dict):
        return {*table, *(word for group in table.values() for word in group)}
    return set(table)


@pytest.mark.parametrize("name", TABLES)
def test_every_key_is_in_the_manual(name):
    table = TABLES[name].values() if name == "LINEAGE_COLUMNS" else [words(TABLES[name])]
    assert {key for group in table for key in group} - IN_CODE == set()


def test_every_type_category_and_function_is_in_the_manual():
    aliases = [alias for each in TYPES for alias in each.aliases]
    assert {*aliases, *CATEGORIES, *FUNCTIONS, *ALIASES} - IN_CODE == set()


def test_the_examples_load_without_a_warning():
    examples = re.findall(r"```yaml\n(.*?)```", PAGES, re.DOTALL)
    assert [load_contract(text).warnings for text in examples] == [(), (), ()]
