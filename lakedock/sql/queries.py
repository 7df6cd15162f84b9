"""Running a user's query: the locks first, then page after page for as long as access lasts."""

import math
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from sqlalchemy import text
from sqlalchemy.orm import Session

from lakedock.access import Action, Actor, actor_now, audit, require
from lakedock.errors import ForbiddenError, LakedockError, NotSignedInError
from lakedock.registry.db import transaction
from lakedock.registry.views import folders_behind
from lakedock.settings import get_settings
from lakedock.sql import checks, running, trino, trino_rules
from lakedock.sql.errors import CancelledError, QueryError, TrinoDownError
from lakedock.sql.result_decryption import ClearReader
from lakedock.sql.rights import Rights, TableName
from lakedock.sql.statements import Statement
from lakedock.sql.trino import Context, Page

# Each request checks access. One that reads many pages checks again this often.
_TRUSTED_SECONDS = 1.0


class Purpose(StrEnum):
    """The action in the audit log. The text of all but the first two is written by us."""

    SQL = "query"
    SQL_DOWNLOAD = "download:query"
    ROWS = "rows:read"
    ROWS_DOWNLOAD = "download:rows"
    REJECTS = "rejects:read"
    REJECTS_DOWNLOAD = "download:rejects"

    @property
    def is_users_text(self) -> bool:
        return self in (Purpose.SQL, Purpose.SQL_DOWNLOAD)


@dataclass
class Query:
    """A query that has passed the locks. Read it to its end, or close it."""

    id: uuid.UUID
    actor: Actor
    tables: frozenset[TableName]
    reader: ClearReader
    next_path: str | None = None
    statement: Statement | None = None  # Known only to the request that started it.
    opens_tokens: bool = True
    _checked_at: float = -math.inf

    @classmethod
    def start(
        cls,
        actor: Actor,
        sql: str,
        context: Context | None = None,
        *,
        purpose: Purpose = Purpose.SQL,
        query_id: uuid.UUID | None = None,
        opens_tokens: bool = True,
    ) -> Self:
        context = replace(
            context or Context(actor.email),
            user=actor.email,
            properties={"query_max_run_time": f"{get_settings().query_max_seconds}s"},
        )
        query_id = query_id or uuid.uuid4()
        statement = None
        try:
            with _bookkeeping() as session:
                require(session, actor, Action.QUERY if purpose.is_users_text else Action.READ)
                statement = checks.read_text(sql, context)
                rights = Rights.of(session, actor)
                checks.check_text(statement, rights, may_travel=not purpose.is_users_text)
                running.admit(session, query_id, actor, purpose, statement)
                reader = _reader(session, actor, statement.tables)
        except LakedockError as error:
            running.record_refusal(actor, purpose, statement or sql, error)
            raise
        query = cls(
            query_id,
            actor,
            statement.tables,
            reader,
            statement=statement,
            opens_tokens=opens_tokens,
        )
        query._checked_at = time.monotonic()
        with query._ending_on_error():
            context = replace(context, prepared=statement.uses)
            check_with_trino(statement, rights, context)
            query.next_path = trino.submit(statement.text, context).next_path
        return query

    @classmethod
    def resume(cls, actor: Actor, query_id: uuid.UUID, next_path: str) -> Self:
        """Go on with a query that an earlier request started, perhaps in another process."""
        with transaction() as session:
            tables = running.tables_of(session, query_id, actor)
            return cls(query_id, actor, tables, _reader(session, actor, frozenset()), next_path)

    def advance(self) -> Page:
        """The next page. Every row that any user is shown passes through here."""
        assert self.next_path is not None
        with self._ending_on_error():
            if time.monotonic() > self._checked_at + _TRUSTED_SECONDS:
                self._check_again()
            page = trino.fetch(self.next_path)
            self.next_path = page.next_path
            if page.rows and self.opens_tokens:
                page.body["data"] = self.reader.open_rows(page.rows)
        if self.next_path is None:
            self._end(audit.OK)
        return page

    def pages(self) -> Iterator[Page]:
        while self.next_path:
            yield self.advance()

    def close(self, outcome: str = running.CANCELLED) -> None:
        """Stop the query, unless it has ended."""
        if self.next_path:
            self._end(outcome)

    def _check_again(self) -> None:
        with _bookkeeping() as session:
            if not running.touch(session, self.id, self.actor):
                raise CancelledError
            self.actor = actor_now(session, self.actor)
            rights = Rights.of(session, self.actor)
            for table in self.tables:
                rights.require(table)
            self.reader = _reader(session, self.actor, self.tables)
        self._checked_at = time.monotonic()

    @contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, TrinoDownError) and self.statement is None:
                raise  # A Trino client asks for the same page again after a 503.
            is_refusal = isinstance(error, ForbiddenError | NotSignedInError)
            self._end(audit.REFUSED if is_refusal else audit.FAILED, error=_name_of(error))
            raise

    def _end(self, outcome: str, **detail: object) -> None:
        path, self.next_path = self.next_path, None
        if path:
            trino.cancel(path)
        with transaction() as session:
            running.end(session, self.id, self.actor, outcome, **detail)


def check_with_trino(statement: Statement, rights: Rights, context: Context) -> None:
    """Pass the second and third locks, without running the statement."""
    trino_rules.wait_until_loaded(context.user, rights)
    if rights.recent_changes:
        # A grant that was revoked and given again looks unchanged to us, but not to Trino.
        trino_rules.wait_until_loaded("anyone", rights.recent_changes)
    checks.check_plan(statement, rights, context)


def describe(statement: Statement, rights: Rights, context: Context) -> list[tuple[str, str]]:
    """Pass the second and third locks, and give a query's names and types without running it."""
    time.sleep(trino_rules.REFRESH_SECONDS)  # These `rights` may not tell of a recent change.
    check_with_trino(statement, rights, context)
    context = replace(context, prepared={"q": statement.text})
    described = trino.run("DESCRIBE OUTPUT q", context)
    return [(name, kind) for name, _, _, _, kind, _, _ in described]


def cancel(actor: Actor, query_id: uuid.UUID) -> bool:
    """Cancel one's own query, wherever it runs. False if there is none with this id."""
    with transaction() as session:
        return running.end(session, query_id, actor, running.CANCELLED)


@contextmanager
def _bookkeeping() -> Iterator[Session]:
    # Not waiting for the disk can lose a running query's row in a crash, which only cancels it.
    with transaction() as session:
        session.execute(text("SET LOCAL synchronous_commit = off"))
        yield session


def _reader(session: Session, actor: Actor, tables: frozenset[TableName]) -> ClearReader:
    read = {name.table for name in tables if not name.is_listing}
    return ClearReader(session, actor, folders_behind(session, read) if actor.groups else ())


def _name_of(error: Exception) -> str:
    if isinstance(error, QueryError):
        return error.name
    return error.code if isinstance(error, LakedockError) else type(error).__name__
