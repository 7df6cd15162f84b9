"""Splits SQL into tokens exactly as Trino's grammar does.

sqlglot knows more kinds of comment and string than Trino. It is given a copy without comments or
string values, so the two cannot disagree on what is code.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lakedock.sql.errors import UnparsedError

_TOKEN = re.compile(
    r"""
      (?P<space>   [ \t\r\n]+ | --[^\r\n]* | /\*.*?\*/ )
    | (?P<string>  (?:[uU]&|[xX])? '(?:[^']++|'')*+' )
    | (?P<quoted>  "(?:[^"]++|"")*+" )
    | (?P<number>  \.?[0-9] (?:[eE][+-](?=[0-9]) | [0-9A-Za-z_.])* )
    | (?P<word>    [A-Za-z_][A-Za-z0-9_]* )
    | (?P<unclosed> (?:/\*|['"]) .* )
    | (?P<symbol>  [-+*/%=<>!|.,;:?()\[\]{}^$] )
    | (?P<stray>   .+ )
    """,
    re.VERBOSE | re.DOTALL,
)
_PLAIN_NAME = re.compile(r'"[A-Za-z0-9_$]*[A-Za-z][A-Za-z0-9_$]*"')


class SqlToken(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> str:
        """The upper-case text of a word or symbol, for matching keywords.

        Empty for other tokens.
        """
        return self.text.upper() if self.kind in ("word", "symbol") else ""

    @property
    def value(self) -> str:
        """The text within any quotes."""
        if self.kind not in ("string", "quoted"):
            return self.text
        quote = self.text[-1]
        return self.text[self.text.index(quote) + 1 : -1].replace(quote * 2, quote)


def tokenize(sql: str) -> list[SqlToken]:
    """The tokens of `sql`, without white space and comments."""
    tokens = [token for token in _scan(sql) if token.kind != "space"]
    if tokens and tokens[-1].kind == "unclosed":
        raise unparsed(sql, tokens[-1].start, "A quote or comment starts there and never ends.")
    if tokens and tokens[-1].kind == "stray":
        hint = "SQL has no such character. Put text in 'single quotes' and names in \"double\"."
        raise unparsed(sql, tokens[-1].start, hint)
    return tokens


def unparsed(sql: str, offset: int, *hint: str) -> UnparsedError:
    return UnparsedError(sql.count("\n", 0, offset) + 1, offset - sql.rfind("\n", 0, offset), *hint)


def keys(tokens: Sequence[SqlToken]) -> list[str]:
    return [token.key for token in tokens]


def redact(sql: str) -> str:
    """`sql` with `?` for each literal, and no comments. It works on text that does not parse."""
    tokens = _scan(sql)
    words = ["", *keys(tokens), ""]
    return "".join(map(_redacted, tokens, words, words[2:])).strip()


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _scan(sql: str) -> list[SqlToken]:
    return [SqlToken(str(m.lastgroup), m.group(), m.start()) for m in _TOKEN.finditer(sql)]


def _redacted(token: SqlToken, before: str, after: str) -> str:
    if token.kind == "space":
        return " "
    # People put values in double quotes by mistake, so quoted text is kept only where it is part of
    # a dotted name.
    is_name = "." in (before, after) and _PLAIN_NAME.fullmatch(token.text)
    return token.text if token.key or is_name else "?"
