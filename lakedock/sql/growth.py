"""Refuses a query that would build a huge value, from its text alone.

Trino counts the memory of joins, sorts and groups, and not what a function makes within one row.
It also works out constants while it plans, so this must come before the plan check.
"""

from collections import ChainMap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from lakedock.sql import value_sizes
from lakedock.sql.errors import UnparsedError, ValueTooLargeError
from lakedock.sql.lexer import SqlToken, tokenize
from lakedock.sql.parsing import TOO_DEEP, is_values, parse_query, tokens_of
from lakedock.sql.statements import Statement
from lakedock.sql.value_sizes import Guess, Size, array_of, joined, largest

# Each of Trino's threads can hold a few copies of such a value at once.
MAX_VALUE_BYTES = 16_000_000
_USUAL = Guess(text_bytes=32, number=10_000, items=20)
_WORST = Guess(text_bytes=100, number=10**9, items=10_000)
_RECURSIONS = 10  # Trino's `max_recursion_depth`.
_STEPS_PER_TOKEN, _SPARE_STEPS = 12, 20_000
_MAPPING = ("transform", "transform_values", "transform_keys", "zip_with", "map_zip_with")
_SOURCES_FIRST = {"with_": 0, "from_": 1, "joins": 2}


def check(statement: Statement) -> float:
    """Refuse what is too large on usual data. Return the bytes of its largest value on bad data."""
    if not statement.is_query:
        return 0
    sql = _with_arguments(statement)
    tokens = tokenize(sql)
    tree = parse_query(sql, tokens)
    try:
        usual, worst = (_Estimate(tokens, guess).peak_of(tree) for guess in (_USUAL, _WORST))
    except (RecursionError, TimeoutError):
        raise UnparsedError(1, 1, TOO_DEEP) from None
    if usual > MAX_VALUE_BYTES:
        raise ValueTooLargeError(MAX_VALUE_BYTES)
    return worst


def _with_arguments(statement: Statement) -> str:
    """The query that an EXECUTE runs, with the values after USING in place of each `?`."""
    if statement.inner is None:
        return statement.text
    arguments, depth, start = [], 0, None
    for token in tokenize(f"{statement.text},"):
        depth += (token.key in ("(", "[")) - (token.key in (")", "]"))
        if token.key == ("USING" if start is None else ",") and not depth:
            arguments.append(statement.text[start : token.start])
            start = token.end
    sql = statement.inner.text
    marks = [token for token in tokenize(sql) if token.key == "?"]
    # Outside of an expression, as after LIMIT, the parser takes brackets too.
    for mark, value in reversed(list(zip(marks, arguments[1:], strict=False))):
        sql = f"{sql[: mark.start]}({value}\n){sql[mark.end :]}"
    return sql


