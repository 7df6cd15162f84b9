"""Running sums of a table's figures, and how well a row's figures restate a run of rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from lakedock.readers.grid.figures import FigureColumn, read_amount
from lakedock.readers.grid.lines import Line

_MOST_DIGITS = 5
_FLOAT_ERROR = 1e-12
MOST_ROUNDING = 0.01  # As a share of the sum.
_MOST_UNITS_OF_ROUNDING = 10


@dataclass(slots=True)
class Sums:
    """What a run of rows adds up to, in each figure column."""

    sums: list[float]
    addends: list[int]  # The values that are not zero.
    rows: int = 0

    @classmethod
    def of(cls, lines: Iterable[Line], columns: int) -> Self:
        sums = cls([0.0] * columns, [0] * columns)
        for line in lines:
            sums.add(line.figures)
        return sums

    def add(self, figures: Sequence[float | None]) -> None:
        self.rows += 1
        for at, value in enumerate(figures):
            if value:
                self.sums[at] += value
                self.addends[at] += 1

    def copy(self) -> "Sums":
        return Sums(self.sums.copy(), self.addends.copy(), self.rows)

    def since(self, start: "Sums") -> "Sums":
        return Sums(
            [now - then for now, then in zip(self.sums, start.sums, strict=True)],
            [now - then for now, then in zip(self.addends, start.addends, strict=True)],
            self.rows - start.rows,
        )


class Stated(NamedTuple):
    """One of a row's figures, as a claim about a sum."""

    position: int  # Among the figure columns.
    value: float
    decimals: int  # As it is written.
    column: FigureColumn

    def is_exactly(self, total: float) -> bool:
        error = 0.501 * 10.0**-self.decimals + abs(total) * _FLOAT_ERROR
        # A short figure such as 3 may be a rounded 3.4, but is more likely just another number.
        if error > abs(total) * MOST_ROUNDING:
            error = 0.01 * 10.0 ** -max(self.decimals, self.column.decimals)
        return abs(self.value - total) <= error

    def rounding(self, addends: int) -> float:
        """How far it can be from the sum of figures that were each rounded after adding them."""
        units = min((addends + 1) / 2, math.sqrt(addends) + 1, _MOST_UNITS_OF_ROUNDING)
        return min(units * 10.0**-self.column.decimals, abs(self.value) * MOST_ROUNDING) * 1.001

    def digits_matched(self, run: Sums) -> int:
        """Return how many digits agree with the run's sum, or 0 if it is not that sum."""
        total, addends = run.sums[self.position], run.addends[self.position]
        if self.is_exactly(total):
            written = f"{abs(self.value):.{self.decimals}f}".replace(".", "")
            return min(len(written.strip("0")), _MOST_DIGITS)
        if addends > 1 and abs(self.value - total) <= (error := self.rounding(addends)):
            return min(int(math.log10(abs(self.value) / error / 2)), _MOST_DIGITS)
        return 0


def stated_in(line: Line, columns: Sequence[FigureColumn]) -> list[Stated]:
    """Return a row's figures, without zeros, which any run of zeros would explain."""
    amounts = (read_amount(line.cell(column.at), column.decimal) for column in columns)
    return [
        Stated(position, amount.value, amount.decimals, column)
        for position, (amount, column) in enumerate(zip(amounts, columns, strict=True))
        if amount and amount.value
    ]


class Match(NamedTuple):
    run: Sums
    addends: int
    points: int  # Roughly, each point makes chance ten times less likely.
    is_below: bool = False  # The run comes after the row that restates it.


def match(stated: Sequence[Stated], run: Sums, nearest: Sequence[Line]) -> Match | None:
    """Weigh how well the figures restate `run`. `nearest` has its rows, or the nearest of them."""
    matched = [(each, digits) for each in stated if (digits := each.digits_matched(run))]
    if not matched:
        return None
    addends = max(_true_addends(each, run, nearest) for each, _ in matched)
    # A figure that equals the next row's, such as a year, says nothing either way.
    neutral = [e for e in stated if nearest and nearest[0].figures[e.position] == e.value]
    others = len({*stated} - {each for each, _ in matched} - {*neutral})
    if others and addends == 1:
        return None
    by_value = {each.value: digits for each, digits in matched}
    digits = sum(by_value.values()) + (addends > 2 and len(by_value) > 1) * 2
    return Match(run, addends, digits + (addends > 2) * 2 + (addends > 4) - others * 2)


def _true_addends(stated: Stated, run: Sums, nearest: Sequence[Line]) -> int:
    """A figure that repeats one of the run, or doubles as the one before did, sums by accident."""
    values = [line.figures[stated.position] for line in nearest[: run.rows]]
    if stated.value in values or values[:2] == [stated.value / 2, stated.value / 4]:
        return 1
    return run.addends[stated.position]
