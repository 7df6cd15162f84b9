"""Gather everything that is wrong with a contract, to report it at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

from lakedock.contracts.model import Problem
from lakedock.errors import InvalidError


class ContractError(InvalidError):
    code = "invalid_contract"

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = in_order(problems)
        count = len(self.problems)
        heading = f"The contract has {count} problem{'s' * (count != 1)}."
        super().__init__("\n".join([heading, *map(str, self.problems)]))

    def __reduce__(self) -> tuple[type, tuple[tuple[Problem, ...]]]:
        return type(self), (self.problems,)


@dataclass
class Report:
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)


def in_order(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    # Repeats are dropped, since a YAML anchor that is used twice reports its problems twice.
    return tuple(sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0))


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean ...?" to append to a message, or "" if no choice is close."""
    close = get_close_matches(word.lower()[:100], list(choices), n=1, cutoff=0.7)
    return f" Did you mean {close[0]}?" if close else ""
