"""Runs a user's query: checks it, then fetches its pages for as long as the user has access."""

import math
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from sqlalchemy.orm import Session

from lakedock.access import Action, Actor, audit, reload_actor, require
from lakedock.errors import ForbiddenError, LakedockError, NotSignedInError
from lakedock.registry.db import transaction
from lakedock.registry.views import source_folders
from lakedock.settings import get_settings
from lakedock.sql import checks, personal, running, trino, trino_rules
from lakedock.sql.errors import CancelledError, QueryError, TrinoDownError
from lakedock.sql.execution import Execution, Position
from lakedock.sql.result_decryption import ResultDecryptor
from lakedock.sql.rights import Rights, TableName
from lakedock.sql.statements import Statement
from lakedock.sql.trino import Context, Lane, TrinoPage

# Each request checks access. A request that reads many pages checks again at this interval.
_RECHECK_SECONDS = 1.0
COMPARE_ACTION = "pii:compare"


class Purpose(StrEnum):
    """Why a query runs, as named in the audit log.

    Lakedock writes the SQL of all but the first two.
    """

    SQL = "query"
    SQL_DOWNLOAD = "download:query"
    ROWS = "rows:read"
    ROWS_DOWNLOAD = "download:rows"
    REJECTS = "rejects:read"
    REJECTS_DOWNLOAD = "download:rejects"

    @property
    def is_user_sql(self) -> bool:
        return self in (Purpose.SQL, Purpose.SQL_DOWNLOAD)


@dataclass
class Query:
    """A query that has passed the checks. Read it to its end, or close it."""

    id: uuid.UUID
    actor: Actor
    tables: frozenset[TableName]
    decryptor: ResultDecryptor
    execution: Execution | None = None
    statement: Statement | None = None  # Known only to the request that started it.
    sealed_text: str | None = None  # Its text, with no personal value in clear.
    decrypt: bool = True
    _checked_at: float = -math.inf

    @property
    def next_path(self) -> str | None:
        return self.execution.position.path if self.execution else None

    @classmethod
    def start(
        cls,
        actor: Actor,
        sql: str,
        context: Context | None = None,
        *,
        purpose: Purpose = Purpose.SQL,
        query_id: uuid.UUID | None = None,
        decrypt: bool = True,
    ) -> Self:
        context = replace(
            context or Context(actor.email), user=trino_rules.user_of(actor), properties={}
        ).limited_to(get_settings().query_max_seconds)
        query_id = query_id or uuid.uuid4()
        statement = None
        try:
            with running.async_commit_transaction() as session:
                require(session, actor, Action.QUERY if purpose.is_user_sql else Action.READ)
                statement = checks.read_text(sql, context)
                rights = Rights.of(session, actor)
                checks.check_text(statement, rights, allow_time_travel=not purpose.is_user_sql)
                # Lakedock's own SQL sorts by every column, so that its pages do not overlap.
                protected = personal.protect(
                    session, statement, context, actor.groups, is_paged=not purpose.is_user_sql
                )
                running.admit(session, query_id, actor, purpose, statement)
                if protected.fields:
                    fields = sorted(protected.fields)
                    audit.record(session, actor.email, COMPARE_ACTION, audit.OK, fields=fields)
                decryptor = _decryptor(session, actor, statement.tables)
        except LakedockError as error:
            running.record_refusal(actor, purpose, statement or sql, error)
            raise
        query = cls(
            query_id,
            actor,
            statement.tables,
            decryptor,
            statement=statement,
            sealed_text=protected.sealed_text,
            decrypt=decrypt,
        )
        query._checked_at = time.monotonic()
        with query._ending_on_error(), protected.hiding_tokens():
            context = replace(context, prepared=protected.statement.prepared)
            sent = protected.statement
            query.execution = execution = Execution.begin(
                sent, context, actor.email, is_user_sql=purpose.is_user_sql
            )
            execution.check(lambda: check_with_trino(sent, rights, context))
            execution.check(lambda: execution.submit(sent.trino_text, context))
        return query

    @classmethod
    def resume(cls, actor: Actor, query_id: uuid.UUID, position: Position) -> Self:
        """Go on with a query that an earlier request started, perhaps in another process."""
        with transaction() as session:
            tables = running.tables_of(session, query_id, actor)
            decryptor = _decryptor(session, actor, frozenset())
        return cls(query_id, actor, tables, decryptor, Execution(position))

    def advance(self) -> TrinoPage:
        """The next page. Every row that any user is shown passes through here."""
        assert self.execution is not None
        with self._ending_on_error():
            self._recheck_access()
            page = self.execution.advance(self._recheck_access)
            if page.rows and self.decrypt:
                page.body["data"] = self.decryptor.decrypt_rows(page.rows)
        if self.next_path is None:
            with transaction() as session:
                running.end(session, self.id, self.actor, audit.OK)
        return page

    def pages(self) -> Iterator[TrinoPage]:
        while self.next_path:
            yield self.advance()

    def close(self, outcome: str = running.CANCELLED) -> None:
        """Stop the query, unless it has ended."""
        if self.next_path:
            self._end(outcome)

    def _recheck_access(self) -> None:
        if time.monotonic() <= self._checked_at + _RECHECK_SECONDS:
            return
        with running.async_commit_transaction() as session:
            if not running.touch(session, self.id, self.actor):
                raise CancelledError
            self.actor = reload_actor(session, self.actor)
            rights = Rights.of(session, self.actor)
            for table in self.tables:
                rights.require(table)
            self.decryptor = _decryptor(session, self.actor, self.tables)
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
        if self.execution:
            self.execution.close()
        with transaction() as session:
            running.end(session, self.id, self.actor, outcome, **detail)


