"""Write terms as Spark SQL, and in plain words."""

from datetime import date, datetime
from decimal import Decimal

from lakedock.contracts.expressions.functions import ALL
from lakedock.contracts.expressions.terms import (
    NOW,
    Call,
    ColumnRef,
    Constant,
    Interval,
    Kind,
    Term,
)
from lakedock.contracts.literals import write_value
from lakedock.types.decimal import MOST_DIGITS

_MOST_LISTED = 12
_COMPARED = {  # Each has one wording for numbers and one for times.
    "=": ("", ""),
    "<>": ("other than ", "other than "),
    "<": ("less than ", "before "),
    "<=": ("at most ", "no later than "),
    ">": ("more than ", "after "),
    ">=": ("at least ", "no earlier than "),
}


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quote_text(text: str) -> str:
    # Spark would fill in ${...} from its settings and its environment, which holds the keys.
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\u007B")
    return f"'{escaped}'"


def to_sql(term: Term) -> str:
    if isinstance(term, ColumnRef):
        return quote_name(term.name)
    if isinstance(term, Constant):
        return _constant(term)
    args = [to_sql(arg) for arg in term.args]
    if term.function in ("and", "or"):
        return "(" + f" {term.function.upper()} ".join(args) + ")"
    if term.function == "case":
        branches = (f"WHEN {a} THEN {b}" for a, b in zip(args[::2], args[1::2], strict=False))
        return f"CASE {' '.join(branches)} ELSE {args[-1]} END"
    if template := ALL[term.function].sql:
        return template.format(*args, rest=", ".join(args[1:]))
    return f"{term.function}({', '.join(args)})"


def _constant(term: Constant) -> str:
    match term.value:
        case None:
            return "NULL"
        case str(text):
            return text if term.kind is Kind.TYPE else quote_text(text)
        case datetime():
            return f"TIMESTAMP '{term.value}Z'"
        case date():
            return f"DATE '{term.value}'"
        case Interval(amount, unit):
            return f"INTERVAL {amount} {unit.upper()}"
        case int() | Decimal() if sum(map(str.isdigit, write_value(term.value))) > MOST_DIGITS:
            return f"{float(term.value)!r}D"
        case float():
            return f"{term.value!r}D"
    return write_value(term.value)


def explain(term: Term) -> str | None:
    """Put a simple condition in words, such as `quantity must be at least 1`."""
    match term:
        case Call("and", parts):
            said = [explain(part) for part in parts]
            return " and ".join(filter(None, said)) if all(said) else None
        case Call("or", (Call("isnull", (ColumnRef(),)), rest)):
            return explain(rest)  # An empty cell passes anyway.
        case Call("not", (Call("isnull", (subject,)),)) | Call("isnotnull", (subject,)):
            return _sentence(subject, "have a value")
        case Call("in", (subject, *choices)) if all(isinstance(c, Constant) for c in choices):
            listed = ", ".join(str(_noun(choice)) for choice in choices[:_MOST_LISTED])
            more = len(choices) - _MOST_LISTED
            return _sentence(subject, f"be one of: {listed}" + (f" and {more} more" * (more > 0)))
        case Call("like", (subject, Constant(str(pattern)))):
            core = pattern.strip("%")
            verbs = {f"%{core}%": "contain", f"{core}%": "start with", f"%{core}": "end with"}
            if core and pattern in verbs and not set(core) & set("%_\\"):
                return _sentence(subject, f"{verbs[pattern]} {core}")
        case Call("regexp_like", (subject, Constant(str(pattern)))):
            return _sentence(subject, f"match the pattern {pattern}")
        case Call(sign, (subject, other)) if sign in _COMPARED and (bound := _noun(other)):
            words = _COMPARED[sign][subject.kind in (Kind.DATE, Kind.TIMESTAMP)]
            return _sentence(subject, f"be {words}{bound}")
    return None


def _sentence(subject: Term, requirement: str) -> str | None:
    noun = None if isinstance(subject, Constant) else _noun(subject)
    return f"{noun} must {requirement}" if noun else None


def _noun(term: Term) -> str | None:
    match term:
        case ColumnRef(name):
            return "the time of upload" if name == NOW else name
        case Constant(value):
            return write_value(value) or "empty"
        case Call("cast", (inner, _)):
            return _noun(inner)
        case Call("length", (inner,)) if noun := _noun(inner):
            return f"the length of {noun}"
    return None
