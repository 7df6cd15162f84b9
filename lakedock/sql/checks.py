"""The text check and the plan check. The third check, Trino's access rules, is in `trino_rules`."""

import hashlib
import json
import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cachetools import TTLCache, cached

from lakedock.settings import get_settings
from lakedock.sql import trino
from lakedock.sql.errors import QueryError, RefusedError, TooLongError
from lakedock.sql.rights import Rights, TableName
from lakedock.sql.statements import Statement, parse
from lakedock.sql.trino import Context

_PLAN_CACHE_SECONDS = 600
# Statistics cost a read of every manifest, and we want only the names.
_PLAN_PROPERTIES = {"lake.statistics_enabled": "false"}
_SCANNED = re.compile(r"(\w+):(\w+)\.([\w$]+?)(?:\$data)?(?:@.*)?")


def read_text(sql: str, context: Context) -> Statement:
    """Parse one read-only statement, and resolve its tables."""
    limit = get_settings().query_max_chars
    if any(len(text) > limit for text in (sql, *context.prepared.values())):
        raise TooLongError(limit)
    return parse(sql, context)


def check_text(statement: Statement, rights: Rights, *, allow_time_travel: bool = False) -> None:
    for table in sorted(statement.tables):
        rights.require(table)
    if statement.time_travel and not (rights.is_admin or allow_time_travel):
        raise RefusedError("Only admins may use time travel, since it shows archived rows.")


def check_plan(statement: Statement, rights: Rights, context: Context) -> frozenset[TableName]:
    """Return the tables that Trino would read, if `rights` cover them all."""
    inputs = _inputs(statement, context) if statement.is_query else frozenset()
    for table in inputs:
        try:
            rights.require(table)
        except RefusedError:
            # The message omits the table's name, since the user may not have written it or know of
            # it.
            raise RefusedError("The query's plan reads a table that is not yours.") from None
    return inputs


def _plan_key(statement: Statement, context: Context) -> bytes:
    return hashlib.sha256(repr((statement.text, context)).encode()).digest()


# Only the plan's input tables are cached, not the decision, so a revoked grant applies at once.
@cached(TTLCache(maxsize=4096, ttl=_PLAN_CACHE_SECONDS), key=_plan_key, lock=threading.Lock())
def _inputs(statement: Statement, context: Context) -> frozenset[TableName]:
    context = replace(context, properties={**context.properties, **_PLAN_PROPERTIES})
    try:
        plan = _explain("IO", statement, context)
    except QueryError as error:
        if not error.message.startswith("Cannot cast"):
            raise
        # This kind of plan cannot print a constant that an array is compared with.
        return frozenset(_scanned_tables(_explain("LOGICAL", statement, context)))
    tables = (entry["table"] for entry in plan["inputTableColumnInfos"])
    return frozenset(
        TableName(table["catalog"], table["schemaTable"]["schema"], table["schemaTable"]["table"])
        for table in tables
    )


def _explain(kind: str, statement: Statement, context: Context) -> Any:
    try:
        [[plan]] = trino.run(f"EXPLAIN (TYPE {kind}, FORMAT JSON)\n{statement.text}", context)
    except QueryError as error:
        raise (error if statement.inner else _with_original_line_numbers(error)) from None
    return json.loads(plan)


def _scanned_tables(node: dict[str, Any]) -> Iterator[TableName]:
    if (table := node["descriptor"].get("table")) is not None:
        found = _SCANNED.fullmatch(table)
        # A name that cannot be parsed gets no catalog, so it is refused.
        yield TableName(*found.groups()) if found else TableName("", "", table)
    for child in node["children"]:
        yield from _scanned_tables(child)


def _with_original_line_numbers(error: QueryError) -> QueryError:
    """Correct the error's line number for the line that EXPLAIN added."""
    message = re.sub(r"^line (\d+):", lambda found: f"line {int(found[1]) - 1}:", error.message)
    failure = dict(error.failure)
    if isinstance(location := failure.get("errorLocation"), dict):
        failure["errorLocation"] = {**location, "lineNumber": max(location["lineNumber"] - 1, 1)}
    return QueryError(message, error.name, failure)
