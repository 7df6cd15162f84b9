"""The registry's list of what Trino has in hand: users' queries, their checks, and view builds."""

import hmac
import uuid
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select, update

from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from lakedock.sql import crashes, growth, trino
from lakedock.sql.lexer import tokenize
from lakedock.sql.running import IDLE_LIMIT, async_commit_transaction
from lakedock.sql.sealing import seal, unseal
from lakedock.sql.statements import Statement
from lakedock.sql.trino import Context, Lane
from registry_schema.queries import TrinoQuery

_SEAL = "query to run again"


def add(statement: Statement, context: Context, author: str, *, is_user_sql: bool) -> uuid.UUID:
    """List a statement, unless it is likely to stop Trino."""
    worst_value_bytes = growth.check(statement) if is_user_sql else 0
    fingerprint = _fingerprint(statement)
    is_build = context.lane is Lane.BUILDS
    longest = timedelta(seconds=get_settings().query_max_seconds) + IDLE_LIMIT
    with async_commit_transaction() as session:
        crashes.require_unblamed(session, fingerprint, for_good=is_build)
        if is_user_sql and not is_build:
            crashes.require_good_standing(session, author)
        session.execute(delete(TrinoQuery).where(_is_silent_for(longest)))
        query = TrinoQuery(
            id=uuid.uuid4(),
            trino_user=context.user,
            author=author,
            fingerprint=fingerprint,
            suspicion=int(worst_value_bytes),
            running_since=func.now(),
        )
        session.add(query)
    return query.id


def note_read(query_id: uuid.UUID, *, is_running: bool, memory: int = 0) -> None:
    _change(
        query_id,
        read_at=func.now(),
        running_since=func.coalesce(TrinoQuery.running_since, func.now()) if is_running else None,
        suspicion=func.greatest(TrinoQuery.suspicion, memory),
    )


def note_sent_again(query_id: uuid.UUID) -> None:
    _change(query_id, read_at=func.now(), running_since=func.now(), lost=False)


def keep_request(query_id: uuid.UUID, sql: str, context: Context) -> None:
    """Let another process send the query again. Its text may hold a personal value."""
    _change(query_id, request=seal(_SEAL, [sql, asdict(context)]))


def request_of(query_id: uuid.UUID) -> tuple[str, Context] | None:
    with transaction() as session:
        sealed = session.scalar(select(TrinoQuery.request).filter_by(id=query_id))
    if not (request := sealed and unseal(_SEAL, sealed)):
        return None
    sql, context = request
    return sql, Context(**context | {"lane": Lane(context["lane"])})


def require_unblamed(query_id: uuid.UUID, uptime: timedelta | None) -> None:
    """Raise if this query is taken to have stopped Trino. `uptime` is that of the new one."""
    with transaction() as session:
        if uptime is not None:
            crashes.record_restart(session, uptime)
    with transaction() as session:
        if query := session.get(TrinoQuery, query_id):
            crashes.require_unblamed(session, query.fingerprint)


def remove(query_id: uuid.UUID, *, succeeded: bool = False) -> None:
    ended = delete(TrinoQuery).filter_by(id=query_id).returning(TrinoQuery.fingerprint)
    with async_commit_transaction() as session:
        if (fingerprint := session.scalar(ended)) and succeeded:
            crashes.acquit(session, fingerprint)


def note_cancelled(query_id: uuid.UUID) -> None:
    """It stays listed, since Trino does not stop a function midway and may yet die of it."""
    _change(query_id, cancelled=True, request=None, read_at=func.now())


def make_room(waiting_id: uuid.UUID) -> None:
    """Cancel the query that has held a slot unread for longest, so that a waiting one can start.

    Someone who holds a slot can free only their own, and only when they read none of them.
    """
    is_paused = _is_silent_for(timedelta(seconds=get_settings().query_pause_seconds))
    listed = select(TrinoQuery, is_paused).filter_by(cancelled=False).order_by(TrinoQuery.read_at)
    with transaction() as session:
        author = session.scalar(select(TrinoQuery.author).filter_by(id=waiting_id))
        queries = session.execute(listed).all()
    users = {query.trino_user for query, paused in queries if paused or query.author == author}
    # Only Trino knows whether a silent client's query has started or ended.
    slots = {label: id for user in users for label, id in trino.slots_of(user).items()}
    holders = [(query, paused) for query, paused in queries if query.id.hex in slots]
    own = [(query, paused) for query, paused in holders if query.author == author]
    candidates = own or [(query, paused) for query, paused in holders if paused]
    if candidates and all(paused for _, paused in candidates):
        query, _ = candidates[0]
        note_cancelled(query.id)
        trino.cancel_by_id(slots[query.id.hex], query.trino_user)


def _is_silent_for(time: timedelta) -> ColumnElement[bool]:
    return TrinoQuery.read_at < func.now() - time


def _change(query_id: uuid.UUID, **values: Any) -> None:
    with async_commit_transaction() as session:
        session.execute(update(TrinoQuery).filter_by(id=query_id).values(**values))


def _fingerprint(statement: Statement) -> str:
    """The same for any layout and comments. It is keyed, so that no value in it can be guessed."""
    texts = (statement.text, *statement.prepared.values())
    words = [token.key or token.text for text in texts for token in tokenize(text)]
    secret = get_settings().trino_secret.get_secret_value().encode()
    return hmac.digest(secret, repr(words).encode(), "sha256").hex()
