"""YAML as a tree that keeps each value's line and spelling.

No value is converted here, so `01`, `1.50` and `NO` stay what their author wrote.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from lakedock.contracts.model import Problem
from lakedock.contracts.problems import ContractError, Report

LARGEST_CONTRACT = 1024 * 1024
_MAX_VALUES = 100_000
_MAX_DEPTH = 32
_TEXT_TAG = "tag:yaml.org,2002:str"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class YamlNode:
    value: "str | list[YamlNode] | dict[str, YamlNode] | None"
    line: int  # For a value in a mapping, this is the line of its key.
    is_plain: bool = False  # Whether it was written without quotes.


def read_document(text: str, report: Report) -> YamlNode:
    """Parse the YAML. Raise ContractError if it cannot be read, and report lesser problems."""
    if len(text) > LARGEST_CONTRACT or len(text.encode(errors="replace")) > LARGEST_CONTRACT:
        raise _refusal(None, "The YAML is larger than 1 MB. Shorten it.")
    try:
        return _TreeBuilder(yaml.parse(text, _LOADER), report).document()
    except yaml.MarkedYAMLError as error:
        mark, opened = error.problem_mark, error.context_mark
        line = mark.line + 1 if mark else None
        start = (
            f" (in what starts on line {opened.line + 1})"
            if opened and opened.line + 1 != line
            else ""
        )
        raise _refusal(
            line,
            f"This is not valid YAML: {error.problem}{start}. Indent with spaces, and put quotes "
            "around a value that holds a colon or starts with a bracket.",
        ) from None
    except (yaml.YAMLError, UnicodeError):
        raise _refusal(
            None, "The YAML holds a character that is not text. Save it as UTF-8."
        ) from None


def _refusal(line: int | None, message: str) -> ContractError:
    return ContractError([Problem(line, message)])


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


class _TreeBuilder:
    def __init__(self, events: Iterator[yaml.Event], report: Report) -> None:
        self._events = events
        self._report = report
        # These totals count each alias as if it were written out.
        self._values = self._characters = 0
        self._anchors: dict[str, tuple[YamlNode, int, int]] = {}

    def document(self) -> YamlNode:
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if root is not None and node.value is not None:
                    raise _refusal(_line(event), "A second document starts here. Keep only one.")
                root = root or node
        return root or YamlNode(None, 1)

    def _node(self, event: yaml.Event, depth: int) -> YamlNode:
        line = _line(event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        if depth > _MAX_DEPTH:
            raise _refusal(line, f"The YAML is nested more than {_MAX_DEPTH} levels deep.")
        if (tag := getattr(event, "tag", None)) not in (None, _TEXT_TAG):
            self._report.errors.append(Problem(line, f"Remove the tag {tag}. Tags are not read."))
        values, characters = self._values, self._characters
        if isinstance(event, yaml.ScalarEvent):
            self._count(1, len(event.value), line)
            is_plain = not event.style and tag is None
            is_null = is_plain and event.value in ("", "~", "null", "Null", "NULL")
            node = YamlNode(None if is_null else event.value, line, is_plain)
        else:
            self._count(1, 0, line)
            children = list(self._children(depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = YamlNode(children if is_list else self._mapping(children), line)
        if anchor := getattr(event, "anchor", None):
            self._anchors[anchor] = node, self._values - values, self._characters - characters
        return node

    def _children(self, depth: int) -> Iterator[YamlNode]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth)

    def _alias(self, anchor: str, line: int) -> YamlNode:
        if anchor not in self._anchors:
            raise _refusal(line, f"*{anchor} needs an anchor &{anchor} that ends above it.")
        node, values, characters = self._anchors[anchor]
        self._count(values, characters, line)
        return node

    def _count(self, values: int, characters: int, line: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > _MAX_VALUES or self._characters > 2 * LARGEST_CONTRACT:
            raise _refusal(
                line,
                f"With its aliases expanded, the YAML has more than {_MAX_VALUES:,} values or "
                "2 MB. Shorten it, or use fewer aliases.",
            )

    def _mapping(self, children: list[YamlNode]) -> dict[str, YamlNode]:
        own: dict[str, YamlNode] = {}
        merged: dict[str, YamlNode] = {}
        for key, node in zip(children[::2], children[1::2], strict=True):
            name = "null" if key.value is None else key.value
            if not isinstance(name, str):
                self._error(key, "A key must be a word. Put quotes around a value in braces.")
            elif name == "<<" and key.is_plain:
                for source in node.value if isinstance(node.value, list) else [node]:
                    if isinstance(source.value, dict):
                        merged = source.value | merged
                    else:
                        self._error(key, "<< takes the alias of a block, such as *defaults.")
            elif name in own:
                self._error(key, f"{name} is already set on line {own[name].line}. Keep one.")
            else:
                own[name] = YamlNode(node.value, key.line, node.is_plain)
        return merged | own

    def _error(self, node: YamlNode, message: str) -> None:
        self._report.errors.append(Problem(node.line, message))
