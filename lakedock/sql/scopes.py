"""Finds the tables that a query names, by the scope rules of Trino."""

from collections.abc import Sequence

from sqlglot import exp

from lakedock.sql.errors import RefusedError
from lakedock.sql.lexer import SqlToken
from lakedock.sql.parsing import parse_query

Name = tuple[str, ...]

_NOT_READS = (exp.Command, exp.DDL, exp.DML, exp.Into, exp.Lock)


def named_tables(sql: str, tokens: Sequence[SqlToken]) -> set[Name]:
    """The table names in a query, in lower case and qualified only as far as they were written."""
    names = set()
    # Every node is visited, so that no clause can hide a table by being unknown to us.
    for node in parse_query(sql, tokens).walk():
        if isinstance(node, _NOT_READS) and not isinstance(node, exp.Query):
            raise RefusedError("A query may only read. Remove the part that does something else.")
        if isinstance(node, exp.Table):
            name = _name(node)
            if len(name) > 1 or not _is_cte(name[0], node):
                names.add(name)
    return names


def _name(table: exp.Table) -> Name:
    parts = [table.args.get(part) for part in ("catalog", "db", "this")]
    while parts and parts[0] is None:
        del parts[0]
    if not parts or not all(isinstance(part, exp.Identifier) for part in parts):
        raise RefusedError("Name a table as schema.table, such as gold.acme__sales__orders.")
    return tuple(part.name.lower() for part in parts if part)


def _is_cte(name: str, node: exp.Expr) -> bool:
    while (parent := node.parent) is not None:
        visible: Sequence[exp.Expr] = ()
        if isinstance(parent, exp.With) and isinstance(node, exp.CTE):
            # A CTE sees those before it, and itself only under RECURSIVE.
            visible = parent.expressions[: (node.index or 0) + parent.recursive]
        elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
            visible = parent.ctes
        if any(cte.alias.lower() == name for cte in visible):
            return True
        node = parent
    return False
