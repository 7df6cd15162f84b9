"""Small contracts for tests of the loader and its tools."""

import pytest

from lakedock.contracts import ContractError, load_contract

# One field of each type, for rules to name.
TYPED_FIELDS = """
model:
  fields:
    - {name: s, type: string}
    - {name: t, type: string}
    - {name: i, type: int}
    - {name: n, type: long}
    - {name: x, type: double}
    - {name: m, type: "decimal(10,2)"}
    - {name: b, type: boolean}
    - {name: d, type: date}
    - {name: e, type: date}
    - {name: ts, type: timestamp}
    - {name: u}
    - {name: v}
"""


def with_fields(*fields, rest=""):
    """Field number N, counted from 1, is on line N + 2. `rest` follows them."""
    return "model:\n  fields:\n" + "".join(f"    - {{{field}}}\n" for field in fields) + rest


def with_rules(*conditions):
    rules = "".join(f"    - sql: |\n        {sql}\n" for sql in conditions)
    return f"{TYPED_FIELDS}quality:\n  row_rules:\n{rules}"


def problems_of(text, system=None):
    with pytest.raises(ContractError) as refusal:
        load_contract(text, system)
    return [str(problem) for problem in refusal.value.problems]


def warnings_of(text, system=None):
    return [str(warning) for warning in load_contract(text, system).warnings]


def field_of(contract, name):
    return {field.name: field for field in contract.fields}[name]
