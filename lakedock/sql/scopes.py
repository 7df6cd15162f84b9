"""Finds the tables that a query names, by the scope rules of Trino."""

import re
from collections.abc import Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from lakedock.sql.errors import RefusedError, UnparsedError
from lakedock.sql.lexer import Token, keys, unparsed

Name = tuple[str, ...]

_NOT_READS = (exp.Command, exp.DDL, exp.DML, exp.Into, exp.Lock)


def named_tables(sql: str, tokens: Sequence[Token]) -> set[Name]:
    """The names, in lower case and as far as they are qualified, in the query `tokens`."""
    tree = _parse(sql, tokens)
    names = set()
    # Every node is visited, so that no clause can hide a table by being unknown to us.
    for node in tree.walk():
        if isinstance(node, _NOT_READS) and not isinstance(node, exp.Query):
            raise RefusedError("A query may only read. Remove the part that does something else.")
        if isinstance(node, exp.Table):
            name = _name(node)
            if len(name) > 1 or not _is_cte(name[0], node):
                names.add(name)
    return names


def _parse(sql: str, tokens: Sequence[Token]) -> exp.Expr:
    text, origins = _plain_copy(tokens)
    try:
        tree = sqlglot.parse_one(text, dialect="trino")
    except ParseError as error:
        line = error.errors[0].get("line") if error.errors else None
        raise unparsed(sql, origins[min(line or 1, len(origins)) - 1]) from None
    except RecursionError:
        raise UnparsedError(1, 1, "It is nested too deeply. Name its parts with WITH.") from None
    except (SqlglotError, AttributeError, IndexError, KeyError, TypeError, ValueError):
        # sqlglot lets these out when a function that it knows is given odd arguments.
        raise unparsed(sql, tokens[0].start, "Check the arguments of its functions.") from None
    if not isinstance(tree, exp.Query | exp.Values):
        raise unparsed(sql, tokens[0].start, "Write a query, such as SELECT * FROM gold.orders.")
    return tree


def _plain_copy(tokens: Sequence[Token]) -> tuple[str, list[int]]:
    """The text for sqlglot, a token to a line, and where each line came from.

    Strings are emptied of their values, because sqlglot logs what it does not understand.
    """
    lines: list[tuple[str, int]] = []
    words = [*keys(tokens), ""]
    for index, token in enumerate(tokens):
        text = token.text
        if token.kind == "string":
            text = "'1'"
        elif token.kind == "quoted":
            text = re.sub(r"[\r\n]", "\ufffd", text)
        elif token.key == "TABLE":
            if words[index + 1] == "(":
                raise RefusedError("Table functions are not allowed. Read tables by their names.")
            text = "SELECT * FROM"  # sqlglot can take `TABLE t` for a column with an alias.
        # Operators of two characters must stay in one piece.
        if index and _is_one_operator(tokens[index - 1], token):
            lines[-1] = (lines[-1][0] + text, lines[-1][1])
        else:
            lines.append((text, token.start))
    return "\n".join(text for text, _ in lines), [start for _, start in lines]


def _is_one_operator(before: Token, token: Token) -> bool:
    operators = ("<=", ">=", "<>", "!=", "||", "->", "=>", "{-", "-}")
    return before.end == token.start and before.text + token.text in operators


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
