"""The third check: Trino's own access rules, generated from the registry.

They are derived from the grants by different code than the text and plan checks use, so that one
bug cannot defeat all three. The first rule that matches decides, and no match means denial.
"""

import re
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterator

from cachetools import LRUCache
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lakedock.access import Actor
from lakedock.access.views import ViewAccess
from lakedock.names import CATALOG, STAGING, Layer
from lakedock.registry.folders import removed_tables
from lakedock.sql import sessions
from lakedock.sql.trino import PIPELINE_CATALOG, SYSTEM_USER
from registry_schema import (
    Folder,
    Grant,
    Job,
    JobKind,
    JobState,
    Project,
    Role,
    Token,
    User,
    Vendor,
    View,
)

# How long Trino keeps the rules (`security.refresh-period` in conf/trino).
REFRESH_SECONDS = 0.25

Rule = dict[str, object]

_LAYERS = "|".join(Layer)
_LISTED = f"{_LAYERS}|information_schema"
# This matches no `$`, so it excludes the metadata tables that show history.
_ANY_NAME = "[a-z0-9_]+"
_NOTHING = "(?!)"

_first_seen: LRUCache[str, tuple[Hashable, float]] = LRUCache(maxsize=4096)
_first_seen_lock = threading.Lock()


def generate(session: Session) -> dict[str, list[Rule]]:
    patterns = _table_patterns(session)
    views = ViewAccess.of(session)
    open_views = views.open_tables()
    for email, table in views.readers(session):
        patterns[email].append(table)
    building = [view for view in _building(session, views) if not views.is_blocked(view)]
    return {
        "catalogs": [
            {"user": builder_user(_ANY_NAME), "catalog": PIPELINE_CATALOG, "allow": "all"},
            {"catalog": f"{CATALOG}|system", "allow": "read-only"},
        ],
        "schemas": [],
        "tables": [
            _read_rule(SYSTEM_USER, [".*"]),
            _deny_rule(views.graph.views.keys() - open_views | removed_tables(session)),
            *(_read_rule(email, tables) for email, tables in patterns.items()),
            *_token_rules(session, patterns),
            *(
                _read_rule(builder_user(view.table), patterns[view.owner.email])
                for view in building
            ),
            *map(_staging_write_rule, building),
            {"catalog": "system", "schema": "jdbc|metadata", "privileges": ["SELECT"]},
            # This lists the schemas, also to someone who has no grant yet.
            {"catalog": CATALOG, "schema": _LISTED, "table": _NOTHING, "privileges": ["SELECT"]},
        ],
        "queries": [{"allow": ["execute"]}],
        "system_session_properties": [
            {"property": "|".join((*sessions.LIMITS, *sessions.PROPERTIES)), "allow": True}
        ],
        "catalog_session_properties": [{"property": "statistics_enabled", "allow": True}],
        "impersonation": [],
        "system_information": [],
    }


def user_of(actor: Actor) -> str:
    """The Trino user that runs the actor's queries. A scoped token has one of its own."""
    return _token_user(actor.email, actor.token_id) if actor.scopes else actor.email


def builder_user(view_table: str) -> str:
    """The Trino user that builds a view."""
    return f"lakedock:{view_table}"


def wait_until_loaded(user: str, access: Hashable) -> None:
    """Wait until Trino's rules are at least as new as `access`, which was just read.

    Trino fetches the rules again whenever it needs them and its copy is older than
    `REFRESH_SECONDS`. So one such wait is enough, and it is needed only when `access` has changed.
    """
    now = time.monotonic()
    with _first_seen_lock:
        if user not in _first_seen or _first_seen[user][0] != access:
            _first_seen[user] = access, now
        since = _first_seen[user][1]
    time.sleep(max(since + REFRESH_SECONDS - now, 0))


def _table_patterns(session: Session) -> dict[str, list[str]]:
    """For each active user's address, patterns of the table names that they may read."""
    patterns = defaultdict(list)
    users = select(User.email, User.role, Vendor.code).outerjoin(Vendor).where(User.active)
    for email, role, vendor in session.execute(users.where(User.role != Role.ANALYST)):
        patterns[email].append(".*" if role is Role.ADMIN else f"{vendor}__{_ANY_NAME}")
    grants = (
        select(User.email, Vendor.code, Project.code, Folder.code)
        .join_from(Grant, User)
        .join(Vendor, Vendor.id == Grant.vendor_id)
        .outerjoin(Project, Project.id == Grant.project_id)
        .outerjoin(Folder, Folder.id == Grant.folder_id)
        .where(User.active, User.role == Role.ANALYST)
    )
    # No code holds two underscores in a row, so `acme__` cannot match `acme_two`.
    for email, vendor, project, folder in session.execute(grants):
        patterns[email].append("__".join(filter(None, (vendor, project, folder or _ANY_NAME))))
    return patterns


def _token_rules(session: Session, patterns: dict[str, list[str]]) -> Iterator[Rule]:
    """A scoped token reads the tables that both its scopes and its user's patterns name."""
    tokens = select(User.email, Token.id, Token.scopes).join_from(Token, User)
    is_live = Token.revoked_at.is_(None) & (Token.expires_at > func.now()).is_not(False)
    for email, token_id, scopes in session.execute(
        tokens.where(User.active, is_live, Token.scopes.is_not(None))
    ):
        named = (scope.removeprefix("read:") for scope in scopes or () if scope.startswith("read:"))
        allowed = "|".join(patterns.get(email, ()))
        if tables := [table for table in named if re.fullmatch(allowed, table)]:
            yield _read_rule(_token_user(email, token_id), tables)


def _token_user(email: str, token_id: uuid.UUID | None) -> str:
    return f"{email}:{token_id}"  # No address holds a colon.


def _building(session: Session, views: ViewAccess) -> list[View]:
    running = select(Job.target).filter_by(kind=JobKind.BUILD_VIEW, state=JobState.RUNNING)
    return list(filter(None, map(views.graph.views.get, session.scalars(running))))


def _deny_rule(tables: set[str]) -> Rule:
    """A rule that denies these tables, and their `$` tables, to everyone including admins."""
    return {"catalog": CATALOG, "table": f"({'|'.join(sorted(tables))})([$].*)?", "privileges": []}


def _staging_write_rule(view: View) -> Rule:
    return {
        "user": builder_user(view.table),
        "catalog": PIPELINE_CATALOG,
        "schema": STAGING,
        "table": view.table,
        "privileges": ["OWNERSHIP", "INSERT"],
    }


def _read_rule(user: str, tables: list[str]) -> Rule:
    return {
        "user": re.escape(user),
        "catalog": CATALOG,
        "schema": _LAYERS,
        "table": "|".join(tables),
        "privileges": ["SELECT"],
    }
