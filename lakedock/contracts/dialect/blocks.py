"""Reads typed values from the YAML tree. An invalid value is reported and treated as absent."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TypeVar

from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.document import YamlNode
from lakedock.contracts.literals import read_number
from lakedock.contracts.model import Problem
from lakedock.contracts.problems import Report, suggest

T = TypeVar("T")

_VARIABLE = re.compile(r"\{(" + "|".join(keys.VARIABLES) + r")\}")
_MAX_VARIABLES = 100


@dataclass(frozen=True)
class YamlSource:
    """The state that all entries of one YAML document share."""

    report: Report
    # The name shown in problems, for a document other than the contract (the defaults file).
    label: str | None = None
    variables: dict[str, str] = field(default_factory=dict)
    ignored: list["YamlEntry"] = field(default_factory=list)


@dataclass(frozen=True)
class YamlEntry:
    """A value in a document with its path and line. It is false if the value is absent or null."""

    node: YamlNode
    path: str
    source: YamlSource
    in_field: bool = False

    def __bool__(self) -> bool:
        return self.node.value is not None

    def __getitem__(self, key: str) -> "YamlEntry":
        members = self.node.value if isinstance(self.node.value, dict) else {}
        node = members.get(key, YamlNode(None, self.node.line))
        return replace(self, node=node, path=f"{self.path}.{key}".lstrip("."))

    def __contains__(self, key: str) -> bool:
        return isinstance(self.node.value, dict) and key in self.node.value

    @property
    def is_block(self) -> bool:
        return isinstance(self.node.value, dict)

    def first(self, names: Iterable[str]) -> "YamlEntry":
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

    def block(self, known: Collection[str], not_run: Collection[str] = ()) -> "YamlEntry":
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
            hint = suggest(keys.SYNONYMS[key] if keys.SYNONYMS.get(key) in known else key, known)
            if key in not_run or key.startswith("x-"):
                entry.warn(f"{entry.path} is not run, so it has no effect.")
            elif self.in_field:
                hint = hint or f" Use one of: {', '.join(known)}."
                entry.error(f"{self.path} has an unknown key, {key}.{hint}")
            else:
                entry.warn(f"{entry.path} is not run, so it has no effect.{hint}")
                self.source.ignored.append(entry)
        return self

    def items(self) -> list["YamlEntry"]:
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
            value = _VARIABLE.sub(self._expand, value, count=_MAX_VARIABLES)
        return value

    def _expand(self, match: re.Match[str]) -> str:
        if match[1] not in self.source.variables:
            self.warn(f"{match[0]} is left as it is. Set info.{match[1]} to give it a value.")
        return self.source.variables.get(match[1], match[0])

    def one_line(self) -> str | None:
        """Text on one line, for a name or a description."""
        return " ".join((self.text() or "").split()) or None

    def required(self, example: str) -> str | None:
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

    def number(self, *, whole: bool = False, maximum: int | None = None) -> int | Decimal | None:
        """Read a number of zero or more."""
        if (text := self.text()) is None:
            return None
        number = read_number(text)
        if (
            number is None
            or number < 0
            or (whole and not isinstance(number, int))
            or (maximum and number > maximum)
        ):
            span = f"from 0 to {maximum}" if maximum else "of 0 or more"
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


def first_set(*entries: YamlEntry) -> YamlEntry:
    """Return the first entry that has a value. List a contract's own key before its defaults."""
    return next(filter(None, entries), entries[0])
