"""Follows masked columns through an expression. A form that is not listed here takes none."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from lakedock.contracts.expressions.terms import Kind
from lakedock.sql.lexer import SqlToken, keys
from lakedock.sql.parsing import is_values, tokens_of
from lakedock.sql.personal import functions
from lakedock.sql.personal.constants import WHOLE_NUMBERS, Constant, Span, read_literal
from lakedock.sql.personal.operations import (
    Operations,
    check_null_test,
    require_clear,
    require_ordered,
    shows_match,
)
from lakedock.sql.personal.scopes import Column, Relation, Scope
from lakedock.sql.personal.values import (
    BLANK,
    CLEAR,
    Value,
    array_of,
    containing,
    either,
    named,
    row_of,
)

_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)
_OVER_ELEMENTS = ("transform", "filter", "any_match", "all_match", "none_match")


@dataclass
class Expressions:
    tokens: Sequence[SqlToken]
    operations: Operations
    follow_query: Callable[[exp.Expr, Scope], Relation]
    parameters: dict[int, Value]  # By the offset of each `?`.
    in_arguments: bool = False

    def all(self, nodes: Iterable[exp.Expr | None], scope: Scope) -> list[Value]:
        return [self.value(node, scope) for node in nodes if node is not None]

    def value(self, node: exp.Expr, scope: Scope) -> Value:
        match node:
            case exp.Column() | exp.Identifier():  # A lambda's parameter is a bare identifier.
                parts = node.parts if isinstance(node, exp.Column) else [node]
                return scope.resolve(tuple(part.name.lower() for part in parts))
            case exp.Null():
                return BLANK
            case exp.Placeholder():
                at = tokens_of(node, self.tokens)
                return self.parameters.get(at[-1].start, BLANK) if at else CLEAR
            case exp.Literal() | exp.Boolean() | exp.Neg() | exp.Cast() if found := self._read(
                node
            ):
                return found
            case exp.Cast():
                return self._cast(node, self.value(node.this, scope))
            case exp.Paren() | exp.Alias() | exp.Any() | exp.All() | exp.MatchRecognizeMeasure():
                return self.value(node.this, scope)
            case exp.Query():
                return self._subquery(node, scope)
            case exp.Exists():
                self.follow_query(node.this, scope)
                return CLEAR
            case exp.Tuple():
                return row_of(self.all(node.expressions, scope))
            case exp.Array():
                return array_of(either(self.all(node.expressions, scope)))
            case exp.Case() | exp.If():
                return self._case(node, scope)
            case exp.Lambda():
                return self._lambda(node, CLEAR, scope)
            case exp.Dot():
                require_clear([self.value(node.this, scope)])
                return CLEAR
            case exp.DataType():
                return CLEAR
        for follow in (self._predicate, self._aggregate_clause, self._call):
            if (found := follow(node, scope)) is not None:
                return found
        require_clear(self.all(node.iter_expressions(), scope))
        return CLEAR

    def window(self, node: exp.Expr, scope: Scope) -> None:
        partition = self.all(node.args.get("partition_by") or (), scope)
        self.operations.group(partition, is_shown=False)
        if order := node.args.get("order"):
            self.order(order, scope)
        require_clear(self.all([node.args.get("spec")], scope))

    def order(self, order: exp.Expr, scope: Scope) -> None:
        require_ordered(self.all((key.this for key in order.expressions), scope))

    def _predicate(self, node: exp.Expr, scope: Scope) -> Value | None:
        match node:
            case exp.Connector():  # A chain of AND or OR is flattened, since it can be very long.
                require_clear(self.all(node.flatten(unnest=False), scope))
            case exp.In():
                listed = [node.this, *node.expressions, node.args.get("query")]
                self.operations.compare(self.all(listed, scope))
            case _ if isinstance(node, _EQUALITIES):
                self.operations.compare(self.all([node.this, node.expression], scope))
            case exp.Is() if isinstance(node.expression, exp.Null):
                check_null_test([self.value(node.this, scope)])
            case exp.LT() | exp.LTE() | exp.GT() | exp.GTE() | exp.Between():
                require_ordered(self.all(node.iter_expressions(), scope))
            case exp.Like():
                text, pattern = self.all([node.this, node.expression], scope)
                is_literal = len(pattern.constants) == 1 and not (pattern.masks or pattern.is_clear)
                if text.is_mixed or not (
                    is_literal and shows_match(text.masks, pattern.constants[0].text)
                ):
                    require_clear([text, pattern])
            case _:
                return None
        return CLEAR

    def _aggregate_clause(self, node: exp.Expr, scope: Scope) -> Value | None:
        """The clauses around and within the call of an aggregate or a window function."""
        match node:
            case exp.Distinct():
                values = self.all(node.expressions, scope)
                self.operations.group(values, is_shown=False)
                return named(values[0] if len(values) == 1 else row_of(values))
            case exp.Window():
                self.window(node, scope)
            case exp.Order():
                self.order(node, scope)
            case exp.WithinGroup():
                self.order(node.expression, scope)
            case exp.Filter():
                require_clear([self.value(node.expression, scope)])
            case exp.IgnoreNulls() | exp.RespectNulls():
                pass
            case _:
                return None
        return self.value(node.this, scope) if node.this else CLEAR

    def _call(self, node: exp.Expr, scope: Scope) -> Value | None:
        name, arguments = functions.call_of(node)
        if name is None:
            return None
        if name in _OVER_ELEMENTS and len(arguments) == 2 and isinstance(arguments[1], exp.Lambda):
            array = named(self.value(arguments[0], scope))
            result = self._lambda(arguments[1], functions.element_of(array), scope)
            if name == "transform":
                return array_of(result)
            return array if name == "filter" else CLEAR
        values = self.all(arguments, scope)
        if name == "date" and len(values) == 1 and (tokens := tokens_of(node, self.tokens)):
            return self._cast_constant(values[0], "DATE", self._span(tokens[:1]), "")
        return functions.result_of(name, values, self.operations)

    def _lambda(self, node: exp.Lambda, argument: Value, scope: Scope) -> Value:
        parameters = tuple(Column(each.name.lower(), argument) for each in node.expressions)
        return named(self.value(node.this, scope.inner(Relation(parameters))))

    def _case(self, node: exp.Case | exp.If, scope: Scope) -> Value:
        branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        tests = self.all((branch.this for branch in branches), scope)
        if isinstance(node, exp.Case) and node.this:
            self.operations.compare([self.value(node.this, scope), *tests])
        else:
            require_clear(tests)
        results = [branch.args["true"] for branch in branches]
        otherwise = node.args.get("default") or node.args.get("false")
        return either(self.all([*results, otherwise], scope))

    def _subquery(self, node: exp.Query, scope: Scope) -> Value:
        inner = node.this if isinstance(node, exp.Subquery) and not _has_clauses(node) else node
        if is_values(inner) and not _has_clauses(inner):
            return either(self.all(inner.expressions, scope))
        result = self.follow_query(node, scope)
        if not result.is_complete:
            return containing(result.values)
        return result.values[0] if len(result.columns) == 1 else row_of(result.values)

    def _read(self, node: exp.Expr) -> Value | None:
        tokens = tokens_of(node, self.tokens)
        if not tokens or (literal := read_literal(tokens)) is None:
            return None
        if literal == (Kind.TEXT, ""):
            return BLANK
        return Value(constants=(Constant(*literal, self._span(tokens)),))

    def _cast(self, node: exp.Cast, value: Value) -> Value:
        tokens = tokens_of(node, self.tokens)
        words = keys(tokens)
        if "AS" not in words:
            require_clear([value])
            return CLEAR
        target = tokens[len(words) - words[::-1].index("AS") : -1]
        type_name = "".join(token.text for token in target).upper()
        if type_name == "JSON":
            return containing([value])
        if type_name == "VARCHAR" and value.masks and not value.parts:
            return named(value)
        return self._cast_constant(value, type_name, self._span(target), "varchar")

    def _cast_constant(self, value: Value, type_name: str, cast: Span, as_text: str) -> Value:
        """Keep a constant through a cast that cannot round or shorten it."""
        require_clear([value])
        if value.is_clear or len(value.constants) != 1:
            return BLANK if value == BLANK else CLEAR
        [constant] = value.constants
        kind, is_whole = constant.kind, re.fullmatch(r"-?[0-9]+", constant.text)
        if type_name == "DATE" and kind in (Kind.TEXT, Kind.DATE):
            kind = Kind.DATE
        elif type_name in WHOLE_NUMBERS and is_whole:
            kind = Kind.NUMBER
        elif type_name != "VARCHAR" or kind is not Kind.TEXT:
            return CLEAR
        casts = (*constant.casts, (cast, as_text))
        return Value(constants=(constant._replace(kind=kind, casts=casts),))

    def _span(self, tokens: Sequence[SqlToken]) -> Span:
        return Span(tokens[0].start, tokens[-1].end, self.in_arguments)


def _has_clauses(query: exp.Expr) -> bool:
    return any(query.args.get(clause) for clause in ("with_", "order", "limit", "offset"))
