"""The order in which to show a view's rows. Its tables have none, so it comes from the SQL."""

from sqlglot import exp

from lakedock.sql.lexer import tokenize
from lakedock.sql.parsing import parse_query, position_in
from lakedock.sql.selection import SortKey
from registry_schema import View


def order_of(view: View) -> tuple[SortKey, ...]:
    """The keys of the query's ORDER BY, up to the first that is masked or is no output column."""
    if not view.runs or view.runs[-1]["version"] != view.version:
        return ()
    query = parse_query(view.sql, [token for token in tokenize(view.sql) if token.key != ";"])
    while isinstance(query, exp.Subquery) and not query.args.get("order"):
        query = query.this
    names, masked = view.runs[-1]["columns"], view.runs[-1].get("masks", {})
    found = []
    for key in query.args["order"].expressions if query.args.get("order") else ():
        name = _output_name(key.this, query, names)
        if name not in names or name in masked:
            break
        found.append(SortKey(name, bool(key.args.get("desc")), bool(key.args.get("nulls_first"))))
    return tuple(found)


def _output_name(key: exp.Expr, query: exp.Query, names: list[str]) -> str:
    if (position := position_in(key)) is not None:
        return names[position] if position in range(len(names)) else ""
    if isinstance(key, exp.Column) and not key.table and key.name.lower() in names:
        return key.name.lower()
    # The parsed copy has no text values, so two expressions that have one may only look alike.
    if any(literal.is_string for literal in key.find_all(exp.Literal)):
        return ""
    for item in query.selects:
        if item.unalias() == key:
            return item.output_name.lower()
    return _from_star(key, query) if isinstance(key, exp.Column) else ""


def _from_star(key: exp.Column, query: exp.Query) -> str:
    """A view's columns have unique names, so one that a `*` brings keeps its own."""
    stars = (item for item in query.selects if item.is_star)
    is_brought = any(star.text("table").lower() in ("", key.table.lower()) for star in stars)
    return key.name.lower() if is_brought else ""
