"""The registry's list of running queries, which all web workers share.

A query's audit entry is written when it ends, which happens exactly once. Removing it from the list
cancels it: the worker that reads its pages finds it gone, and tells Trino.
"""

import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from lakedock.access import Actor, audit
from lakedock.errors import ConflictError, LakedockError
from lakedock.registry.db import lock_until_commit, transaction
from lakedock.settings import get_settings
from lakedock.sql.errors import TooManyQueriesError
from lakedock.sql.lexer import redact
from lakedock.sql.rights import TableName
from lakedock.sql.statements import Statement
from registry_schema import RunningQuery

CANCELLED = "cancelled"
ABANDONED = "abandoned"

# Trino drops a query whose client is silent for this long (`query.client.timeout`).
IDLE_LIMIT = timedelta(minutes=5)
_IS_IDLE = RunningQuery.seen_at < func.now() - IDLE_LIMIT
_MAX_AUDITED_SQL_LENGTH = 20_000
_PLAIN_NAME = re.compile(r"[a-z0-9_$.]{1,200}")


@contextmanager
def async_commit_transaction() -> Iterator[Session]:
    # This commit does not wait for the disk. A crash can then lose a running query's row, which
    # only cancels the query.
    with transaction() as session:
        session.execute(text("SET LOCAL synchronous_commit = off"))
        yield session


def admit(
    session: Session, query_id: uuid.UUID, actor: Actor, action: str, statement: Statement
) -> None:
    # Admit one query at a time for each user, or two could both take the last free slot.
    lock_until_commit(session, f"queries:{actor.id}")
    is_over = _IS_IDLE | (RunningQuery.finished & (RunningQuery.id == query_id))
    counts = select(func.count().filter(_is_running(actor)), func.count().filter(is_over))
    running, over = session.execute(counts).one()
    if running >= (limit := get_settings().max_queries_per_user):
        raise TooManyQueriesError(
            f"You have {limit} queries running, which is the limit. Wait for one to end, or "
            "cancel one on the SQL page. A result that is left half read counts for five minutes."
        )
    if over:
        _end(session, is_over & ~RunningQuery.finished, ABANDONED)
        session.execute(delete(RunningQuery).where(is_over))
    added = insert(RunningQuery).values(
        id=query_id,
        user_id=actor.id,
        actor=actor.email,
        action=action,
        sql=audited_sql(statement),
        tables=list(map(str, statement.tables)),
    )
    if not session.scalar(added.on_conflict_do_nothing().returning(RunningQuery.id)):
        raise ConflictError("A running query has this id. Choose a new random one.")


def queries_of(session: Session, actor: Actor) -> Sequence[RunningQuery]:
    """The user's running queries, oldest first. A scoped token sees those of its tables."""
    found = select(RunningQuery).where(_is_running(actor)).order_by(RunningQuery.started_at)
    return [query for query in session.scalars(found) if is_in_scope(actor, query.tables)]


def is_in_scope(actor: Actor, tables: Iterable[str]) -> bool:
    return all(actor.has_read_scope(name.rpartition(".")[2]) for name in tables)


def tables_of(session: Session, query_id: uuid.UUID, actor: Actor) -> frozenset[TableName]:
    names = session.scalar(select(RunningQuery.tables).where(_owned(query_id, actor))) or ()
    return frozenset(TableName(*name.split(".", 2)) for name in names)


def touch(session: Session, query_id: uuid.UUID, actor: Actor) -> bool:
    """Note that the query is still being read. False if it has been cancelled."""
    seen = update(RunningQuery).where(_owned(query_id, actor)).values(seen_at=func.now())
    return session.scalar(seen.returning(RunningQuery.id)) is not None


def end(
    session: Session, query_id: uuid.UUID, actor: Actor, outcome: str, **detail: object
) -> bool:
    """False if `actor` has no such query, or it has ended already."""
    return _end(session, _owned(query_id, actor) & ~RunningQuery.finished, outcome, **detail)


def end_abandoned(session: Session) -> None:
    """Give the queries that were left half read their entries, before the audit log is read."""
    _end(session, _IS_IDLE & ~RunningQuery.finished, ABANDONED)


def record_refusal(actor: Actor, action: str, sent: Statement | str, error: LakedockError) -> None:
    """Audit a query that was refused before it entered the list."""
    tables = () if isinstance(sent, str) else sent.tables
    about = {"sql": audited_sql(sent), "tables": _audited_tables(tables), "error": error.code}
    with transaction() as session:
        audit.record(session, actor.email, action, audit.REFUSED, **about)


def audited_sql(sent: Statement | str) -> str:
    if isinstance(sent, str):
        return redact(sent[: _MAX_AUDITED_SQL_LENGTH * 10])[:_MAX_AUDITED_SQL_LENGTH]
    # What EXECUTE runs is in a string or a header, and that is what an auditor wants to see.
    if sent.inner and not sent.prepares:
        return f"{audited_sql(sent.full_text)}; {audited_sql(sent.inner.full_text)}"
    return audited_sql(sent.full_text)


def _audited_tables(tables: Iterable[TableName | str]) -> list[str]:
    """Replace unusual names with `?`. A refused name can be any text, and the log is permanent."""
    return sorted(name if _PLAIN_NAME.fullmatch(name) else "?" for name in map(str, tables))


def _is_running(actor: Actor) -> ColumnElement[bool]:
    return (RunningQuery.user_id == actor.id) & ~RunningQuery.finished & ~_IS_IDLE


def _owned(query_id: uuid.UUID, actor: Actor) -> ColumnElement[bool]:
    return (RunningQuery.id == query_id) & (RunningQuery.user_id == actor.id)


def _end(session: Session, which: ColumnElement[bool], outcome: str, **detail: object) -> bool:
    # A client whose last page was lost asks for it again, and its access is then checked again.
    finish = update(RunningQuery).values(finished=True)
    change = finish if outcome == audit.OK else delete(RunningQuery)
    ended = session.scalars(change.where(which).returning(RunningQuery)).all()
    for query in ended:
        tables = _audited_tables(query.tables)
        about = {"sql": query.sql, "tables": tables, "started_at": query.started_at}
        audit.record(session, query.actor, query.action, outcome, **about, **detail)
    return bool(ended)
