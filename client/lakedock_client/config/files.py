"""Reading and writing the directory: VENDOR/PROJECT/FOLDER, with a YAML file at each level."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from lakedock_client.client import Json
from lakedock_client.config import yaml_text
from lakedock_client.config.model import KEYS, ROUTE_PATTERNS, Configuration
from lakedock_client.errors import InvalidError
from lakedock_client.paths import CODE_RULE, LEVELS, is_code

ANALYSTS = "analysts.yaml"
CONTRACT = "contract.yaml"
_NAMES_BY_DEPTH = ([ANALYSTS], ["vendor.yaml"], ["project.yaml"], ["folder.yaml", CONTRACT])
_ANALYST_KEYS: dict[str, type] = {"email": str, "active": bool, "service_account": bool}
_ROUTE_KEYS: dict[str, type] = dict.fromkeys((*ROUTE_PATTERNS, "folder"), str)
_TYPE_WORDS = {
    str: "text. Put it in quotes",
    list: "a list",
    dict: "a block of keys",
    bool: "true or false",
    int: "a whole number",
}


def read(directory: Path) -> Configuration:
    """Raise an error that names every faulty file."""
    config, problems = Configuration(), []
    for path in _yaml_files(directory):
        try:
            _add_file(config, directory, path)
        except InvalidError as error:
            problems.append(f"{directory / path}: {error.message}")
    if problems:
        raise InvalidError("\n".join(["Nothing was changed.", *problems]))
    if not config.entries:
        raise InvalidError(f"{directory} has no VENDOR/vendor.yaml. `config export` writes them.")
    config.entries = dict(sorted(config.entries.items()))
    return config


def write(directory: Path, config: Configuration) -> tuple[list[Path], list[Path]]:
    """Return the files that were written, and those that describe nothing on the server."""
    contents, written = dict(_contents(config)), []
    directory.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        if not _says_the_same(target := directory / path, content):
            target.parent.mkdir(parents=True, exist_ok=True)
            text = content if path.name == CONTRACT else yaml_text.dump(content)
            target.write_bytes(text.encode())
            written.append(target)
    ours = filter(_is_in_place, _yaml_files(directory))
    return written, [directory / path for path in ours if path not in contents]


def same_text(one: str, other: str) -> bool:
    """Git may change the line ends of a checkout."""
    return one.replace("\r\n", "\n") == other.replace("\r\n", "\n")


def _contents(config: Configuration) -> Iterator[tuple[Path, Any]]:
    if config.analysts:
        yield Path(ANALYSTS), list(config.analysts.values())
    for codes, entry in config.entries.items():
        level = LEVELS[len(codes) - 1]
        yield Path(*codes, f"{level}.yaml"), {k: entry[k] for k in KEYS[level] if k in entry}
        if "contract" in entry:
            yield Path(*codes, CONTRACT), entry["contract"]


def _says_the_same(path: Path, content: Any) -> bool:
    """Such a file is not written again, so that it keeps its comments."""
    with suppress(FileNotFoundError, InvalidError):
        return same_text(_text(path), content) if path.name == CONTRACT else _load(path) == content
    return False


def _yaml_files(directory: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, children, names in os.walk(directory, onerror=refuse):
        children[:] = sorted(name for name in children if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith((".yaml", ".yml")) and not name.startswith("."):
                yield Path(parent, name).relative_to(directory)


def _is_in_place(path: Path) -> bool:
    codes = path.parent.parts
    return len(codes) <= 3 and path.name in _NAMES_BY_DEPTH[len(codes)] and all(map(is_code, codes))


def _add_file(config: Configuration, directory: Path, path: Path) -> None:
    codes = path.parent.parts
    if not _is_in_place(path):
        raise InvalidError(
            f"The files are {ANALYSTS}, VENDOR/vendor.yaml, VENDOR/PROJECT/project.yaml, and "
            f"folder.yaml and {CONTRACT} in VENDOR/PROJECT/FOLDER. A code is {CODE_RULE}."
        )
    for depth, level in enumerate(LEVELS[: len(codes)], 1):
        if not (needed := directory.joinpath(*codes[:depth], f"{level}.yaml")).exists():
            raise InvalidError(f"It needs {needed}, with at least a name.")
    if path.name == ANALYSTS:
        config.analysts = _analysts(_load(directory / path))
    elif path.name == CONTRACT:
        config.entries.setdefault(codes, {})["contract"] = _text(directory / path)
    else:
        entry = _entry(_load(directory / path), LEVELS[len(codes) - 1])
        config.entries.setdefault(codes, {}).update(entry)


def _entry(document: Any, level: str) -> Json:
    entry = _block(document, KEYS[level], required="name")
    if "grants" in entry:
        entry["grants"] = sorted(set(map(_address, entry["grants"])))
    if "routes" in entry:
        entry["routes"] = [_route(route) for route in entry["routes"]]
    return entry


def _route(document: Any) -> Json:
    route = _block(document, _ROUTE_KEYS)
    if "folder" not in document:
        raise InvalidError("Give each route a `folder`, or `folder: null` to drop what it takes.")
    return route | {"folder": document["folder"]}


def _analysts(document: Any) -> dict[str, Json]:
    if not isinstance(document, list | None):
        raise InvalidError("Write a list, such as `- email: name@example.com`.")
    listed = [_block(each, _ANALYST_KEYS, required="email") for each in document or ()]
    return {_address(each["email"]): each | {"email": _address(each["email"])} for each in listed}


def _address(value: Any) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[^@\s]+@[^@\s]+", value.strip())):
        raise InvalidError(f"{value!r} is not an address such as name@example.com.")
    return value.strip().lower()


def _block(document: Any, types: dict[str, type], required: str | None = None) -> Json:
    """A key whose value is null counts as left out."""
    if not isinstance(document, dict):
        raise InvalidError(f"Write a block with these keys: {', '.join(types)}.")
    for key, value in document.items():
        if key not in types:
            meant = get_close_matches(key, types, 1) or types
            raise InvalidError(f"{key!r} is not a key here. Use {', '.join(meant)}.")
        if value is not None and type(value) is not types[key]:
            raise InvalidError(f"`{key}` must be {_TYPE_WORDS[types[key]]}.")
    if required and not document.get(required):
        raise InvalidError(f"`{required}` is missing.")
    return {key: value for key, value in document.items() if value is not None}


def _load(path: Path) -> Any:
    try:
        document = yaml_text.load(_text(path))
        json.dumps(document, allow_nan=False)
    except yaml.MarkedYAMLError as error:
        line = f"Line {error.problem_mark.line + 1}" if error.problem_mark else "Not YAML"
        raise InvalidError(f"{line}: {error.problem}.") from None
    except (yaml.YAMLError, TypeError, ValueError):
        raise InvalidError("Use only text, numbers, true, false, lists and blocks.") from None
    return document


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidError("Save it as UTF-8.") from None
