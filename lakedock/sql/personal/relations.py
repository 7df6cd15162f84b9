"""Follows masked columns through a query's clauses, subqueries and joins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from lakedock.sql.errors import RefusedError
from lakedock.sql.lexer import SqlToken
from lakedock.sql.parsing import is_values, position_in
from lakedock.sql.personal.expressions import Expressions
from lakedock.sql.personal.functions import element_of
from lakedock.sql.personal.operations import Operations, lost_track, require_clear, require_ordered
from lakedock.sql.personal.scopes import UNKNOWN, Column, Relation, Scope
from lakedock.sql.personal.values import BLANK, CLEAR, Value, aligned_parts, either, masks_of, named
from lakedock.sql.scopes import Name

# Finds a table by its name as written, and by its clause of time travel.
TableFinder = Callable[[Name, exp.Expr | None], Relation]

_FOLLOWED = {"with_", "expressions", "from_", "joins", "group", "windows", "distinct", "order"}
_GROUPINGS = (exp.Group, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren)
_MAX_COLUMNS = 20_000
_MAX_RECURSIONS = 100


class Tracer:
    """Traces one query. What it does with masked columns is checked by `operations`."""

    def __init__(
        self,
        tokens: Sequence[SqlToken],
        find_table: TableFinder,
        arguments: Sequence[Value] = (),
    ) -> None:
        self.operations = Operations()
        self._find_table = find_table
        self._recursions = 0
        marks = (token.start for token in tokens if token.key == "?")
        parameters = dict(zip(marks, arguments, strict=False))
        self.expressions = Expressions(tokens, self.operations, self._query, parameters)

    def trace(self, query: exp.Expr) -> Relation:
        return self._query(query, Scope())

    def _query(self, node: exp.Expr, outer: Scope) -> Relation:
        """Every query around one that groups by a lossy mask must show that mask too."""
        around, self.operations.merging = self.operations.merging, set()
        result = self._clauses(node, outer)
        self.operations.show(result.values)
        result = replace(result, merged_by=frozenset(self.operations.merging))
        self.operations.merging |= around
        return result

    def _clauses(self, node: exp.Expr, outer: Scope) -> Relation:
        outer = self._with(node, outer)
        scope = outer
        if isinstance(node, exp.SetOperation):
            result = self._set_operation(node, outer)
        elif is_values(node):
            result = self._values(node, outer)
        elif isinstance(node, exp.Select):
            scope = outer.inner(*self._from(node, outer))
            result = self._select(node, scope)
        elif isinstance(node, exp.Subquery):
            result = self._query(node.this, outer)
        else:
            result = Relation.joining(self._relation(node, outer, outer))
        if order := node.args.get("order"):
            sort_keys = (key.this for key in order.expressions)
            require_ordered(self._key(key, result, scope.inner(result)) for key in sort_keys)
        return result

    def _with(self, node: exp.Expr, scope: Scope) -> Scope:
        if not (clause := node.args.get("with_")):
            return scope
        ctes = dict(scope.ctes)
        scope = replace(scope, ctes=ctes)
        for cte in clause.expressions:
            name, columns = cte.alias.lower(), _column_aliases(cte)
            if not clause.recursive:
                ctes[name] = self._query(cte.this, scope).renamed(columns)
                continue
            # Each round can carry a mask into one more column, so repeat until none does.
            found = Relation(tuple(Column(column, BLANK) for column in columns))
            while ctes.get(name) != found:
                self._recursions += 1
                if self._recursions > _MAX_RECURSIONS:
                    raise RefusedError("The query is too recursive to check. Simplify its WITH.")
                ctes[name] = found
                found = self._query(cte.this, scope).renamed(columns)
        return scope

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        chain = [node]  # A long chain of unions would be too deep for recursion.
        while isinstance(left := chain[-1].this, exp.SetOperation) and not left.args.get("with_"):
            chain.append(left)
        result = self._query(chain[-1].this, scope)
        for each in reversed(chain):
            right = self._query(each.expression, scope)
            width = max(len(result.columns), len(right.columns))
            pairs = [(result.at(position), right.at(position)) for position in range(width)]
            values = [either(pair) for pair in pairs]
            if not isinstance(each, exp.Union):
                for pair in pairs:
                    self.operations.compare(pair)
            if each.args.get("distinct"):
                self.operations.group(values)
            if result.is_complete:
                names = (column.name for column in result.columns)
                result = Relation(tuple(map(Column, names, values)))
            elif masks_of(values):
                raise lost_track(values)
            else:
                result = replace(
                    result, columns=tuple(Column(c.name, CLEAR) for c in result.columns)
                )
        return result

    def _values(self, node: exp.Expr, scope: Scope) -> Relation:
        rows = [named(row) for row in self.expressions.all(node.expressions, scope)]
        parts = aligned_parts(rows) if any(row.is_row for row in rows) else None
        if parts is None and not masks_of(rows):
            return UNKNOWN  # An expression that gives a row would spread over several columns.
        return Relation(tuple(Column(None, either(each)) for each in parts or [tuple(rows)]))

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        result = Relation.joining([self._item(item, scope) for item in node.expressions])
        if len(result.columns) > _MAX_COLUMNS:
            raise RefusedError(f"The query selects over {_MAX_COLUMNS:,} columns. Select fewer.")
        if group := node.args.get("group"):
            self.operations.group(self._key(key, result, scope) for key in _group_keys(group))
        if node.args.get("distinct"):
            self.operations.group(result.values)
        for window in node.args.get("windows") or ():
            self.expressions.window(window, scope)
        others = (child for child in node.iter_expressions() if child.arg_key not in _FOLLOWED)
        require_clear(self.expressions.all(others, scope))
        return result

    def _item(self, item: exp.Expr, scope: Scope) -> Relation:
        if isinstance(item, exp.Aliases):
            return self._item(item.this, scope).renamed([a.name.lower() for a in item.aliases])
        if isinstance(item, exp.Star):
            return Relation.joining(scope.relations)
        if isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            qualifier = tuple(part.name.lower() for part in item.parts[:-1])
            if relations := scope.called(qualifier):
                return Relation.joining(relations)
            require_clear([scope.resolve(qualifier)])
            return UNKNOWN
        value = named(self.expressions.value(item, scope))
        if isinstance(item, exp.Dot) and isinstance(item.expression, exp.Star):
            return UNKNOWN
        return Relation((Column(_output_name(item), value),))

    def _key(self, key: exp.Expr, result: Relation, scope: Scope) -> Value:
        if (position := position_in(key)) is not None:
            return result.at(position)
        return self.expressions.value(key, scope)

    def _from(self, node: exp.Select, outer: Scope) -> list[Relation]:
        first = node.args.get("from_")
        return self._joins(node, self._relation(first.this, outer, outer) if first else [], outer)

    def _joins(self, node: exp.Expr, left: list[Relation], outer: Scope) -> list[Relation]:
        for join in node.args.get("joins") or ():
            right = self._relation(join.this, outer, outer.inner(*left))
            if names := [name.name.lower() for name in join.args.get("using") or ()]:
                left = self._using(names, left, right)
            else:
                left = [*left, *right]
                require_clear(self.expressions.all([join.args.get("on")], outer.inner(*left)))
        return left

    def _using(
        self, names: list[str], left: list[Relation], right: list[Relation]
    ) -> list[Relation]:
        shared = []
        for name in names:
            pair = [Relation.joining(side).find(name) or CLEAR for side in (left, right)]
            self.operations.compare(pair)
            shared.append(Column(name, either(pair)))
        return [Relation(tuple(shared)), *(each.without(names) for each in (*left, *right))]

    def _relation(self, node: exp.Expr, outer: Scope, lateral: Scope) -> list[Relation]:
        """`lateral` also has the relations to the left, which UNNEST and LATERAL can read."""
        match node:
            case exp.Table():
                name = tuple(part.name.lower() for part in node.parts)
                cte = outer.ctes.get(name[0]) if len(name) == 1 else None
                table = replace(cte, qualifier=name) if cte else None
                self.operations.merging |= cte.merged_by if cte else set()
                found = [table or self._find_table(name, node.args.get("version"))]
            case exp.Subquery() if _is_bracketed_relation(node):
                found = self._relation(node.this, lateral, lateral)
            case exp.Query():
                found = [self._query(node, outer)]
            case exp.Lateral():
                found = self._relation(node.this, lateral, lateral)
            case exp.Unnest():
                found = [self._unnest(node, lateral)]
            case exp.MatchRecognize():
                found = [self._match_recognize(node, outer)]
            case _:
                raise RefusedError("This kind of FROM cannot be checked. Read tables by name.")
        if alias := node.args.get("alias"):
            renamed = Relation.joining(found).renamed(_column_aliases(node))
            found = [replace(renamed, qualifier=(alias.name.lower(),))]
        return found if isinstance(node, exp.Select) else self._joins(node, found, outer)

    def _unnest(self, node: exp.Unnest, scope: Scope) -> Relation:
        arrays = [named(array) for array in self.expressions.all(node.expressions, scope)]
        if not masks_of(arrays):
            return UNKNOWN
        elements = map(element_of, arrays)
        values = [part for each in elements for part in (each.parts if each.is_row else [each])]
        values += [CLEAR] * bool(node.args.get("offset"))
        names = _column_aliases(node)
        if len(names) != len(values):
            raise lost_track(arrays)
        return Relation(tuple(map(Column, names, values)))

    def _match_recognize(self, node: exp.MatchRecognize, outer: Scope) -> Relation:
        source = Relation.joining(self._relation(node.this, outer, outer))
        scope = replace(outer.inner(source), has_pattern=True)
        self.expressions.window(node, scope)
        require_clear(self.expressions.all(node.args.get("define") or (), scope))
        measures = [measure.this for measure in node.args.get("measures") or ()]
        if (rows := node.args.get("rows")) and rows.name.upper().startswith("ALL"):
            return Relation.joining([*(self._item(m, scope) for m in measures), source, UNKNOWN])
        items = [*(node.args.get("partition_by") or ()), *measures]
        return Relation.joining([self._item(item, scope) for item in items])


def _output_name(item: exp.Expr) -> str | None:
    item = item.unnest() if isinstance(item, exp.Paren) else item
    return item.output_name.lower() if isinstance(item, exp.Alias | exp.Column | exp.Dot) else None


def _column_aliases(node: exp.Expr) -> list[str]:
    names = node.alias_column_names
    # sqlglot takes the name of an UNNEST's ordinality out of the list.
    if isinstance(ordinality := node.args.get("offset"), exp.Identifier):
        names = [*names, ordinality.name]
    return [name.lower() for name in names]


def _is_bracketed_relation(node: exp.Subquery) -> bool:
    is_query = isinstance(node.this, exp.Select | exp.SetOperation)
    return not (is_query or node.args.get("order") or node.args.get("with_"))


def _group_keys(node: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(node, _GROUPINGS):
        for child in node.iter_expressions():
            yield from _group_keys(child)
    else:
        yield node
