import pytest

from lakedock.contracts import load_contract
from lakedock.contracts.expressions.evaluation import evaluate
from tests.support.contract_text import with_rules

WORDS = "no number"
CASES = [
    ("s > 5", {"s": WORDS}, False),
    ("not cast(s as int) > 5", {"s": WORDS}, False),
    ("cast(s as int) in (1, 2)", {"s": WORDS}, False),
    ("n / i > 1", {"n": 1, "i": 0}, False),
    ("if(b, s > 5, null)", {"b": True, "s": WORDS}, False),
    ("s > 5", {"s": None}, True),
    ("s > 5 or b", {"s": WORDS, "b": True}, True),
    ("n / i > 1", {"n": None, "i": 0}, True),
    ("n / nullif(i, 0) > 1", {"n": 1, "i": 0}, True),
    ("coalesce(cast(s as int), 9) > i", {"s": WORDS, "i": None}, True),
    ("case when b then s > 5 end", {"b": False, "s": WORDS}, True),
]


@pytest.mark.parametrize(("sql", "row", "passes"), CASES)
def test_a_blank_passes_and_a_value_that_defeats_the_rule_does_not(sql, row, passes):
    (rule,) = load_contract(with_rules(sql)).rules
    assert (evaluate(rule.term, row) is not False) == passes
