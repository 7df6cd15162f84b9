"""Working out what must change on the server for it to match the files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lakedock_client.client import Client, Json
from lakedock_client.config import server
from lakedock_client.config.files import ANALYSTS, same_text
from lakedock_client.config.model import ROUTE_PATTERNS, Codes, Configuration, without_unset
from lakedock_client.errors import InvalidError


@dataclass(frozen=True)
class Change:
    """One key of one entry. Each grant is a change of its own, whose value is an address."""

    codes: Codes
    key: str
    before: Any
    after: Any


@dataclass
class Plan:
    new_analysts: list[Json] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    withheld: list[Change] = field(default_factory=list)  # Removals that were not asked for.
    unlisted: list[Codes] = field(default_factory=list)  # Entries that only the server has.
    targets: dict[Codes, Json] = field(default_factory=dict)  # Each entry as it will be.


def make_plan(client: Client, wanted: Configuration, *, prune: bool) -> Plan:
    """Change nothing, and raise an error that lists all that the server would find invalid."""
    present, users, plan = server.fetch(client).entries, server.users_of(client), Plan()
    plan.new_analysts = [each for email, each in wanted.analysts.items() if email not in users]
    plan.unlisted = [
        codes
        for codes in present
        if codes not in wanted.entries and (len(codes) == 1 or codes[:-1] in wanted.entries)
    ]
    roles = dict.fromkeys(wanted.analysts, "analyst") | {e: u["role"] for e, u in users.items()}
    known, problems = present.keys() | wanted.entries.keys(), []
    for codes, entry in wanted.entries.items():
        try:
            _check_references(codes, entry, roles, known)
            _add_entry(client, plan, codes, present.get(codes, {}), entry, prune)
        except InvalidError as error:
            problems.append(f"{'/'.join(codes)}: {error.message}")
    if problems:
        raise InvalidError("\n".join(["Nothing was changed.", *problems]))
    return plan


def _check_references(codes: Codes, entry: Json, roles: dict[str, str], known: set[Codes]) -> None:
    for email in entry.get("grants", ()):
        if email not in roles:
            raise InvalidError(f"No user has the address {email}. To add one, use {ANALYSTS}.")
        if roles[email] != "analyst":
            raise InvalidError(f"Grants are for analysts, and {email} has the {roles[email]} role.")
    for route in entry.get("routes", ()):
        if route["folder"] is not None and (*codes, route["folder"]) not in known:
            raise InvalidError(f"A route leads to {route['folder']}, which is not a folder here.")


def _add_entry(
    client: Client, plan: Plan, codes: Codes, present: Json, wanted: Json, prune: bool
) -> None:
    if "contract" in present and same_text(present["contract"], wanted.get("contract", "")):
        wanted = wanted | {"contract": present["contract"]}
    target = asked = _as_stored(client, codes, present, wanted)
    if not prune and (filled := _filled(present, asked, wanted)) != asked:
        target = _as_stored(client, codes, present, filled)
    # Files from before a hold lack it, so lifting one takes both the word and the option.
    if present.get("legal_hold") and not (prune and wanted.get("legal_hold") is False):
        target = target | {"legal_hold": True}
    plan.targets[codes] = target
    plan.changes += _differences(codes, present, target)
    plan.withheld += _differences(codes, target, asked)


def _filled(present: Json, asked: Json, written: Json) -> Json:
    """The entry that was asked for, with all that the server has and the files leave out."""
    entry: Json = _merged(present, asked)
    # Null, or a default such as `repeats: drop`, is not stored. Only `written` shows it.
    for key in ("reading", "new_file_reading", "expectation"):
        for name in written.get(key, {}).keys() - asked.get(key, {}).keys():
            if written[key][name] != {}:  # An empty block only leaves its entries out.
                entry[key] = {k: v for k, v in entry.get(key, {}).items() if k != name}
    # The server fills in an expectation's defaults, which must not replace what it has.
    if "expectation" in asked:
        given = set(map(server.snake_case, written["expectation"]))
        kept = {k: v for k, v in present.get("expectation", {}).items() if k not in given}
        entry["expectation"] = entry["expectation"] | kept
    if "grants" in present:
        entry["grants"] = sorted({*present["grants"], *entry["grants"]})
    if "routes" in present:
        entry["routes"] = routes = list(asked.get("routes", ()))
        listed = set(map(_patterns, routes))
        for position, route in enumerate(present["routes"]):
            if _patterns(route) not in listed:
                routes.insert(position, route)  # The first route that matches wins.
    return entry


def _merged(present: Any, wanted: Any) -> Any:
    if not (isinstance(present, dict) and isinstance(wanted, dict)):
        return wanted
    return present | {key: _merged(present.get(key), value) for key, value in wanted.items()}


def _patterns(route: Json) -> tuple[str | None, ...]:
    return tuple(route.get(key) for key in ROUTE_PATTERNS)


def _as_stored(client: Client, codes: Codes, present: Json, entry: Json) -> Json:
    """Have the server check the entry and spell it its own way, as a tab for `tab`."""
    entry = without_unset(entry)
    if entry == present:
        return entry
    body = {key: value for key, value in entry.items() if key not in ("grants", "legal_hold")}
    for key in ("contract", "retention_days"):
        if body.get(key) == present.get(key):
            body.pop(key, None)
    if present and "retention_days" in body:
        body["folder"] = "/".join(codes)
    stored = client.post("/api/config/check", body)
    return without_unset(
        entry
        | {server.snake_case(key): stored[key] for key in ("name", "reading", "newFileReading")}
        | {"expectation": stored["expectation"] and server.expectation_of(stored["expectation"])}
        | {"routes": [server.route_of(route) for route in stored["routes"]]}
    )


def _differences(codes: Codes, before: Json, after: Json) -> Iterator[Change]:
    for key in dict.fromkeys(["name", *after, *before]):
        if key == "grants":
            old, new = before.get(key, ()), after.get(key, ())
            yield from (Change(codes, "grant", None, email) for email in new if email not in old)
            yield from (Change(codes, "grant", email, None) for email in old if email not in new)
        elif before.get(key) != after.get(key):
            yield Change(codes, key, before.get(key), after.get(key))
