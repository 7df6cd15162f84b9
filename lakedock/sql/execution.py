"""Takes one statement through Trino's queue, and through a restart of Trino."""

import hashlib
import time
import uuid
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self, TypeVar

from lakedock.sql import in_trino, small_queries, trino
from lakedock.sql.errors import LostError, PageGoneError, QueryError, TrinoDownError
from lakedock.sql.small_queries import Miss
from lakedock.sql.statements import Statement
from lakedock.sql.trino import Context, Lane, TrinoPage

T = TypeVar("T")

_MAX_RERUNS = 3
_MAX_SMALL_TRIES = 3
_MAX_OUTAGE_SECONDS = 120
_MAKE_ROOM_SECONDS = 5

# Each is called when a query has to wait, so that the site can work on other requests meanwhile.
wait_listeners: set[Callable[[], None]] = set()


@dataclass
class Position:
    """How far a client has read. It travels with the client, so a repeated request is safe."""

    id: str
    path: str | None = None
    first_path: str = ""
    sent_at: float = 0
    noted_at: float = 0
    made_room_at: float = 0
    down_since: float = 0
    columns: str = ""  # A digest of those that the client was given.
    has_rows: bool = False
    reruns: int = 0
    small_tries: int = 0


class Execution:
    def __init__(self, position: Position) -> None:
        self.position = position
        self.id = uuid.UUID(position.id)
        self._request: tuple[str, Context] | None = None

    @classmethod
    def begin(
        cls, statement: Statement, context: Context, author: str, *, is_user_sql: bool = True
    ) -> Self:
        """Trino has seen nothing of it yet. Read it to its end, or close it."""
        listed = in_trino.add(statement, context, author, is_user_sql=is_user_sql)
        return cls(Position(listed.hex, sent_at=time.time(), noted_at=time.time()))

    def check(self, ask_trino: Callable[[], T]) -> T:
        """Plan the statement, and do so again if Trino stops meanwhile."""
        while True:
            try:
                return ask_trino()
            except TrinoDownError as error:
                if not (isinstance(error, LostError) or self.position.down_since):
                    raise
                self._pause()
                if (uptime := self._ask_uptime()) and self._is_new(uptime):
                    in_trino.note_sent_again(self.id)
                    self.position.sent_at = time.time()

    def submit(self, sql: str, context: Context) -> TrinoPage:
        self._request = sql, context
        page = trino.submit(sql, replace(context, label=self.id.hex))
        at = self.position
        at.path, at.first_path = page.next_path, page.next_path or ""
        at.sent_at = at.made_room_at = time.time()
        return page

    def hand_over(self) -> None:
        """Call this before another process may go on from `position`."""
        if self._request and self.position.path and not self.position.has_rows:
            in_trino.keep_request(self.id, *self._request)

    def advance(self, check_wanted: Callable[[], None] = lambda: None) -> TrinoPage:
        """The next page, empty while the query waits. `check_wanted` stops it by raising."""
        at = self.position
        assert at.path
        try:
            page = trino.fetch(at.path)
            if page.is_queued:
                page = self._while_queued(check_wanted) or page
        except (LostError, PageGoneError) as error:
            return self._after_loss(error)
        except TrinoDownError as error:
            if not at.down_since:
                raise
            self._pause()  # It has just started, and cannot run a query yet.
            return self._run_again(error)
        except QueryError as error:
            # All queries together were over Trino's memory, and this one was not over its own.
            if error.name != "CLUSTER_OUT_OF_MEMORY":
                if error.name != "EXCEEDED_TIME_LIMIT":
                    in_trino.remove(self.id)  # It has ended, so it is no suspect if Trino stops.
                raise
            at.reruns += 1
            return self._run_again(error)
        self._move_past(page)
        return page

    def pages(self, sql: str, context: Context) -> Generator[TrinoPage, None, None]:
        try:
            yield self.submit(sql, context)
            while self.position.path:
                yield self.advance()
        finally:
            self.close()

    def close(self) -> None:
        path, self.position.path = self.position.path, None
        if path:
            trino.cancel(path)
            in_trino.note_cancelled(self.id)
        else:
            in_trino.remove(self.id)

    def _move_past(self, page: TrinoPage) -> None:
        at = self.position
        if page.columns and not at.has_rows:
            columns = hashlib.sha256(repr(page.columns).encode()).hexdigest()[:16]
            if at.columns not in ("", columns):
                raise QueryError("A table's columns changed. Run the query again.", "TYPE_MISMATCH")
            at.columns = columns
        at.path = page.next_path
        at.has_rows |= bool(page.rows)
        if page.rows or page.is_queued or page.body["stats"]["state"] == "RUNNING":
            at.down_since = 0
        if at.path is None:
            in_trino.remove(self.id, succeeded=True)
        elif time.time() > at.noted_at + 0.9:
            memory = page.body["stats"]["peakMemoryBytes"]
            in_trino.note_read(self.id, is_running=not page.is_queued, memory=memory)
            at.noted_at = time.time()

    def _while_queued(self, check_wanted: Callable[[], None]) -> TrinoPage | None:
        """The whole result, if the query proves small. Until then it keeps its place."""
        at = self.position
        _announce_wait()
        if time.time() > at.made_room_at + _MAKE_ROOM_SECONDS:
            in_trino.make_room(self.id)
            at.made_room_at = time.time()
        if at.small_tries >= _MAX_SMALL_TRIES or not (request := self._repeatable()):
            return None
        path = str(at.path)

        def is_wanted() -> bool:
            check_wanted()
            in_trino.note_read(self.id, is_running=True)
            return trino.fetch(path, wait=False).is_queued

        result = small_queries.attempt(*request, is_wanted)
        if isinstance(result, Miss):
            at.small_tries = _MAX_SMALL_TRIES if result is Miss.TOO_LARGE else at.small_tries + 1
            return None
        trino.cancel(path)
        return result

    def _after_loss(self, error: LostError | PageGoneError) -> TrinoPage:
        at = self.position
        uptime = self._ask_uptime()
        if uptime is not None and self._is_new(uptime):
            if at.has_rows:
                message = "Trino restarted before the result was whole. Run the query again."
                raise QueryError(message, "SERVER_SHUTTING_DOWN")
            at.reruns += 1
            at.down_since = time.time()
            in_trino.note_sent_again(self.id)
            return self._run_again(TrinoDownError())
        if at.has_rows or (uptime is not None and isinstance(error, PageGoneError)):
            raise error
        self._pause()
        return trino.waiting_page(at.first_path, at.path)

    def _ask_uptime(self) -> timedelta | None:
        """None while Trino is down. This raises if the query is why it went down."""
        uptime = trino.uptime()
        in_trino.require_unblamed(self.id, uptime if uptime and self._is_new(uptime) else None)
        return uptime

    def _is_new(self, uptime: timedelta) -> bool:
        # Trino rounds its uptime to two decimals.
        return uptime.total_seconds() * 1.006 < time.time() - self.position.sent_at

    def _pause(self) -> None:
        at = self.position
        at.down_since = at.down_since or time.time()
        if time.time() > at.down_since + _MAX_OUTAGE_SECONDS:
            raise TrinoDownError
        _announce_wait()
        time.sleep(1)

    def _run_again(self, error: Exception) -> TrinoPage:
        if self.position.reruns > _MAX_RERUNS or not (request := self._repeatable()):
            raise error
        self.position.small_tries = 0
        return self.submit(*request)

    def _repeatable(self) -> tuple[str, Context] | None:
        """A build writes a table, which its job must clear before it tries again."""
        request = self._request or in_trino.request_of(self.id)
        is_repeatable = request and request[1].lane is not Lane.BUILDS
        return request if is_repeatable and not self.position.has_rows else None


def _announce_wait() -> None:
    for listener in wait_listeners:
        listener()