class _Estimate:
    """Sizes every expression. Columns are known by name alone, as the largest of that name."""

    def __init__(self, tokens: Sequence[SqlToken], guess: Guess) -> None:
        self.tokens, self.guess = tokens, guess
        self.columns: dict[str, Size] = {}
        self.variables: ChainMap[str, Size] = ChainMap()
        self.sizes: dict[int, Size] = {}
        self.steps_left = _STEPS_PER_TOKEN * len(tokens) + _SPARE_STEPS
        self.peak = 0.0

    def peak_of(self, tree: exp.Expr) -> float:
        self.size(tree)
        return self.peak

    def size(self, node: exp.Expr) -> Size:
        # A long chain of OR, + or UNION nests to the left, too deeply for recursion.
        chain = []
        while isinstance(node, exp.Binary | exp.SetOperation) and node.this is not None:
            if ctes := node.args.get("with_"):
                self.size(ctes)
            chain.append(node)
            node = node.this
        size = self._noted(node, self._of(node))
        for link in reversed(chain):
            others = [part for part in link.iter_expressions() if part.arg_key != "this"]
            rest = [self.size(part) for part in others if part.arg_key != "with_"]
            size = self._noted(link, self._of_pair(link, size, largest(rest)))
        return size

    def _noted(self, node: exp.Expr, size: Size) -> Size:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise TimeoutError
        self.peak = max(self.peak, size.bytes)
        self.sizes[id(node)] = size
        if isinstance(alias := node.args.get("alias"), exp.TableAlias):
            self._name_columns(node, alias)
        return size

    def _of_pair(self, node: exp.Expr, left: Size, right: Size) -> Size:
        match node:
            case exp.DPipe():
                return joined([left, right])
            case exp.Add() | exp.Sub():
                return Size(number=left.number + right.number)
            case exp.Mul():
                return Size(number=left.number * right.number)
            case exp.Div() if right.literal and right.number:
                return Size(number=left.number / right.number)
            case exp.Div():
                return Size(number=min(left.number, self.guess.number))
            case exp.Mod():
                return Size(number=min(left.number, right.number))
            case exp.Predicate() | exp.Connector():
                return Size(number=1)
        return left if isinstance(node, exp.Dot) else largest([left, right])

    def _of(self, node: exp.Expr) -> Size:
        match node:
            case exp.Literal():
                return self._literal(node)
            case exp.Column():
                known = (self._named(part.name) for part in node.parts)
                return largest([size for size in known if size] or [self.guess.value])
            case exp.Identifier():
                return self.variables.get(node.name.lower(), Size())
            case exp.Anonymous():
                return self._call(node.name.lower(), node.expressions)
            case exp.With() if node.recursive:
                return [self._parts(node) for _ in range(_RECURSIONS)][-1][0]
        parts = self._parts(node)
        match node:
            case exp.Alias():
                self._define(node.alias, parts[0])
            case exp.Array():
                return replace(array_of(len(parts), largest(parts)), bytes=joined(parts).bytes)
            case exp.Tuple() | exp.JSONObject():
                return replace(largest(parts), bytes=joined(parts).bytes)
            case exp.Bracket():
                return self.guess.as_array(self.sizes[id(node.this)])[1]
            case exp.Substring():
                return value_sizes.of_call("substring", parts, self.guess)
            case exp.Cast() if node.to.is_type("char"):
                return Size(self.sizes[id(node.to)].number if node.to.expressions else 1)
            case exp.Cast() if node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
                return Size(number=self.guess.number)
            case exp.Cast() | exp.Window() | exp.Filter() | exp.Order():
                return self.sizes.get(id(node.this), Size())
            case exp.If() | exp.Case():
                given = (part for part in node.iter_expressions() if part.arg_key != "this")
                return largest(self.sizes[id(part)] for part in given)
            case exp.Select():
                return largest(self.sizes[id(column)] for column in node.expressions)
            case exp.Predicate() | exp.Not():
                return Size(number=1)
        return largest(parts or [self.guess.value])

    def _parts(self, node: exp.Expr) -> list[Size]:
        parts = sorted(node.iter_expressions(), key=lambda p: _SOURCES_FIRST.get(str(p.arg_key), 3))
        return [self.size(part) for part in parts]

    def _literal(self, node: exp.Literal) -> Size:
        # The parser was not given the strings' values.
        written = [token for token in tokens_of(node, self.tokens) if token.kind == "string"]
        text = written[0].value if written and node.is_string else node.name
        number = 0.0
        with suppress(ValueError):
            number = abs(float(text)) if any(map(str.isdigit, text[:20])) else 0
        return Size(len(text) if node.is_string else Size().bytes, number, literal=text)

    def _named(self, name: str) -> Size | None:
        return self.variables.get(name.lower()) or self.columns.get(name.lower())

    def _define(self, name: str, size: Size) -> None:
        self.columns[name.lower()] = largest([self.columns.get(name.lower(), size), size])

    def _name_columns(self, source: exp.Expr, alias: exp.TableAlias) -> None:
        """Size the columns of `source AS name (a, b)`."""
        while isinstance(source, exp.CTE | exp.Subquery | exp.Lateral):
            source = source.this
        sizes = [self.sizes.get(id(part), self.guess.value) for part in source.expressions]
        if isinstance(source, exp.Unnest):
            sizes = [self.guess.as_array(size)[1] for size in sizes]
        if len(sizes) != len(alias.columns) or is_values(source):
            whole = sizes or [self.sizes.get(id(source), self.guess.value)]
            sizes = [largest(whole)] * len(alias.columns)
        for column, size in zip(alias.columns, sizes, strict=True):
            self._define(column.name, size)

    def _call(self, name: str, arguments: Sequence[exp.Expr]) -> Size:
        lambdas = [argument for argument in arguments if isinstance(argument, exp.Lambda)]
        values = [self.size(given) for given in arguments if not isinstance(given, exp.Lambda)]
        if name == "sequence" and len(values) > 1:
            return self._sequence(arguments, values)
        if name == "reduce" and len(values) == len(lambdas) == 2:
            return self._apply(lambdas[1], [self._reduced(lambdas[0], *values)])
        arrays = [self.guess.as_array(value) for value in values] or [(0, Size())]
        item = largest(item for _, item in arrays)
        made = [self._apply(function, [item] * len(function.expressions)) for function in lambdas]
        if name in _MAPPING and made:
            return array_of(max(items for items, _ in arrays), made[0])
        return value_sizes.of_call(name, values, self.guess)

    def _apply(self, function: exp.Lambda, values: Sequence[Size]) -> Size:
        names = (parameter.name.lower() for parameter in function.expressions)
        self.variables = self.variables.new_child(dict(zip(names, values, strict=False)))
        size = self.size(function.this)
        self.variables = self.variables.parents
        return size

    def _reduced(self, step: exp.Lambda, array: Size, start: Size) -> Size:
        """Take three steps, and go on at the pace that they show."""
        count, item = self.guess.as_array(array)
        states = [start]
        for _ in range(3):
            states.append(largest([states[-1], self._apply(step, [states[-1], item])]))
        _, first, second, third = states
        earlier, later = second.bytes - first.bytes, third.bytes - second.bytes
        steps = max(count - 3, 0)
        if earlier and later > earlier * 1.01:
            total = third.bytes * value_sizes.power(later / earlier, steps)
        else:
            total = third.bytes + later * steps
        self.peak = max(self.peak, total)
        return replace(third, bytes=total, items=third.items * total / max(third.bytes, 1))

    def _sequence(self, arguments: Sequence[exp.Expr], values: Sequence[Size]) -> Size:
        (base, start), (other_base, stop) = map(_offset, arguments[:2])
        span = abs(stop - start) if base == other_base else values[0].number + values[1].number
        step = arguments[-1]
        if len(values) > 2 and step.is_number:
            span /= max(values[2].number, 1)
        elif isinstance(step, exp.Interval):
            # Ten years of months. Any other span of time may be the most that Trino allows.
            span = 120 if step.text("unit").upper() in ("MONTH", "YEAR") else float("inf")
        return value_sizes.sequence(span, max(values[0].number, values[1].number))


def _offset(bound: exp.Expr) -> tuple[exp.Expr | None, float]:
    """Split `x + 2` into its parts, so that `sequence(x, x + 2)` is known to be short."""
    bound = bound.unnest()
    if isinstance(bound, exp.Literal) and bound.is_int:
        return None, int(bound.name[:18])
    if isinstance(bound, exp.Add | exp.Sub) and isinstance(bound.this, exp.Column | exp.Identifier):
        other, amount = _offset(bound.expression)
        if other is None:
            return bound.this, amount if isinstance(bound, exp.Add) else -amount
    # The parser hides the values of strings, so other expressions that look alike may differ.
    return (bound if isinstance(bound, exp.Column | exp.Identifier) else exp.var(str(id(bound)))), 0