def check_with_trino(statement: Statement, rights: Rights, context: Context) -> None:
    """Wait for Trino's access rules to be current, then run the plan check under them."""
    trino_rules.wait_until_loaded(context.user, rights)
    if rights.recent_changes:
        # A grant that was revoked and given again leaves `rights` unchanged, but Trino may have
        # loaded its rules in between.
        trino_rules.wait_until_loaded("anyone", rights.recent_changes)
    checks.check_plan(statement, rights, replace(context, lane=Lane.CHECKS))


def describe(statement: Statement, rights: Rights, context: Context) -> list[tuple[str, str]]:
    """Apply the plan check and Trino's access rules, and return the query's column names and types.

    The query itself is not run.
    """
    # These `rights` may not list recent changes, so always wait for Trino to reload its rules.
    time.sleep(trino_rules.REFRESH_SECONDS)
    with closing(Execution.begin(statement, context, context.user)) as execution:
        execution.check(lambda: check_with_trino(statement, rights, context))
        return execution.check(lambda: output_columns(statement.text, context))


def output_columns(sql: str, context: Context) -> list[tuple[str, str]]:
    context = replace(context, prepared={"q": sql}, lane=Lane.CHECKS)
    described = trino.run("DESCRIBE OUTPUT q", context)
    return [(name, kind) for name, _, _, _, kind, _, _ in described]


def cancel(actor: Actor, query_id: uuid.UUID) -> bool:
    """Cancel one's own query, wherever it runs. False if there is none with this id."""
    with transaction() as session:
        tables = running.tables_of(session, query_id, actor)
        if not running.is_in_scope(actor, map(str, tables)):
            return False
        return running.end(session, query_id, actor, running.CANCELLED)


def _decryptor(session: Session, actor: Actor, tables: frozenset[TableName]) -> ResultDecryptor:
    read = {name.table for name in tables if not name.is_metadata}
    return ResultDecryptor(session, actor, source_folders(session, read) if actor.groups else ())


def _name_of(error: Exception) -> str:
    if isinstance(error, QueryError):
        return error.name
    return error.code if isinstance(error, LakedockError) else type(error).__name__
