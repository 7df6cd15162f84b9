"""Recognises the read-only forms of statement, and refuses all else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lakedock.sql import sessions
from lakedock.sql.errors import RefusedError
from lakedock.sql.lexer import SqlToken, keys, quote_text, tokenize, unparsed
from lakedock.sql.rights import TableName, require_namespace
from lakedock.sql.scopes import Name, named_tables
from lakedock.sql.show_create import show_create_sql
from lakedock.sql.trino import Context

_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "(")
_TIME_TRAVEL = (["FOR", "VERSION", "AS", "OF"], ["FOR", "TIMESTAMP", "AS", "OF"])
_OPTION = "TYPE (?:LOGICAL|DISTRIBUTED|VALIDATE|IO)|FORMAT (?:TEXT|GRAPHVIZ|JSON)"
_EXPLAIN = re.compile(rf"EXPLAIN(?: \( (?:{_OPTION})(?: , (?:{_OPTION}))? \))?")
# Trino is not told of a transaction. One that it kept open would go on reading old snapshots after
# a change of access, and would hold nothing else, since nobody can write.
_IN_PLACE_OF_TRANSACTION = "SELECT true AS result"


@dataclass(frozen=True)
class Statement:
    """An EXPLAIN is kept apart from its query, so that every check sees the query as if it ran."""

    text: str  # As it was sent, up to its last token, and without EXPLAIN.
    tables: frozenset[TableName] = frozenset()
    is_query: bool = False  # Whether running it runs a query, so that it has a plan.
    time_travel: bool = False  # Whether it reads an earlier snapshot of a table.
    inner: "Statement | None" = None  # What it prepares, executes or describes.
    prepared: dict[str, str] = field(default_factory=dict)  # The prepared statement that it needs.
    prepares: str | None = None  # The name that it gives to `inner`.
    explain: str = ""  # EXPLAIN and its options.
    substitute: str | None = None  # Our own SQL, which Trino runs in place of the text.
    transaction: str | None = None  # START TRANSACTION, COMMIT or ROLLBACK.

    @property
    def full_text(self) -> str:
        return f"{self.explain} {self.text.lstrip()}" if self.explain else self.text

    @property
    def trino_text(self) -> str:
        """What Trino is given to run."""
        return self.substitute or self.full_text


def parse(sql: str, context: Context, *, nested: bool = False) -> Statement:
    tokens = tokenize(sql)
    while tokens and tokens[-1].key == ";":
        tokens.pop()
    if not tokens:
        raise unparsed(sql, 0, "It is empty. Write a query.")
    if ";" in keys(tokens):
        raise RefusedError("Send one statement at a time.")
    text = sql[: tokens[-1].end]
    if tokens[0].key == "EXPLAIN":
        return _explained(text, tokens, context, nested)
    statement = _direct(text, tokens, context) or (not nested and _indirect(text, tokens, context))
    if not statement:
        raise RefusedError(
            "This kind of statement is not allowed. You can run queries, EXPLAIN, DESCRIBE, USE, "
            "and SHOW CATALOGS, SCHEMAS, TABLES, COLUMNS, FUNCTIONS or CREATE TABLE."
        )
    return statement


def _explained(text: str, tokens: Sequence[SqlToken], context: Context, nested: bool) -> Statement:
    explain = _EXPLAIN.match(" ".join(key or "?" for key in keys(tokens)))
    assert explain
    rest = tokens[len(explain[0].split()) :]
    if rest and rest[0].key in (*_QUERY_STARTS, "EXECUTE"):
        # Spaces take its place, so that errors keep their line and column.
        blank = re.sub(r"[^\n]", " ", text[: rest[0].start])
        query = parse(blank + text[rest[0].start :], context, nested=nested)
        if query.is_query and not query.explain:
            return replace(query, explain=explain[0])
    raise RefusedError("EXPLAIN takes a query. EXPLAIN ANALYZE is not allowed, since it runs one.")


def _direct(text: str, tokens: Sequence[SqlToken], context: Context) -> Statement | None:
    match keys(tokens):
        case [first, *_] if first in _QUERY_STARTS:
            return _query(text, tokens, context)
        case ["SHOW", "CATALOGS", *_]:
            _shown_name(text, tokens, 0)
        case ["SHOW", "SCHEMAS", *_]:
            require_namespace(*_shown_name(text, tokens, 1) or (context.catalog,))
        case ["SHOW", "TABLES", *_]:
            require_namespace(*_schema(_shown_name(text, tokens, 2), context))
        case ["SHOW", "COLUMNS", "FROM" | "IN", *_]:
            return Statement(text, frozenset({_table(_shown_name(text, tokens, 3), context)}))
        case ["SHOW", "CREATE", "TABLE", *_]:
            table = _table(_name(text, tokens[3:], 3), context)
            return Statement(text, frozenset({table}), substitute=show_create_sql(table))
        case ["SHOW", "FUNCTIONS", *_]:
            if name := _shown_name(text, tokens, 2):
                require_namespace(*_schema(name, context))
        case ["SET", "TIME", "ZONE", *_]:
            sessions.check_time_zone(tokens[3:])
        case ["SET" | "RESET", "SESSION", _, *_]:
            sessions.check_property(tokens)
        case ["START", "TRANSACTION", *_]:
            sessions.check_transaction(tokens)
            return _transaction(text, "START TRANSACTION")
        case ["COMMIT" | "ROLLBACK" as step] | ["COMMIT" | "ROLLBACK" as step, "WORK"]:
            return _transaction(text, step)
        case ["DESCRIBE", "INPUT" | "OUTPUT", _]:
            return None
        case ["DESCRIBE" | "DESC", *_]:
            return Statement(text, frozenset({_table(_name(text, tokens[1:], 3), context)}))
        case ["USE", *_]:
            require_namespace(*_schema(_name(text, tokens[1:], 2), context))
        case _:
            return None
    return Statement(text)


def _indirect(text: str, tokens: Sequence[SqlToken], context: Context) -> Statement | None:
    match keys(tokens):
        case ["PREPARE", _, "FROM", _, *_]:
            _name(text, tokens[1:2], 1)
            inner = parse(text[tokens[3].start :], context, nested=True)
            return replace(_about(text, inner), prepares=tokens[1].value)
        case ["DEALLOCATE", "PREPARE", _]:
            return Statement(text, prepared={tokens[2].value: _prepared(tokens[2], context).text})
        case ["DESCRIBE", "INPUT" | "OUTPUT", _]:
            inner = _prepared(tokens[2], context)
            return replace(_about(text, inner), prepared={tokens[2].value: inner.trino_text})
        case ["EXECUTE", "IMMEDIATE", _, *_] if tokens[2].text.startswith("'"):
            _check_arguments(text, tokens[3:], context)
            inner = parse(tokens[2].value, context, nested=True)
            if inner.explain:
                text = text[: tokens[2].start] + quote_text(inner.text) + text[tokens[2].end :]
            return _wrap(text, inner)
        case ["EXECUTE", _, *_]:
            _check_arguments(text, tokens[2:], context)
            inner = _prepared(tokens[1], context)
            return replace(_wrap(text, inner), prepared={tokens[1].value: inner.text})
    return None


def _query(text: str, tokens: Sequence[SqlToken], context: Context) -> Statement:
    words = keys(tokens)
    tables = frozenset(_table(name, context) for name in named_tables(text, tokens))
    travels = any(words[at : at + 4] in _TIME_TRAVEL for at, w in enumerate(words) if w == "FOR")
    return Statement(text, tables, is_query=True, time_travel=travels)


def _transaction(text: str, step: str) -> Statement:
    return Statement(text, substitute=_IN_PLACE_OF_TRANSACTION, transaction=step)


def _wrap(text: str, inner: Statement) -> Statement:
    """A statement that runs `inner`."""
    return replace(inner, text=text, inner=inner)


def _about(text: str, inner: Statement) -> Statement:
    """A statement that names `inner`, and does not run it."""
    return Statement(text, inner.tables, time_travel=inner.time_travel, inner=inner)


def _prepared(name: SqlToken, context: Context) -> Statement:
    if name.kind not in ("word", "quoted") or name.value not in context.prepared:
        raise RefusedError("This session has no prepared statement of that name. PREPARE it first.")
    return parse(context.prepared[name.value], context, nested=True)


def _check_arguments(text: str, tokens: Sequence[SqlToken], context: Context) -> None:
    if not tokens:
        return
    if tokens[0].key != "USING":
        raise unparsed(text, tokens[0].start)
    as_query = [tokens[0]._replace(text="SELECT"), *tokens[1:]]
    if _query(text, as_query, context).tables:
        raise RefusedError("The values after USING must be constants.")


def _shown_name(text: str, tokens: Sequence[SqlToken], max_parts: int) -> Name:
    """The name in `SHOW x [FROM name] [LIKE pattern [ESCAPE character]]`, if it has one."""
    rest = list(tokens[2:])
    for word in ("ESCAPE", "LIKE"):
        if len(rest) > 1 and rest[-2].key == word and rest[-1].kind == "string":
            del rest[-2:]
    if rest and rest[0].key not in ("FROM", "IN"):
        raise unparsed(text, rest[0].start)
    return _name(text, rest[1:], max_parts) if rest else ()


def _name(text: str, tokens: Sequence[SqlToken], max_parts: int) -> Name:
    for index, token in enumerate(tokens):
        fits = token.key == "." if index % 2 else token.kind in ("word", "quoted")
        if not fits or index >= max_parts * 2 - 1:
            raise unparsed(text, token.start)
    if len(tokens) % 2 == 0:
        raise unparsed(text, len(text), "A name is missing there.")
    return tuple(token.value.lower() for token in tokens[::2])


def _schema(name: Name, context: Context) -> tuple[str, str]:
    if name:
        return (context.catalog, *name)[-2], name[-1]
    if context.schema is None:
        raise RefusedError(
            "Say which schema you mean, as in gold.acme__sales__orders or SHOW TABLES FROM gold."
        )
    return context.catalog, context.schema


def _table(name: Name, context: Context) -> TableName:
    return TableName(*_schema(name[:-1], context), name[-1])
