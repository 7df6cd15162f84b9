"""The first two locks: a statement's text, and its plan. The third is in `rules`."""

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

_PLAN_SECONDS = 600
# Statistics cost a read of every manifest, and we want only the names.
_PLAN_PROPERTIES = {"lake.statistics_enabled": "false"}
_SCANNED = re.compile(r"(\w+):(\w+)\.([\w$]+?)(?:\$data)?(?:@.*)?")


def read_text(sql: str, context: Context) -> Statement:
    """Parse one read-only statement, and resolve its tables."""
    limit = get_settings().query_max_chars
    if any(len(text) > limit for text in (sql, *context.prepared.values())):
        raise TooLongError(limit)
    return parse(sql, context)


def check_text(statement: Statement, rights: Rights, *, may_travel: bool = False) -> None:
    for table in sorted(statement.tables):
        rights.require(table)
    if statement.travels and not (rights.is_admin or may_travel):
        raise RefusedError("Only admins may use time travel, since it shows archived rows.")


def check_plan(statement: Statement, rights: Rights, context: Context) -> frozenset[TableName]:
    """Return the tables that Trino would read, if `rights` cover them all."""
    inputs = _inputs(statement, context) if statement.is_query else frozenset()
    for table in inputs:
        try:
            rights.require(table)
        except RefusedError:
            # The user may not have written this name, so it is not repeated.
            raise RefusedError("The query's plan reads a table that is not yours.") from None
    return inputs


def _plan_key(statement: Statement, context: Context) -> bytes:
    return hashlib.sha256(repr((statement.text, context)).encode()).digest()


# What is kept is the plan's inputs, never the verdict, so a revoked grant still tells at once.
@cached(TTLCache(maxsize=4096, ttl=_PLAN_SECONDS), key=_plan_key, lock=threading.Lock())
def _inputs(statement: Statement, context: Context) -> frozenset[TableName]:
    context = replace(context, properties={**context.properties, **_PLAN_PROPERTIES})
    try:
        plan = _explain("IO", statement, context)
    except QueryError as error:
        if not error.message.startswith("Cannot cast"):
            raise
        # This kind of plan cannot print a constant that an array is compared with.
        return frozenset(_scanned(_explain("LOGICAL", statement, context)))
    tables = (entry["table"] for entry in plan["inputTableColumnInfos"])
    return frozenset(
        TableName(table["catalog"], table["schemaTable"]["schema"], table["schemaTable"]["table"])
        for table in tables
    )


def _explain(kind: str, statement: Statement, context: Context) -> Any:
    try:
        [[plan]] = trino.run(f"EXPLAIN (TYPE {kind}, FORMAT JSON)\n{statement.text}", context)
    except QueryError as error:
        raise (error if statement.inner else _one_line_up(error)) from None
    return json.loads(plan)


def _scanned(node: dict[str, Any]) -> Iterator[TableName]:
    if (table := node["descriptor"].get("table")) is not None:
        found = _SCANNED.fullmatch(table)
        yield TableName(*found.groups()) if found else TableName("", "", table)  # Then refused.
    for child in node["children"]:
        yield from _scanned(child)


def _one_line_up(error: QueryError) -> QueryError:
    """Count lines as the user does, without the line that EXPLAIN took."""
    message = re.sub(r"^line (\d+):", lambda found: f"line {int(found[1]) - 1}:", error.message)
    failure = dict(error.failure)
    if isinstance(place := failure.get("errorLocation"), dict):
        failure["errorLocation"] = {**place, "lineNumber": max(place["lineNumber"] - 1, 1)}
    return QueryError(message, error.name, failure)
