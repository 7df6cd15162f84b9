"""Where masking comes in the order of things. The masks themselves have their own tests."""

import hashlib
import os

from tests.support.layers import tuples
from tests.support.members import contract
from tests.support.personal import stock_decrypt


def hashed(value):
    return hashlib.sha256((os.environ["LAKELOGIC_PII_SALT"] + value).encode()).hexdigest()


def test_rules_and_duplicate_removal_see_clear_values_and_no_table_does(load):
    terms = contract(
        {"name": "name", "type": "string", "pii": True, "required": True},
        {"name": "born", "type": "date", "pii": True, "masking": "hash", "min": "1900-01-01"},
        {"name": "email", "type": "string", "pii": True, "masking": "encrypt"},
        quality={"dataset_rules": [{"unique": "name"}]},
    )
    layers = load(
        "name,born,email\n"
        "Annika,31.01.1987,a@example.com\n"
        " Annika,31.1.1987, a@example.com\n"
        "Bojana,31.01.1987,a@example.com \n"
        "Cedric,31.01.1850,\n"
        "Dmitri,,\n",
        terms=terms,
    )
    first, second, blank = layers.rows()
    assert first == second
    assert (first[:2], stock_decrypt(first[2])) == (
        ("***REDACTED***", hashed("1987-01-31")),
        "a@example.com",
    )
    assert blank == ("***REDACTED***", None, None)
    assert not any("unique" in warning for warning in layers.warnings[0])

    ((name, born, errors),) = tuples(layers.quarantine.select("name", "born", "_errors"))
    assert (stock_decrypt(name), stock_decrypt(born)) == ("Cedric", "31.01.1850")
    assert [error["rule"] for error in errors] == ["born_min"]
    assert "Annika" not in str(tuples(layers.bronze))


def test_masked_keys_merge_and_masked_milestones_stay(load):
    terms = contract(
        {"name": "id", "type": "long", "pii": True, "masking": "hash"},
        {"name": "email", "type": "string", "pii": True, "masking": "partial", "milestone": True},
        "week int",
        primary_key=["id"],
    )
    layers = load(
        "id,email,week\n7,ann@a.example,1\n", "id,email,week\n7,bo@b.example,2\n", terms=terms
    )
    assert tuples(layers.gold) == [(hashed("7"), "a***@a.example", 2)]
