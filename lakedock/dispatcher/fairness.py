"""Whose turn it is, when more jobs could start than there are places.

The order follows from the jobs that have started, so the dispatcher still keeps no state.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from lakedock.names import VIEW_PREFIX
from lakedock.registry.views import is_view
from registry_schema import JobKind

# A vendor's bulk work gets a turn after this many of its single jobs.
SINGLES_IN_A_ROW = 3
_BULK_KINDS = (JobKind.REBUILD, JobKind.ERASE, JobKind.REMOVE)
_JUST_NOW = datetime.max.replace(tzinfo=UTC)


class Work(NamedTuple):
    """The job that a folder or view is running, or is to run next."""

    seq: int
    kind: JobKind
    target: str
    created_at: datetime
    open_jobs: int  # Of its folder or view, without maintenance.

    @property
    def is_bulk(self) -> bool:
        """Whether it is part of a backfill, or reads a whole folder."""
        return self.open_jobs > 1 or self.kind in _BULK_KINDS


class Start(NamedTuple):
    at: datetime
    target: str
    was_bulk: bool


def party_of(target: str) -> str:
    """A folder's vendor. All views together count as one more."""
    return VIEW_PREFIX if is_view(target) else target.partition("__")[0]


class Turns:
    """One round of the dispatcher."""

    def __init__(self, places: int, running: Iterable[Work], starts: Iterable[Start]) -> None:
        self._places = places
        self._running = list(running)
        self._starts = sorted(starts)

    def choose(self, ready: Iterable[Work]) -> Work | None:
        """The job to start next, if there is a place for one."""
        allowed = [work for work in ready if self._has_place_for(work)]
        by_party: dict[str, list[Work]] = defaultdict(list)
        for work in allowed:
            if work.kind is not JobKind.MAINTAIN:
                by_party[party_of(work.target)].append(work)
        if not by_party:
            return min(allowed, default=None)
        held = Counter(party_of(work.target) for work in self._working())
        last_turn = {party_of(start.target): n for n, start in enumerate(self._starts)}
        party = min(by_party, key=lambda p: (held[p], last_turn.get(p, -1), min(by_party[p])))
        return self._choose_within(party, by_party[party])

    def take(self, work: Work) -> None:
        self._running.append(work)
        self._starts.append(Start(_JUST_NOW, work.target, work.is_bulk))

    def _has_place_for(self, work: Work) -> bool:
        free = self._places - len(self._running)
        # A running job is never stopped, so the last place is kept for whoever comes next.
        is_kept = free == 1 and self._places > 2
        if free < 1:
            return False
        if work.kind is JobKind.MAINTAIN:
            return not is_kept and len(self._working()) == len(self._running)
        own = [each for each in self._working() if party_of(each.target) == party_of(work.target)]
        is_newcomer = not own or (not work.is_bulk and all(each.is_bulk for each in own))
        return is_newcomer or not is_kept

    def _working(self) -> list[Work]:
        return [work for work in self._running if work.kind is not JobKind.MAINTAIN]

    def _choose_within(self, party: str, ready: list[Work]) -> Work:
        bulk = [work for work in ready if work.is_bulk]
        singles = [work for work in ready if not work.is_bulk]
        if not bulk:
            return min(singles)
        since = min(bulk).created_at
        starts = [s for s in self._starts if party_of(s.target) == party and s.at > since]
        ahead = sum(not start.was_bulk for start in starts[-SINGLES_IN_A_ROW:])
        if singles and ahead < SINGLES_IN_A_ROW:
            return min(singles)
        # The folder that has waited longest, since its last turn or since its job was queued.
        last_turn = {start.target: start.at for start in starts}
        return min(bulk, key=lambda w: max(last_turn.get(w.target, since), w.created_at))
