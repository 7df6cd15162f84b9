"""Finds the views that a change of another view would break, before it is made."""

from collections.abc import Mapping, Sequence

from sqlalchemy.orm import Session

from lakedock.access import Actor
from lakedock.access.views import ViewAccess
from lakedock.errors import ForbiddenError, InvalidError
from lakedock.names import CATALOG, MATERIALIZED_AT, RUN_ID, Layer
from lakedock.registry.db import transaction
from lakedock.registry.views import load_graph
from lakedock.sql import checks, queries
from lakedock.sql.lexer import SqlToken, quote_name, tokenize
from lakedock.views import query, sharing
from lakedock.views.columns import ViewColumn, check_columns
from lakedock.views.state import name_for
from registry_schema import User, View

Columns = Sequence[ViewColumn]

_LINEAGE = (ViewColumn(RUN_ID, "varchar"), ViewColumn(MATERIALIZED_AT, "timestamp with time zone"))


def readers_of(session: Session, actor: Actor, view: View) -> list[str]:
    """The names of the views that keep this one from being deleted.

    One whose owner no longer sees this view is blocked already, and does not count.
    """
    access = ViewAccess.of(session)
    readers = (access.graph.views[table] for table in access.graph.readers_of(view.table))
    return sorted(
        {
            name_for(access, actor, reader)
            for reader in readers
            if reader.owner_id == view.owner_id or access.sees(reader.owner, view)
        }
    )


def blocked_by_change(
    session: Session,
    actor: Actor,
    view: View,
    owner: User | None,
    sources: list[str],
    is_edit: bool,
) -> list[str]:
    """The views whose owners could no longer read this one, with this owner and these sources."""
    before = ViewAccess.of(session)
    if not (downstream := before.graph.downstream(view.table)):
        return []
    with session.begin_nested() as trial:
        changed = session.get_one(View, view.id)
        changed.owner, changed.sources = session.get_one(User, (owner or view.owner).id), sources
        if is_edit and not actor.is_admin:
            sharing.end_admins_shares(session, before.graph, view)
        session.flush()
        after = ViewAccess.of(session)
        trial.rollback()
    readers = (before.graph.views[table] for table in downstream)
    return [
        name_for(before, actor, reader)
        for reader in readers
        if after.is_blocked(reader) and not before.is_blocked(reader)
    ]


def broken_by_columns(actor: Actor, view: View, columns: Columns | None) -> list[str]:
    """The views whose SQL Trino would refuse if this one had these columns."""
    if columns is None:
        return []
    with transaction() as session:
        access = ViewAccess(session, load_graph(session))
    graph, changed, broken = access.graph, {view.table: columns}, []
    for table in graph.build_order(sorted(graph.downstream(view.table))):
        reader = graph.views[table]
        if reader.error or access.why_closed(reader) or changed.keys().isdisjoint(reader.sources):
            continue
        try:
            changed[table] = _describe(reader, changed)
        except (InvalidError, ForbiddenError):
            broken.append(name_for(access, actor, reader))
    return broken


def _describe(reader: View, changed: Mapping[str, Columns]) -> Columns:
    """Describe the reader's query, with an empty stand-in for each changed table that it reads."""
    context = query.context_of(reader.owner.email)
    statement = checks.read_text(reader.sql, context)
    aliases: dict[tuple[str, str], str] = {}
    for name in sorted(statement.tables):
        if name.table in changed:
            # The first keeps the table's name, by which the query may qualify its columns.
            is_taken = name.table in aliases.values()
            aliases[name.schema, name.table] = (
                f"{name.schema}.{name.table}" if is_taken else name.table
            )
    stand_ins = ", ".join(
        f"{quote_name(alias)} AS ({_stand_in(layer, changed[table])})"
        for (layer, table), alias in aliases.items()
    )
    sql = f"WITH {stand_ins} SELECT * FROM (\n{_renamed(statement.text, aliases)}\n)"
    return check_columns(queries.output_columns(sql, context))


def _stand_in(layer: str, columns: Columns) -> str:
    if layer == Layer.BRONZE:
        columns = [ViewColumn(column.name, "varchar") for column in columns]
    every = columns if layer == Layer.GOLD else (*columns, *_LINEAGE)
    return "SELECT " + ", ".join(
        f"CAST(NULL AS {column.stored_type}) AS {quote_name(column.name)}" for column in every
    )


def _renamed(sql: str, aliases: Mapping[tuple[str, str], str]) -> str:
    """The SQL with an alias in place of each `lake.layer.table`, `layer.table` and `table`."""
    tables, tokens = {table for _, table in aliases}, tokenize(sql)
    for at, token in reversed(list(enumerate(tokens))):
        if token.kind in ("word", "quoted") and (table := token.value.lower()) in tables:
            layer = _qualifier(tokens, at, list(Layer))
            first = at - 2 if layer else at
            first -= 2 if layer and _qualifier(tokens, first, [CATALOG]) else 0
            alias = quote_name(aliases.get((layer or Layer.GOLD, table), table))
            sql = sql[: tokens[first].start] + alias + sql[token.end :]
    return sql


def _qualifier(tokens: Sequence[SqlToken], at: int, names: Sequence[str]) -> str | None:
    name = tokens[at - 2].value.lower() if at >= 2 and tokens[at - 1].key == "." else None
    return name if name in names else None
