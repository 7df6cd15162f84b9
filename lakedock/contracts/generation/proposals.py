"""Guesses, from the parts of a condition, a column's value that may change its result."""

import string
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from random import Random

from lakedock.contracts.expressions.evaluation import evaluate
from lakedock.contracts.expressions.patterns import like_as_regex
from lakedock.contracts.expressions.semantics import Number
from lakedock.contracts.expressions.terms import (
    Call,
    CannotEvaluateError,
    Kind,
    Term,
    Value,
    columns_of,
    walk,
)
from lakedock.contracts.generation.regex_examples import example_of
from lakedock.contracts.generation.values import ValueGenerator
from lakedock.contracts.literals import read_value

_LONGEST_TEXT = 100_000


def propose(term: Term, row: Mapping[str, Value], values: ValueGenerator) -> Value:
    """Return a random guess, or None if this try gives none."""
    name, random = values.name, values.random
    with suppress(CannotEvaluateError, ArithmeticError, ValueError):
        comparisons = list(_comparisons(term, name))
        if not comparisons or random.random() < 0.15:
            return values.coerce(_unusual(row[name], values, random))
        call, own, other = random.choice(comparisons)
        seen = evaluate(other, row)
        if isinstance(seen, str) and values.kind is Kind.TEXT:
            return values.coerce(_text_near(seen, call.function, str(row[name] or "x"), random))
        if isinstance(seen, str):
            seen = read_value(seen, values.kind)
        if isinstance(seen, date):
            days = random.choice((0, 1, -1, random.randint(-30, 30), random.randint(-900, 900)))
            return values.coerce(seen + timedelta(days))
        if isinstance(seen, Number) and not isinstance(seen, bool):
            return values.coerce(_near_number(seen, own, row, values))
        return values.coerce(seen)
    return None


def _comparisons(term: Term, name: str) -> Iterator[tuple[Call, Term, Term]]:
    """Yield each call on the column, with the argument that holds it and one that does not."""
    for call in walk(term):
        if isinstance(call, Call) and call.function not in ("and", "or", "cast"):
            own = next((arg for arg in call.args if name in columns_of(arg)), None)
            if own is not None:
                yield from ((call, own, arg) for arg in call.args if name not in columns_of(arg))


def _unusual(present: Value, values: ValueGenerator, random: Random) -> Value:
    if values.kind is Kind.TEXT:
        text = str(present or "x")
        return random.choice(("not valid", "???", text.upper(), text.lower(), f"{text}!", text[1:]))
    if values.kind is Kind.NUMBER:
        return random.choice((0, -1, random.randint(-(10**6), 10**6)))
    return values.plausible()


def _text_near(seen: str, function: str, present: str, random: Random) -> str:
    if function.startswith("regexp") or function.endswith("like"):
        pattern = seen if function.startswith("regexp") else like_as_regex(seen)
        return example_of(pattern, random)
    joined = (seen + present, present + seen, seen + present[len(seen) :], f"{seen}x")
    return seen if random.random() < 0.5 else random.choice((*joined, present.replace(seen, "")))


def _near_number(
    seen: Number, own: Term, row: Mapping[str, Value], values: ValueGenerator
) -> Value:
    name, random = values.name, values.random
    function = own.function if isinstance(own, Call) else None
    present = row[name] if row[name] is not None else values.plausible()
    others = [row[other] for other in columns_of(own) if other != name]
    whole = int(seen) + random.choice((0, 0, 1, -1, random.randint(-5, 5)))
    if function == "length" and values.kind is Kind.TEXT:
        filler = "".join(random.choices(string.ascii_lowercase, k=min(whole, _LONGEST_TEXT)))
        return (str(present) + filler)[: max(whole, 0)]
    if isinstance(present, date):
        if function in ("year", "month", "day", "hour", "minute", "second"):
            return present.replace(**{function: whole}) if hasattr(present, function) else None
        start = random.choice([day for day in others if isinstance(day, date)] or [present])
        return start + timedelta(random.choice((whole, -whole, random.randint(-7, 7))))
    target = Decimal(str(seen))
    numbers = [Decimal(str(n)) for n in others if type(n) in (int, float, Decimal)]
    if numbers:  # The column may be part of a sum or a product, so try an inverse.
        other = random.choice(numbers)
        target = random.choice(
            (target - other, target + other, other - target, target * other, target / (other or 1))
        )
    step = 1 if values.kind is Kind.TEXT else values.step
    spread = max(int(abs(target) / step), 20)
    return target + step * random.choice((0, 0, 1, -1, random.randint(-spread, spread)))
