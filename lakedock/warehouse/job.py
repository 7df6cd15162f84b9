"""The job file: which run a ledger belongs to, and the type of each node's output."""

import difflib
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import MISSING, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from lakedock.errors import InvalidError

# One of SIMPLE_TYPES, a list of one type, or a record of types by field.
Type: TypeAlias = "str | list[Type] | dict[str, Type]"
SIMPLE_TYPES = ("text", "number", "bool", "json", "bytes", "image", "document")
_DEEPEST = 32


class JobError(InvalidError):
    code = "bad_job"

    def __init__(self, *problems: str) -> None:
        super().__init__("\n  ".join(["The job cannot be used:", *problems]))


@dataclass(frozen=True)
class Job:
    job_id: str
    spec_name: str
    spec_fingerprint: str
    model: str
    nodes: dict[str, Type]
    embedding_model: str | None = None
    rollup: str | None = None

    def __post_init__(self) -> None:
        if problems := list(_problems(vars(self))):
            raise JobError(*problems)


def load_job(source: Job | Mapping[str, Any] | str | PathLike[str]) -> Job:
    """A job from the path of a YAML file, or from the same keys in a mapping."""
    if isinstance(source, Job):
        return source
    keys = source if isinstance(source, Mapping) else _read(Path(source))
    if problems := list(_problems(keys)):
        raise JobError(*problems)
    return Job(**keys)


class _Loader(yaml.BaseLoader):
    """Keeps scalars as text: the fingerprint 0012 is no number, and the field `no` no boolean."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, value in node.value:
            if key.value in seen:
                raise JobError(f"Line {key.start_mark.line + 1} repeats the key {key.value}.")
            seen.add(key.value)
            if mapping[key.value] in ("", "~", "null", "Null", "NULL") and value.style is None:
                mapping[key.value] = None
        merged = mapping.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise JobError("<< takes the alias of a record, such as *common.")
            mapping = source | mapping
        return mapping


def _read(path: Path) -> Mapping[str, Any]:
    try:
        keys = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise JobError(f"{path} cannot be read: {error.strerror}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise JobError(f"{path} is not valid YAML{where}.") from None
    if not isinstance(keys, dict):
        raise JobError(f"{path} must hold keys such as job_id and nodes.")
    return keys


def _problems(keys: Mapping[str, Any]) -> Iterator[str]:
    known = tuple(field.name for field in fields(Job))
    for key in keys:
        if key not in known:
            yield f"{key} is not a key of a job. {_suggestion(key, known)}"
    for field in fields(Job):
        value = keys.get(field.name)
        if value is None and field.default is MISSING:
            yield f"{field.name} is missing."
        elif value is not None and field.name != "nodes" and not isinstance(value, str):
            yield f"{field.name} must be text."

    nodes, rollup = keys.get("nodes"), keys.get("rollup")
    if isinstance(nodes, dict):
        yield from _type_problems(nodes, ("nodes",))
        if isinstance(rollup, str) and rollup not in nodes:
            yield f"The rollup {rollup} is not under nodes. Declare its type there."
    elif nodes is not None:
        yield "nodes must give each node's type, as in `extract: {title: text}`."


def _type_problems(declared: object, path: tuple[str, ...]) -> Iterator[str]:
    where = ".".join(path)
    if len(path) > _DEEPEST:
        yield f"{where} is nested too deeply. Declare it as json."
    elif isinstance(declared, dict):
        for name, inner in declared.items():
            if isinstance(name, str) and name:
                yield from _type_problems(inner, (*path, name))
            else:
                yield f"Every name under {where} must be text, and not empty."
    elif isinstance(declared, list) and len(declared) == 1:
        yield from _type_problems(declared[0], (*path, "0"))
    elif isinstance(declared, list):
        yield f"{where} must name one type for its items, as in [text]."
    elif declared not in SIMPLE_TYPES:
        yield f"{where} has no known type. {_suggestion(declared, SIMPLE_TYPES)}"


def _suggestion(word: object, known: tuple[str, ...]) -> str:
    close = difflib.get_close_matches(str(word), known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Use one of {', '.join(known)}."
