"""Judge a term in Python, as Spark would. Generated test data relies on this."""

from collections.abc import Mapping

from lakedock.contracts.expressions.functions import ALL, Takes
from lakedock.contracts.expressions.patterns import python_regex
from lakedock.contracts.expressions.terms import (
    Call,
    CannotJudgeError,
    ColumnRef,
    Constant,
    Term,
    Value,
    walk,
)


def evaluate(term: Term, row: Mapping[str, Value]) -> Value:
    if isinstance(term, Constant):
        return term.value
    if isinstance(term, ColumnRef):
        return row[term.name]
    function = ALL[term.function]
    args = [evaluate(arg, row) for arg in term.args]
    if function.run is None:
        raise CannotJudgeError
    if not function.sees_null and None in args:
        return None
    try:
        result: Value = function.run(*args)
    except (ArithmeticError, ValueError):  # Such as a year past 9999, or the root of -1.
        raise CannotJudgeError from None
    return result


def can_judge(term: Term) -> bool:
    """False if `evaluate` would give up whatever the row holds."""
    for part in walk(term):
        if not isinstance(part, Call):
            continue
        function = ALL[part.function]
        if function.run is None:
            return False
        for arg, wanted in zip(part.args, function.takes, strict=False):
            if wanted is Takes.REGEX and isinstance(arg, Constant):
                try:
                    python_regex(str(arg.value))
                except CannotJudgeError:
                    return False
    return True
