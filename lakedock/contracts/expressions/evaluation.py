"""Evaluates a term in Python as Spark would, so that generated test data can be checked."""

from collections.abc import Mapping

from lakedock.contracts.expressions.functions import ALL, Param
from lakedock.contracts.expressions.patterns import python_regex
from lakedock.contracts.expressions.terms import (
    Call,
    CannotEvaluateError,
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
    if function.python is None:
        raise CannotEvaluateError
    if not function.null_safe and None in args:
        return None
    try:
        result: Value = function.python(*args)
    except (ArithmeticError, ValueError):  # For example, a year past 9999 or the root of -1.
        raise CannotEvaluateError from None
    return result


def can_evaluate(term: Term) -> bool:
    """Return False if `evaluate` would raise CannotEvaluateError for every row."""
    for part in walk(term):
        if not isinstance(part, Call):
            continue
        function = ALL[part.function]
        if function.python is None:
            return False
        for arg, wanted in zip(part.args, function.params, strict=False):
            if wanted is Param.REGEX and isinstance(arg, Constant):
                try:
                    python_regex(str(arg.value))
                except CannotEvaluateError:
                    return False
    return True
