"""Parses Spark SQL into terms. It accepts known forms, and refuses all others."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import ClassVar

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from lakedock.contracts.expressions.building import call, cast, convert
from lakedock.contracts.expressions.functions import ALIASES, FUNCTIONS
from lakedock.contracts.expressions.normalizing import normalize
from lakedock.contracts.expressions.terms import (
    NOW,
    NULL,
    ColumnRef,
    Constant,
    ExpressionError,
    Interval,
    Kind,
    Term,
)
from lakedock.contracts.literals import read_number
from lakedock.contracts.problems import suggest
from lakedock.types import TIMESTAMP, TYPES, type_named

LONGEST_RULE = 20_000
_MAX_DEPTH = 40

# Half of a surrogate pair is no character, so it is left as written.
_ESCAPE = re.compile(r"\\u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|\\([\\'\"nrt])")
_BINARY: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "<=>",
    exp.Mul: "try_multiply",
    exp.Div: "try_divide",
    exp.Mod: "try_mod",
    exp.DPipe: "concat",
    exp.Like: "like",
    exp.ILike: "ilike",
    exp.RegexpLike: "regexp_like",
}
_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")
_AGGREGATES = ("count", "sum", "avg", "min", "max", "mean", "stddev", "first", "last", "any")
_NOW = ColumnRef(NOW, Kind.TIMESTAMP, TIMESTAMP)


# Spark reserves none of the words that start a statement, so `comment` or `set` may be a column.
_STATEMENTS = {*Parser.STATEMENT_PARSERS, *Spark.tokenizer_class.COMMANDS}


class _Parser(Parser):
    """Leaves calls as written, where sqlglot would rename them and drop surplus arguments."""

    FUNCTIONS: ClassVar = {}
    FUNCTION_PARSERS: ClassVar = {
        name: Parser.FUNCTION_PARSERS[name]
        for name in ("CAST", "TRY_CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM")
    }
    TRIM_PATTERN_FIRST = True
    NO_PAREN_FUNCTION_PARSERS: ClassVar = {"CASE": Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]}
    NO_PAREN_FUNCTIONS: ClassVar = {}


def parse_condition(
    sql: str, column: Callable[[str], Term], is_column: Callable[[str], bool]
) -> Term:
    """Parse a condition. `column` returns the term for a name, or raises ExpressionError."""
    if len(sql) > LONGEST_RULE:
        raise ExpressionError(f"It is longer than {LONGEST_RULE:,} characters. Split it.")
    try:
        dialect = Spark()
        # If the first word were a command such as `call`, sqlglot would read the rest as one
        # string. The bracket prevents that, and `_tokens` drops it again.
        opened = f"({sql}"
        tokens = _tokens(dialect, opened, is_column)
        trees = [tree for tree in _Parser(dialect=dialect).parse(tokens, opened) if tree]
    except (SqlglotError, RecursionError) as error:
        details = error.errors if isinstance(error, ParseError) else []
        near = details[0].get("highlight") if details else None
        raise ExpressionError(
            f"Its SQL cannot be read{f' near {near}' if near else ''}. "
            "Check the quotes and brackets."
        ) from None
    if len(trees) != 1:
        raise ExpressionError("It must be one condition, such as quantity > 0.")
    term = _TermBuilder(column).read(trees[0])
    if term.kind is not Kind.BOOLEAN:
        raise ExpressionError(
            f"It gives {term.kind}, and must give true or false, as quantity > 0 does."
        )
    return term


def _tokens(dialect: Spark, sql: str, is_column: Callable[[str], bool]) -> list[Token]:
    tokens: list[Token] = []
    for token in dialect.tokenize(sql)[1:]:
        if token.token_type is TokenType.SELECT:
            raise ExpressionError(
                "A rule sees only its own row, so it cannot hold a query. Use foreign_key to "
                "look in another folder, or dataset_rules to judge a whole file."
            )
        if token.token_type in _STATEMENTS and is_column(token.text):
            token.token_type = TokenType.VAR
        elif token.token_type is TokenType.RAW_STRING:
            token.token_type = TokenType.STRING
        elif token.token_type is TokenType.STRING:
            quote = sql[token.end]
            # Spark would read '\d' as 'd', which nobody who writes a pattern means.
            token.text = _ESCAPE.sub(_unescape, sql[token.start + 1 : token.end])
            if quote == '"' and is_column(token.text):
                raise ExpressionError(
                    f'"{token.text}" is text in Spark SQL. Write `{token.text}` for the column, '
                    f"or '{token.text}' for the text."
                )
            last = tokens[-1] if tokens else None
            if last and last.token_type is TokenType.STRING and last.end + 1 == token.start:
                last.text, last.end = last.text + quote + token.text, token.end  # A doubled quote.
                continue
        tokens.append(token)
    return tokens


def _unescape(match: re.Match[str]) -> str:
    if match[1]:
        return chr(int(match[1], 16))
    return {"n": "\n", "r": "\r", "t": "\t"}.get(match[2], match[2])


class _TermBuilder:
    def __init__(self, column: Callable[[str], Term]) -> None:
        self._column = column
        self._depth = 0

    def read(self, node: exp.Expr) -> Term:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise ExpressionError("It is nested too deeply. Split it into several rules.")
        node = normalize(node)
        term = self._value(node) or self._operation(node)
        self._depth -= 1
        return call("not", term) if node.args.get("negate") else term

    def _value(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.Null():
                return NULL
            case exp.Boolean():
                return Constant(node.this, Kind.BOOLEAN)
            case exp.Literal() if node.is_string:
                return Constant(node.this, Kind.TEXT)
            case exp.Literal() if (number := read_number(node.this)) is not None:
                return Constant(number, Kind.NUMBER)
            case exp.Interval():
                return _interval(node)
            case exp.Column() if isinstance(node.this, exp.Identifier) and not node.table:
                is_clock = node.name.lower() in ("current_date", "current_timestamp")
                if is_clock and not node.this.quoted:
                    return self._function(node.name.lower(), [])
                return self._column(node.name)
        return None

    def _operation(self, node: exp.Expr) -> Term:
        read = self.read
        match node:
            case exp.Paren():
                return read(node.this)
            case exp.And() | exp.Or():
                return call(node.key, *map(read, node.flatten()))
            case exp.Not():
                return call("not", read(node.this))
            case exp.Neg():
                return _negative(read(node.this))
            case exp.Add() | exp.Sub():
                return _sum(read(node.this), read(node.expression), isinstance(node, exp.Sub))
            case exp.Is() if isinstance(node.expression, exp.Null):
                return call("isnull", read(node.this))
            case exp.Is() if isinstance(node.expression, exp.Boolean):
                return call("<=>", read(node.this), read(node.expression))
            case exp.NullSafeNEQ():
                return call("not", call("<=>", read(node.this), read(node.expression)))
            case exp.Between() if not node.args.get("symmetric"):
                value, low, high = (read(node.args[part]) for part in ("this", "low", "high"))
                return call("and", call(">=", value, low), call("<=", value, high))
            case exp.In() if node.expressions:
                return call("in", read(node.this), *map(read, node.expressions))
            case exp.Case():
                return self._case(node)
            case exp.Cast() if target := type_named(node.to.sql("spark")):
                return cast(read(node.this), target)
            case exp.Extract():
                return self._function(node.name.lower(), [node.expression])
            case exp.Bracket() if len(node.expressions) == 1:
                return call("item", read(node.this), read(node.expressions[0]))
            case exp.Anonymous():
                return self._function(node.name.lower(), node.expressions)
            case exp.Window():
                raise ExpressionError("A rule sees only its own row, so it cannot use OVER.")
            case _ if name := _BINARY.get(type(node)):
                return call(name, read(node.this), read(node.expression))
        raise ExpressionError(
            f"{node.sql('spark')[:60]} cannot be used. A rule is one condition on the columns "
            "of a row, such as quantity > 0."
        )

    def _case(self, node: exp.Case) -> Term:
        parts = []
        for branch in node.args["ifs"]:
            test = self.read(branch.this)
            parts.append(call("=", self.read(node.this), test) if node.this else test)
            parts.append(self.read(branch.args["true"]))
        default = node.args.get("default")
        return call("case", *parts, self.read(default) if default else NULL)

    def _function(self, written: str, args: list[exp.Expr]) -> Term:
        name = ALIASES.get(written, written)
        if name in ("current_date", "current_timestamp", "now") and not args:
            return convert(_NOW, Kind.DATE) if name == "current_date" else _NOW
        type_name = name.removeprefix("to_")
        if len(args) == 1 and type_name in TYPES and (target := type_named(type_name)):
            return cast(self.read(args[0]), target)
        if name in FUNCTIONS:
            return call(name, *map(self.read, args))
        if name in _AGGREGATES:
            raise ExpressionError(
                f"{name} works on many rows, and a rule sees only its own. "
                "Use dataset_rules to judge a whole file."
            )
        raise ExpressionError(
            f"{written} is not among the functions that a rule may use, which depend on the row "
            f"alone.{suggest(written, FUNCTIONS) or ' The manual lists them.'}"
        )


def _interval(node: exp.Interval) -> Constant:
    amount = node.this.sql().strip("'") if node.this else ""
    unit = node.text("unit").lower().removesuffix("s")
    if not re.fullmatch(r"-?[0-9]{1,6}", amount) or unit not in _UNITS:
        raise ExpressionError("Write an interval as a whole number and a unit: INTERVAL 30 DAYS.")
    return Constant(Interval(int(amount), unit), Kind.INTERVAL)


def _negative(term: Term) -> Term:
    match term:
        case Constant(Interval(amount, unit)):
            return Constant(Interval(-amount, unit), Kind.INTERVAL)
        case Constant(Decimal() as number):
            return Constant(number.copy_negate(), Kind.NUMBER)
        case Constant(int(whole), Kind.NUMBER):
            return Constant(-whole, Kind.NUMBER)
    return call("try_subtract", Constant(0, Kind.NUMBER), term)


def _sum(left: Term, right: Term, subtracts: bool) -> Term:
    if right.kind is Kind.INTERVAL:
        return call("shift", left, _negative(right) if subtracts else right)
    if left.kind is Kind.DATE and right.kind is Kind.DATE and subtracts:
        return call("datediff", left, right)
    if left.kind is Kind.DATE:
        return call("date_sub" if subtracts else "date_add", left, right)
    return call("try_subtract" if subtracts else "try_add", left, right)
