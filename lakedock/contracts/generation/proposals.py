"""Guess, from the parts of a condition, a value for one column that may turn it either way."""

import string
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from random import Random

from lakedock.contracts.expressions.evaluation import evaluate
from lakedock.contracts.expressions.patterns import like_as_regex
from lakedock.contracts.expressions.terms import (
    Call,
    CannotJudgeError,
    Kind,
    Term,
    Value,
    columns_of,
    walk,
)
from lakedock.contracts.generation.cells import Cells
from lakedock.contracts.generation.examples import example_of
from lakedock.contracts.literals import read_value

_LONGEST_TEXT = 100_000


def propose(term: Term, name: str, row: Mapping[str, Value], cells: Cells, random: Random) -> Value:
    """None if there is no guess this time."""
    with suppress(CannotJudgeError, ArithmeticError, ValueError):
        neighbours = list(_neighbours(term, name))
        if not neighbours or random.random() < 0.15:
            return cells.fit(_odd(row[name], cells, random))
        call, own, other = random.choice(neighbours)
        seen = evaluate(other, row)
        if isinstance(seen, str) and cells.kind is Kind.TEXT:
            return cells.fit(_text_near(seen, call.function, str(row[name] or "x"), random))
        if isinstance(seen, str):
            seen = read_value(seen, cells.kind)
        if isinstance(seen, date):
            days = random.choice((0, 1, -1, random.randint(-30, 30), random.randint(-900, 900)))
            return cells.fit(seen + timedelta(days))
        if isinstance(seen, int | float | Decimal) and not isinstance(seen, bool):
            return cells.fit(_near_number(seen, own, name, row, cells, random))
        return cells.fit(seen)
    return None


def _neighbours(term: Term, name: str) -> Iterator[tuple[Call, Term, Term]]:
    """Each call that has the column on one side, with that side and another."""
    for call in walk(term):
        if isinstance(call, Call) and call.function not in ("and", "or", "cast"):
            own = next((arg for arg in call.args if name in columns_of(arg)), None)
            if own is not None:
                yield from ((call, own, arg) for arg in call.args if name not in columns_of(arg))


def _odd(present: Value, cells: Cells, random: Random) -> Value:
    if cells.kind is Kind.TEXT:
        text = str(present or "x")
        return random.choice(("not valid", "???", text.upper(), text.lower(), f"{text}!", text[1:]))
    if cells.kind is Kind.NUMBER:
        return random.choice((0, -1, random.randint(-(10**6), 10**6)))
    return cells.usual()


def _text_near(seen: str, function: str, present: str, random: Random) -> str:
    if function.startswith("regexp") or function.endswith("like"):
        pattern = seen if function.startswith("regexp") else like_as_regex(seen)
        return example_of(pattern, random)
    joined = (seen + present, present + seen, seen + present[len(seen) :], f"{seen}x")
    return seen if random.random() < 0.5 else random.choice((*joined, present.replace(seen, "")))


def _near_number(
    seen: int | float | Decimal,
    own: Term,
    name: str,
    row: Mapping[str, Value],
    cells: Cells,
    random: Random,
) -> Value:
    function = own.function if isinstance(own, Call) else None
    present = row[name] if row[name] is not None else cells.usual()
    whole = int(seen) + random.choice((0, 0, 1, -1, random.randint(-5, 5)))
    if function == "length" and cells.kind is Kind.TEXT:
        filler = "".join(random.choices(string.ascii_lowercase, k=min(whole, _LONGEST_TEXT)))
        return (str(present) + filler)[: max(whole, 0)]
    if isinstance(present, date):
        if function in ("year", "month", "day", "hour", "minute", "second"):
            return present.replace(**{function: whole}) if hasattr(present, function) else None
        others = [row[other] for other in columns_of(own) if other != name]
        start = random.choice([day for day in others if isinstance(day, date)] or [present])
        return start + timedelta(random.choice((whole, -whole, random.randint(-7, 7))))
    target = Decimal(str(seen))
    others = [row[other] for other in columns_of(own) if other != name]
    numbers = [Decimal(str(n)) for n in others if type(n) in (int, float, Decimal)]
    if numbers:  # Undo a sum or a product.
        other = random.choice(numbers)
        target = random.choice(
            (target - other, target + other, other - target, target * other, target / (other or 1))
        )
    step = 1 if cells.kind is Kind.TEXT else cells.step
    spread = max(int(abs(target) / step), 20)
    return target + step * random.choice((0, 0, 1, -1, random.randint(-spread, spread)))
