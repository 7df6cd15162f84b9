"""Finds the query that most likely stopped Trino, so that it is not run again.

Java runs `python -m lakedock.sql.crashes` when it is out of memory. A stop for any other reason, or
of a Trino that lacks that option, may be nobody's fault, so it counts only when it happens twice.
"""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select, true, update
from sqlalchemy.orm import Session

from lakedock.registry.db import lock_until_commit, transaction
from lakedock.sql.errors import StoppedTrinoError
from registry_schema.queries import SuspectQuery, TrinoQuery

_REFUSED_FOR = timedelta(days=1)
_HOUR = timedelta(hours=1)
_MAX_STOPS_AN_HOUR = 3
# Trino drops a query whose client is silent for five minutes. A cancelled one ends sooner.
_MAY_BE_RUNNING = TrinoQuery.running_since.is_not(None) & (
    (TrinoQuery.read_at > func.now() - timedelta(seconds=30))
    | (~TrinoQuery.cancelled & (TrinoQuery.read_at > func.now() - timedelta(minutes=5)))
)


def record_out_of_memory(session: Session) -> None:
    _record_stop(session, true(), stops_to_blame=1)


def record_restart(session: Session, uptime: timedelta) -> None:
    """Every query that outlives a Trino reports this, and only the first report counts."""
    _record_stop(session, TrinoQuery.running_since < func.now() - uptime, stops_to_blame=2)


def require_unblamed(session: Session, fingerprint: str, *, for_good: bool = False) -> None:
    """`for_good` is for a view, which would otherwise stop Trino again each day."""
    blamed = select(SuspectQuery.fingerprint).filter_by(fingerprint=fingerprint, blamed=True)
    if not for_good:
        blamed = blamed.where(SuspectQuery.stopped_at > func.now() - _REFUSED_FOR)
    if session.scalar(blamed):
        raise StoppedTrinoError(
            "Trino stopped while it ran this query, which is the likely cause, so it is not run "
            "again. It may build very large arrays or texts: make those smaller, or read fewer "
            "rows at once."
        )


def require_good_standing(session: Session, author: str) -> None:
    """Without this, a small change of the text would stop Trino as often as one liked."""
    stops = select(func.count()).select_from(SuspectQuery).filter_by(author=author, blamed=True)
    recent = stops.where(SuspectQuery.stopped_at > func.now() - _HOUR)
    if session.execute(recent).scalar_one() >= _MAX_STOPS_AN_HOUR:
        raise StoppedTrinoError(
            f"{_MAX_STOPS_AN_HOUR} of your queries have stopped Trino within an hour. You can run "
            "SQL again an hour after the first of them."
        )


def acquit(session: Session, fingerprint: str) -> None:
    session.execute(delete(SuspectQuery).filter_by(fingerprint=fingerprint))


def _record_stop(session: Session, which: ColumnElement[bool], stops_to_blame: int) -> None:
    lock_until_commit(session, "trino:stop")
    lost = update(TrinoQuery).where(which, _MAY_BE_RUNNING, ~TrinoQuery.lost).values(lost=True)
    queries = sorted(session.scalars(lost.returning(TrinoQuery)), key=lambda q: q.suspicion)
    now = session.execute(select(func.now())).scalar_one()
    likeliest = None
    for query in {query.fingerprint: query for query in queries}.values():
        suspect = session.get(SuspectQuery, query.fingerprint)
        if suspect is None:
            session.add(suspect := SuspectQuery(fingerprint=query.fingerprint, stops=0))
        elif suspect.stopped_at < now - _HOUR:
            suspect.stops, suspect.blamed = 0, False
        suspect.stops += 1
        suspect.author, suspect.stopped_at = query.author, now
        if likeliest is None or query.suspicion >= likeliest[0]:
            likeliest = query.suspicion, suspect
    if likeliest and likeliest[1].stops >= stops_to_blame:
        likeliest[1].blamed = True


if __name__ == "__main__":
    with transaction() as registry:
        record_out_of_memory(registry)
