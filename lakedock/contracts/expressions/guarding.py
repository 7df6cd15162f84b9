"""A blank cell passes a rule. A value on which the rule cannot be worked out must not.

Both make the condition null, so the second is told by its inputs, which are all there.
"""

from collections.abc import Iterator

from lakedock.contracts.expressions.building import call
from lakedock.contracts.expressions.functions import ALL
from lakedock.contracts.expressions.terms import Call, Constant, Kind, Term

_FALSE = Constant(False, Kind.BOOLEAN)


def guarded(condition: Term) -> Term:
    """False where a failed conversion, an overflow or a zero divisor left it undecided."""
    failed = _failed(condition)
    return call("coalesce", condition, call("not", failed)) if failed else condition


def _failed(term: Term) -> Term | None:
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
    reached = list(_reached(term))
    if not any(map(_may_fail, reached)):
        return None
    inputs = (t for t in reached if not isinstance(t, Constant) and not _hands_null_on(t))
    return call("and", call("isnull", term), *(call("isnotnull", t) for t in dict.fromkeys(inputs)))


def _reached(term: Term) -> Iterator[Term]:
    """The term, and those below it whose null would become its own."""
    yield term
    if isinstance(term, Call) and _hands_null_on(term):
        for arg in term.args:
            yield from _reached(arg)


def _hands_null_on(term: Term) -> bool:
    return isinstance(term, Call) and not ALL[term.function].sees_null


def _may_fail(term: Term) -> bool:
    if not isinstance(term, Call):
        return False
    if term.function == "cast":
        return term.args[0].kind is Kind.TEXT and term.kind is not Kind.TEXT
    return term.function.startswith(("try_", "to_"))
