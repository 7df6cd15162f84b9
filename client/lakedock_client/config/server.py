"""Reading a server's configuration through the API."""

import re
from collections.abc import Iterator

from lakedock_client.client import Client, Json
from lakedock_client.config.model import ROUTE_PATTERNS, Codes, Configuration, without_unset
from lakedock_client.paths import LEVELS, url_of

_EXPECTATION_KEYS = ("schedule", "timezone", "graceMinutes", "rowsWithin")
_PAGE = 1000


def users_of(client: Client) -> dict[str, Json]:
    """Every user, by address."""
    return {user["email"]: user for user in client.items("/api/users", limit=_PAGE)}


def grants_of(client: Client, **filters: str) -> Iterator[tuple[Codes, Json]]:
    for grant in client.items("/api/grants", limit=_PAGE, **filters):
        yield tuple(grant[level] for level in LEVELS if grant[level]), grant


def fetch(client: Client) -> Configuration:
    # Children are listed before their parents, so that none that is made meanwhile lacks one.
    grants = list(grants_of(client))
    expectations = list(client.items("/api/expectations", limit=_PAGE))
    entries = dict(sorted(_entries(client)))
    for expectation in expectations:
        if entry := entries.get(tuple(expectation["folder"].split("/"))):
            entry["expectation"] = expectation_of(expectation)

    users, analysts = {user["id"]: user for user in users_of(client).values()}, {}
    for codes, grant in sorted(grants, key=lambda each: users[each[1]["user"]]["email"]):
        if entry := entries.get(codes):
            user = users[grant["user"]]
            entry.setdefault("grants", []).append(user["email"])
            analysts[user["email"]] = _analyst(user)
    return Configuration(entries, analysts)


def expectation_of(answer: Json) -> Json:
    return without_unset({snake_case(key): answer[key] for key in _EXPECTATION_KEYS})


def route_of(answer: Json) -> Json:
    return without_unset({key: answer[key] for key in ROUTE_PATTERNS}) | {
        "folder": answer["folder"]
    }


def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _entries(client: Client) -> Iterator[tuple[Codes, Json]]:
    for folder in client.items("/api/folders", limit=_PAGE):
        codes = tuple(folder["path"].split("/"))
        keys = ("name", "reading", "newFileReading", "legalHold", "retentionDays")
        entry = without_unset({snake_case(key): folder[key] for key in keys})
        if version := folder["contractVersion"]:
            entry["contract"] = client.read(f"{url_of(*codes)}/contract", version=version).text
        yield codes, entry
    for project in client.items("/api/projects", limit=_PAGE):
        codes = (project["vendor"], project["code"])
        routes = client.get(f"{url_of(*codes)}/routes")["routes"]
        yield codes, without_unset({"name": project["name"], "routes": list(map(route_of, routes))})
    for vendor in client.items("/api/vendors", limit=_PAGE):
        yield (vendor["code"],), {"name": vendor["name"]}


def _analyst(user: Json) -> Json:
    analyst = without_unset({"email": user["email"], "service_account": user["serviceAccount"]})
    return analyst if user["active"] else analyst | {"active": False}
