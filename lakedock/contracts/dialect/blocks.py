"""Read typed values out of the tree. A bad one is reported and read as absent."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TypeVar

from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.document import Node
from lakedock.contracts.model import Problem
from lakedock.contracts.problems import Report, suggest
from lakedock.contracts.values import read_number

T = TypeVar("T")

_VARIABLE = re.compile(r"\{(" + "|".join(keys.VARIABLES) + r")\}")
_MOST_VARIABLES = 100


@dataclass(frozen=True)
class Source:
    """What the values of one document share."""

    report: Report
    label: str | None = None  # Of a document that is not the contract, whose lines are its own.
    variables: dict[str, str] = field(default_factory=dict)
    ignored: list["Entry"] = field(default_factory=list)


@dataclass(frozen=True)
class Entry:
    """A value in a document, or the place of an absent one. False if absent or null."""

    node: Node
    path: str
    source: Source
    in_field: bool = False

    def __bool__(self) -> bool:
        return self.node.value is not None

    def __getitem__(self, key: str) -> "Entry":
        members = self.node.value if isinstance(self.node.value, dict) else {}
        node = members.get(key, Node(None, self.node.line))
        return replace(self, node=node, path=f"{self.path}.{key}".lstrip("."))

    def __contains__(self, key: str) -> bool:
        return isinstance(self.node.value, dict) and key in self.node.value

    @property
    def is_block(self) -> bool:
        return isinstance(self.node.value, dict)

    def first(self, names: Iterable[str]) -> "Entry":
        return first_set(*(self[name] for name in names))

    def error(self, message: str) -> None:
        self.source.report.errors.append(self._problem(message))

    def warn(self, message: str) -> None:
        self.source.report.warnings.append(self._problem(message))

    def note(self, message: str) -> None:
        self.source.report.notes.append(self._problem(message))

    def _problem(self, message: str) -> Problem:
        if self.source.label:
            return Problem(None, f"{self.source.label}, line {self.node.line}: {message}")
        return Problem(self.node.line, message)

    def block(self, known: Collection[str], not_run: Collection[str] = ()) -> "Entry":
        """Check that this is a block, and report each key that is not `known`."""
        if not isinstance(self.node.value, dict):
            if self:
                example = next(iter(known))
                self.error(f"{self.path} must be a block of keys, such as {{{example}: ...}}.")
            return self
        for key in self.node.value:
            if key in known:
                continue
            entry = self[key]
            hint = suggest(keys.MEANT[key] if keys.MEANT.get(key) in known else key, known)
            if key in not_run or key.startswith("x-"):
                entry.warn(f"{entry.path} is not run, so it has no effect.")
            elif self.in_field:
                hint = hint or f" Use one of: {', '.join(known)}."
                entry.error(f"{self.path} has an unknown key, {key}.{hint}")
            else:
                entry.warn(f"{entry.path} is not run, so it has no effect.{hint}")
                self.source.ignored.append(entry)
        return self

    def items(self) -> list["Entry"]:
        """The items of a list. A lone value is a list of one."""
        if isinstance(self.node.value, list):
            return [replace(self, node=node) for node in self.node.value]
        return [self] if self else []

    def text(self, *, expand: bool = True) -> str | None:
        value = self.node.value
        if value is None:
            return None
        if not isinstance(value, str):
            self.error(f"{self.path} must be one value. Put quotes around it if it has brackets.")
            return None
        if expand:
            value = _VARIABLE.sub(self._expand, value, count=_MOST_VARIABLES)
        return value

    def _expand(self, match: re.Match[str]) -> str:
        if match[1] not in self.source.variables:
            self.warn(f"{match[0]} is left as it is. Set info.{match[1]} to give it a value.")
        return self.source.variables.get(match[1], match[0])

    def words(self) -> str | None:
        """Text on one line, for a name or a description."""
        return " ".join((self.text() or "").split()) or None

    def needed(self, example: str) -> str | None:
        text = self.text()
        if not self or (text is not None and not text.strip()):
            self.error(f"{self.path} is missing. Give one, such as {example}.")
            return None
        return text

    def flag(self) -> bool | None:
        value = self.node.value
        if isinstance(value, str) and self.node.is_plain and value.lower() in ("true", "false"):
            return value.lower() == "true"
        if self:
            self.error(f"{self.path} must be true or false, without quotes.")
        return None

    def number(self, *, whole: bool = False, most: int | None = None) -> int | Decimal | None:
        """Zero or more."""
        if (text := self.text()) is None:
            return None
        number = read_number(text)
        if (
            number is None
            or number < 0
            or (whole and not isinstance(number, int))
            or (most and number > most)
        ):
            span = f"from 0 to {most}" if most else "of 0 or more"
            self.error(f"{self.path} must be a {'whole ' * whole}number {span}.")
            return None
        return number

    def choice(self, choices: Mapping[str, T]) -> T | None:
        if (text := self.text()) is None:
            return None
        if text.lower() not in choices:
            self.error(
                f"{self.path} cannot be {text}.{suggest(text, choices)} "
                f"Use one of: {', '.join(choices)}."
            )
        return choices.get(text.lower())


def first_set(*entries: Entry) -> Entry:
    """The first that has a value: a contract's own key, then each default in turn."""
    return next(filter(None, entries), entries[0])
