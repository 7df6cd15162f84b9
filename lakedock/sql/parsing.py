"""Parses a query with sqlglot, from a simplified copy that sqlglot is unlikely to misread."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from sqlglot import exp
from sqlglot.dialects import Trino
from sqlglot.errors import ParseError
from sqlglot.parsers.trino import TrinoParser
from sqlglot.tokenizer_core import Token

from lakedock.sql.errors import RefusedError, UnparsedError
from lakedock.sql.lexer import SqlToken, keys, unparsed

_OPERATORS = ("<=", ">=", "<>", "!=", "||", "->", "=>", "{-", "-}")
# These are keywords to sqlglot but plain names to Trino, so a vendor's columns may use them.
_NOT_KEYWORDS = re.compile(
    "ANTI|APPLY|ASOF|COLLATE|CONNECT_BY_ROOT|DIV|GLOB|GRANT|ILIKE|ISNULL|LOCK|NOTNULL|OVERLAPS|"
    "PARTITIONED_BY|PIVOT|QUALIFY|REGEXP|REVOKE|RLIKE|ROLLBACK|SEMI|UNCACHE|UNPIVOT|XOR"
)
# These begin a clause, except where a value is expected. There they are column names.
_CLAUSES = ("FETCH", "LIMIT", "OFFSET", "RETURNING", "WINDOW")
_BEFORE_A_VALUE = re.compile(r"SELECT|DISTINCT|BY|WHERE|HAVING|AND|OR|NOT|AS|ON|WHEN|[,.(=<>/+-]")
_OTHER_INTEGER = re.compile(
    r"(?i)0x(_?[0-9a-f]){1,99}|0o(_?[0-7]){1,99}|0b(_?[01]){1,99}|[1-9](_?[0-9]){1,99}"
)
_STEPS_PER_TOKEN, _SPARE_STEPS = 5, 50_000
_OFFSETS = "offsets"
TOO_DEEP = "It is nested too deeply. Name its parts with WITH."


class _StepLimitedParser(TrinoParser):
    # Whether a function exists, and what it takes, is for Trino to say.
    FUNCTIONS = {}  # noqa: RUF012
    # These two have no syntax of their own, and their parsers would need FUNCTIONS.
    FUNCTION_PARSERS = {  # noqa: RUF012
        name: parser
        for name, parser in TrinoParser.FUNCTION_PARSERS.items()
        if name not in ("MAX_BY", "MIN_BY")
    }
    steps_left = 0
    lines: Sequence[SqlToken] = ()
    line_ends: Sequence[int] = ()  # sqlglot's line numbers miss the break within GROUP BY.

    def _advance(self, times: int = 1) -> None:
        # sqlglot backtracks, and for some nestings its time doubles with each level.
        self.steps_left -= 1
        if self.steps_left < 0:
            raise TimeoutError
        super()._advance(times)

    def _parse_unary(self) -> exp.Expr | None:
        return self._located(self._curr, super()._parse_unary())

    def _parse_atom(self) -> exp.Expr | None:
        return self._located(self._curr, super()._parse_atom())

    def _located(self, first: Token, operand: exp.Expr | None) -> exp.Expr | None:
        # sqlglot keeps the position of only some operands, and of only one token of each.
        if operand is not None:
            lines = (bisect_right(self.line_ends, token.start) for token in (first, self._prev))
            operand.meta[_OFFSETS] = [self.lines[line].start for line in lines]
        return operand


def parse_query(sql: str, tokens: Sequence[SqlToken]) -> exp.Query:
    lines = _simplified_copy(tokens)
    text = "\n".join(line.text for line in lines)
    parser = _StepLimitedParser(dialect=Trino)
    parser.steps_left = _STEPS_PER_TOKEN * len(lines) + _SPARE_STEPS
    parser.lines, parser.line_ends = lines, list(accumulate(len(line.text) + 1 for line in lines))
    try:
        [tree] = parser.parse(Trino().tokenize(text), text)
    except TimeoutError:
        raise UnparsedError(1, 1, TOO_DEEP) from None
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise UnparsedError(1, 1, TOO_DEEP) from None
        number = error.errors[0].get("line") if error.errors else None
        raise unparsed(sql, lines[min(number or 1, len(lines)) - 1].start) from None
    except Exception:  # Whatever else stops sqlglot, the text has not been checked.
        raise unparsed(sql, tokens[0].start) from None
    if not isinstance(tree, exp.Query):
        raise unparsed(sql, tokens[0].start, "Write a query, such as SELECT * FROM gold.orders.")
    return tree


def tokens_of(operand: exp.Expr, tokens: Sequence[SqlToken]) -> Sequence[SqlToken]:
    """The tokens of a literal, a cast or a call. There are none if sqlglot made the node up."""
    if (offsets := operand.meta.get(_OFFSETS)) is None:
        return ()
    first, last = (bisect_left(tokens, at, key=lambda token: token.start) for at in offsets)
    return tokens[first : last + 1]


def is_values(query: exp.Expr) -> bool:
    """Whether this is a VALUES, which is parsed as a SELECT with an item for each row."""
    return isinstance(query, exp.Select) and query.args.get("kind") == "VALUE"


def position_in(key: exp.Expr) -> int | None:
    """The index of the output column that a key such as `ORDER BY 2` means."""
    key = key.unnest() if isinstance(key, exp.Paren) else key
    is_number = isinstance(key, exp.Literal) and not key.is_string and key.name.isdigit()
    return int(key.name[:10]) - 1 if is_number else None


def _simplified_copy(tokens: Sequence[SqlToken]) -> list[SqlToken]:
    """The lines to give sqlglot.

    Each is one token, so an error's line number identifies the token.
    """
    lines: list[SqlToken] = []
    words = ["", *keys(tokens), ""]
    for token, before, after in zip(tokens, words, words[2:], strict=False):
        if lines and lines[-1].end == token.start and lines[-1].text + token.text in _OPERATORS:
            lines[-1] = lines[-1]._replace(text=lines[-1].text + token.text)
        else:
            lines.append(token._replace(text=_simplified_text(token, before, after)))
    return lines


def _simplified_text(token: SqlToken, before: str, after: str) -> str:
    if token.kind == "string":
        return "'1'"  # The value is hidden because sqlglot logs text that it does not understand.
    if token.kind == "number" and _OTHER_INTEGER.fullmatch(token.text):
        return str(int(token.text, 0))  # Such a number can be a position, as in ORDER BY 0x2.
    if token.kind == "quoted":
        return re.sub(r"[\r\n]", "\ufffd", token.text)
    if token.key == "TABLE":
        if after == "(":
            raise RefusedError("Table functions are not allowed. Read tables by their names.")
        return "SELECT * FROM"  # sqlglot can take `TABLE t` for a column with an alias.
    if token.key == "VALUES":
        return (
            "SELECT AS VALUE"  # It reads the same tables, and sqlglot knows fewer forms of VALUES.
        )
    is_value = token.key in _CLAUSES and _BEFORE_A_VALUE.fullmatch(before)
    return f'"{token.text}"' if is_value or _NOT_KEYWORDS.fullmatch(token.key) else token.text
