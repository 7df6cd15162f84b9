"""Runs a waiting query beside the queue, in case it is small.

Nobody can tell a query's cost from its text, so it is tried under tight limits. Its rows are held
back until it ends: a try that fails has then sent nothing, and no slow client holds up the next.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from enum import Enum, auto

from lakedock.sql import trino
from lakedock.sql.errors import QueryError
from lakedock.sql.trino import Context, Lane, TrinoPage

_SECONDS = 5
# The run time includes the wait for a slot, and is less than a Trino client waits for a page.
_LIMITS = {"query_max_run_time": "20s", "query_max_memory_per_node": "80MB"}
_CPU_MILLISECONDS = 2000
_ROWS_OF_A_FAIR_TRY = 100_000
_MAX_RESULT_BYTES = 4 * 1024 * 1024


class Miss(Enum):
    TOO_LARGE = auto()
    NO_CHANCE = auto()  # Others had the slots or the processors, so it may yet be small.


def attempt(sql: str, context: Context, is_wanted: Callable[[], bool]) -> TrinoPage | Miss:
    """Return the whole result as one page. `is_wanted` is asked about once a second."""
    context = replace(context, lane=Lane.SMALL, properties={**context.properties, **_LIMITS})
    whole = None
    try:
        with closing(trino.pages(sql, context.limited_to(_SECONDS))) as pages:
            for page in pages:
                whole = whole.followed_by(page) if whole else page
                if whole.size > _MAX_RESULT_BYTES:
                    return Miss.TOO_LARGE
                if page.next_path and page.body["stats"]["cpuTimeMillis"] > _CPU_MILLISECONDS:
                    return Miss.TOO_LARGE
                if page.next_path and not is_wanted():
                    return Miss.NO_CHANCE
    except QueryError as error:
        if error.failure.get("errorType") != "INSUFFICIENT_RESOURCES":
            raise
        had_chance = whole and whole.body["stats"]["processedRows"] > _ROWS_OF_A_FAIR_TRY
        is_large = had_chance or error.name == "EXCEEDED_LOCAL_MEMORY_LIMIT"
        return Miss.TOO_LARGE if is_large else Miss.NO_CHANCE
    assert whole
    return whole
