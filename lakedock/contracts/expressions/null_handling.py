"""Tells apart the two causes of a null condition.

A blank cell should pass a rule, but a value that an operation fails on should not. A failure is
recognised as a null result from inputs that are not null.
"""

from collections.abc import Iterator

from lakedock.contracts.expressions.building import call
from lakedock.contracts.expressions.functions import ALL
from lakedock.contracts.expressions.terms import Call, Constant, Kind, Term

_FALSE = Constant(False, Kind.BOOLEAN)


def false_on_failure(condition: Term) -> Term:
    """Make the condition false where a failed cast, an overflow or a zero divisor made it null."""
    failed = _failed(condition)
    return call("coalesce", condition, call("not", failed)) if failed else condition


def _failed(term: Term) -> Term | None:
    """Build a condition that is true where an operation in `term` failed, if any can fail."""
    if not isinstance(term, Call):
        return None
    if term.function in ("and", "or", "not", "in"):
        found = list(filter(None, map(_failed, term.args)))
        return call("or", *found) if found else None
    if term.function in ("case", "if"):  # Only the branch that was taken counts.
        last = len(term.args) - 1
        results = {n: _failed(arg) for n, arg in enumerate(term.args) if n % 2 or n == last}
        parts = [(results[n] or _FALSE) if n in results else arg for n, arg in enumerate(term.args)]
        return call("case", *parts) if any(results.values()) else None
    reached = list(_null_sources(term))
    if not any(map(_may_fail, reached)):
        return None
    inputs = (t for t in reached if not isinstance(t, Constant) and not _propagates_null(t))
    return call("and", call("isnull", term), *(call("isnotnull", t) for t in dict.fromkeys(inputs)))


def _null_sources(term: Term) -> Iterator[Term]:
    """Yield the term, and the terms inside it whose null would make it null."""
    yield term
    if isinstance(term, Call) and _propagates_null(term):
        for arg in term.args:
            yield from _null_sources(arg)


def _propagates_null(term: Term) -> bool:
    return isinstance(term, Call) and not ALL[term.function].null_safe


def _may_fail(term: Term) -> bool:
    if not isinstance(term, Call):
        return False
    if term.function == "cast":
        return term.args[0].kind is Kind.TEXT and term.kind is not Kind.TEXT
    return term.function.startswith(("try_", "to_"))
