"""A project's routes, which send each part of a delivery to its folder."""

import re
from collections.abc import Collection, Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from lakedock.access import audit
from lakedock.contracts.problems import suggest
from lakedock.crypto import pgp
from lakedock.errors import InvalidError
from lakedock.registry.db import lock_until_commit
from registry_schema import Folder, Project
from registry_schema.inbox import Route

MOST_ROUTES = 200
LONGEST_PATTERN = 200


class RouteRule(NamedTuple):
    """A pattern that is None matches anything. Without a folder, the parts are not wanted."""

    file: str | None = None
    member: str | None = None
    sheet: str | None = None
    folder: str | None = None

    def takes(self, file: str, member: str | None, sheet: str | None) -> bool:
        # A vendor that starts to encrypt its files needs no new routes.
        is_file = _matches(self.file, file) or _matches(self.file, pgp.SUFFIX.sub("", file))
        return is_file and _matches(self.member, member) and _matches(self.sheet, sheet)


class Destination(Enum):
    """Where a part goes if it goes to no folder."""

    WAITS = auto()
    NOT_WANTED = auto()


class Router:
    def __init__(self, session: Session, project: Project) -> None:
        self.project = project
        self._rules, self._folders = routes_of(session, project), folders_of(session, project)

    def destination(self, file: str, member: str | None, sheet: str | None) -> Folder | Destination:
        rule = next((each for each in self._rules if each.takes(file, member, sheet)), None)
        if rule and rule.folder is None:
            return Destination.NOT_WANTED
        folder = self._folders.get(rule.folder or "") if rule else None
        return folder if folder and not folder.frozen_at else Destination.WAITS


def lock_inbox(session: Session, project: Project) -> None:
    """Take this before the lock of any of the project's folders."""
    lock_until_commit(session, f"inbox {project.id}")


def routes_of(session: Session, project: Project) -> list[RouteRule]:
    query = select(Route).filter_by(project_id=project.id).order_by(Route.position)
    return [
        RouteRule(each.file, each.member, each.sheet, each.folder.code if each.folder else None)
        for each in session.scalars(query)
        if not (each.folder and each.folder.removed_at)
    ]


def folders_of(session: Session, project: Project) -> dict[str, Folder]:
    query = select(Folder).filter_by(project_id=project.id, removed_at=None).order_by(Folder.code)
    return {folder.code: folder for folder in session.scalars(query)}


def set_routes(
    session: Session, project: Project, rules: Sequence[RouteRule], *, actor: str
) -> None:
    """Replace all of the project's routes. The first that matches a part decides."""
    lock_inbox(session, project)
    folders = folders_of(session, project)
    rules = checked_routes(rules, folders)
    if rules == routes_of(session, project):
        return
    session.execute(delete(Route).filter_by(project_id=project.id))
    for position, (file, member, sheet, code) in enumerate(rules):
        route = Route(project_id=project.id, position=position, file=file, member=member)
        route.sheet, route.folder = sheet, folders[code] if code else None
        session.add(route)
    detail = {"vendor": project.vendor.code, "project": project.code}
    routes = [rule._asdict() for rule in rules]
    audit.record(session, actor, "project:routes", audit.OK, **detail, routes=routes)


def checked_routes(rules: Sequence[RouteRule], folders: Collection[str]) -> list[RouteRule]:
    """The rules as they would be stored in a project whose folders have these codes."""
    if len(rules) > MOST_ROUTES:
        raise InvalidError(f"A project can have {MOST_ROUTES} routes.", code="invalid_route")
    return [_checked(rule, number, folders) for number, rule in enumerate(rules, 1)]


def _checked(rule: RouteRule, number: int, folders: Collection[str]) -> RouteRule:
    file, member, sheet = ((pattern or "").strip() or None for pattern in rule[:3])
    if rule.folder == "":
        fault = "has no folder. Choose one, or say that its parts are not wanted."
    elif rule.folder is not None and rule.folder not in folders:
        fault = f"names {rule.folder}, which is no folder here.{suggest(rule.folder, folders)}"
    elif not (file or member or sheet):
        fault = "has no pattern. Give one for the file, the member or the sheet. * takes all."
    elif any(len(each or "") > LONGEST_PATTERN for each in (file, member, sheet)):
        fault = f"has a pattern of more than {LONGEST_PATTERN} characters."
    else:
        return RouteRule(file, member, sheet, rule.folder)
    raise InvalidError(f"Route {number} {fault}", code="invalid_route")


def _matches(pattern: str | None, name: str | None) -> bool:
    """Letter case makes no difference, nor does the directory of a zip's member."""
    if pattern is None or pattern == "*":
        return True
    if name is None:
        return False
    pattern, name = pattern.casefold(), name.strip().casefold()
    spellings = (name, re.split(r"[/\\]", name)[-1])
    return any(each == pattern or fnmatchcase(each, pattern) for each in spellings)
