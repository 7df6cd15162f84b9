"""Changes and their effects, in words."""

import json
from collections.abc import Iterator
from typing import Any

from lakedock_client.client import Json
from lakedock_client.config.applying import Outcome
from lakedock_client.config.plan import Change
from lakedock_client.paths import LEVELS
from lakedock_client.tables import printable

_MOST_FILES = 20


def describe(outcome: Outcome) -> str:
    lines = [*_change_lines(outcome.change)]
    if outcome.job:
        lines += (f"  {line}" for line in _effects(outcome.job))
    if outcome.error:
        lines += (f"  {line}" for line in f"Refused: {outcome.error}".splitlines())
    return "\n".join(map(printable, lines))


def describe_withheld(change: Change) -> str:
    how = "--prune and `legal_hold: false`" if change.key == "legal_hold" else "--prune"
    lines = (f"Only with {how}: {line}" for line in _change_lines(change))
    return "\n".join(map(printable, lines))


def _change_lines(change: Change) -> Iterator[str]:
    place = "/".join(change.codes) or "analysts"
    return (f"{place}: {words}" for words in _words(change))


def _words(change: Change) -> Iterator[str]:
    before, after = change.before, change.after
    match change.key:
        case "analyst":
            yield f"add {after}, with no password"
        case "name" if before is None:
            yield f"add the {LEVELS[len(change.codes) - 1]} {_shown(after)}"
        case "grant":
            yield f"grant to {after}" if after else f"revoke the grant of {before}"
        case "contract":
            yield f"{'add' if not before else 'change' if after else 'remove'} the contract"
        case "legal_hold":
            yield f"{'set' if after else 'lift'} the legal hold"
        case "routes":
            yield from _route_words(before or [], after or [])
        case key:
            yield from _setting_words(key, before, after)


def _route_words(before: list[Json], after: list[Json]) -> Iterator[str]:
    yield from (f"remove the route {_shown(route)}" for route in before if route not in after)
    yield from (f"add the route {_shown(route)}" for route in after if route not in before)
    if [each for each in before if each in after] != [each for each in after if each in before]:
        yield "reorder the routes"


def _setting_words(key: str, before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, dict | None) and isinstance(after, dict | None) and (before or after):
        before, after = before or {}, after or {}
        for name in after | before:
            if before.get(name) != after.get(name):
                yield from _setting_words(f"{key}.{name}", before.get(name), after.get(name))
    elif after is None:
        yield f"remove {key}, which is {_shown(before)}"
    else:
        yield f"set {key} to {_shown(after)}" + (
            "" if before is None else f", from {_shown(before)}"
        )


def _effects(job: Json) -> Iterator[str]:
    result = job["result"]
    problems, changes = result.get("problems", []), result.get("changes", [])
    if job["state"] == "failed" and not problems:
        yield f"Refused: its job, {job['id']}, failed. See the folder's page."
    for problem in problems[:_MOST_FILES]:
        yield f"Refused: {': '.join(filter(None, (problem['name'], problem['error'])))}"
    for change in changes[:_MOST_FILES]:
        before, after = change["before"], change["after"]
        counts = (
            f"{'kept' if name == 'silver' else name} {before[name]:,} -> {after[name]:,}"
            for name in ("read", "silver", "duplicates", "rejected")
            if before[name] != after[name]
        )
        yield f"{change['name']}: {', '.join(counts)}"
    if more := len(problems[_MOST_FILES:]) + len(changes[_MOST_FILES:]):
        yield f"More files: {more:,}. All are in /api/jobs/{job['id']}."
    if (gold := result.get("gold")) and gold["after"] is not None:
        yield f"Gold rows: {gold['before'] or 0:,} -> {gold['after']:,}"
    for column in result.get("columns", ()):
        before, after = column["before"] or "none", column["after"] or "none"
        yield f"Column {column['name']}: {before} -> {after}"
    if views := result.get("views"):
        yield f"Views that read it: {', '.join(views)}"
    yield from (f"Warning: {warning}" for warning in result.get("warnings", ()))


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
