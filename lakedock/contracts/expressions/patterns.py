"""Checks Spark's patterns (Java regular expressions, LIKE, date formats) and translates them."""

import re
import warnings
from functools import lru_cache

from lakedock.contracts.expressions.terms import CannotEvaluateError, ExpressionError

_PIECE = re.compile(
    r"\\Q.*?(?:\\E|\Z)|\\[pP](?:\{[\w=]+\}|[A-Z])|\\k<\w+>|\\.|\(\?<(?=[A-Za-z])|\(\?[P#(aL]"
    r"|\(\?[-idmsuxU]+\)|\{[0-9]+(?:,[0-9]*)?\}|&&|.",
    re.DOTALL,
)
_SAME_IN_PYTHON = {r"\z": r"\Z", r"\Z": "$", "(?<": "(?P<"}
_JAVA_ONLY = (r"\p", r"\P", r"\h", r"\H", r"\R", r"\v", r"\V", r"\X", r"\e")
_CLASSES = (r"\d", r"\D", r"\s", r"\S", r"\w", r"\W")
_FLAGS = re.compile(r"\(\?(?:([imsx]+)|[-idmsuxU]+)\)")
_PYTHON_ONLY = ("(?P", "(?#", "(?(", "(?a", "(?L", r"\U", r"\N")
_PROPERTY = re.compile(
    r"\\[pP]\{?([LMNPSZC][a-z]?|Alpha|Alnum|Digit|Lower|Upper|Punct|Space|Blank|Print|Graph|"
    r"Cntrl|XDigit|ASCII|Is(Alphabetic|Letter|Digit|Latin|Greek|Cyrillic|Han|Arabic|Hebrew))\}?"
)
_DATE_FORMAT = re.compile(
    r"(yyyy|yy|M{1,4}+|dd?|HH?|hh?|mm?|ss?|S{1,6}+|a|X{1,3}+)(?<=(.))(?!\2)|'[^']+'|[-/.,: ]"
)


def check_regex(pattern: str) -> re.Pattern[str]:
    """Refuse a pattern that Java would. The result has its groups, but may match other text."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(_translate(pattern)[0], re.ASCII)
    except (re.error, OverflowError, ValueError) as error:
        reason = error.msg if isinstance(error, re.error) else str(error)
        raise ExpressionError(
            f"The pattern {pattern} is not a Java regular expression: {reason}."
        ) from None


@lru_cache(maxsize=256)
def python_regex(pattern: str) -> re.Pattern[str]:
    if not _translate(pattern)[1]:
        raise CannotEvaluateError
    return check_regex(pattern)


def _translate(pattern: str) -> tuple[str, bool]:
    """Return the pattern in Python's syntax, and whether it means exactly the same."""
    pieces: list[str] = []
    exact, depth = True, 0
    for piece in _PIECE.findall(pattern):
        if (piece in _PYTHON_ONLY or piece == "{") and not depth:
            raise re.error(f"{piece} has no meaning there")
        if piece.startswith((r"\p", r"\P")) and not _PROPERTY.fullmatch(piece):
            raise re.error(f"{piece} is not a known class of characters")
        if piece.startswith(r"\Q"):
            piece = re.escape(piece[2:].removesuffix(r"\E"))
        elif piece.startswith(r"\k<"):
            piece = f"(?P={piece[3:-1]})"
        elif piece.startswith(_JAVA_ONLY) or (depth and piece == "&&"):
            piece, exact = r"\w", False
        elif piece == "-" and depth and pieces[-1] in _CLASSES:
            piece = r"\-"  # In Java, [\w-.] holds no range.
        elif not depth and (flags := _FLAGS.fullmatch(piece)) and (pieces or not flags[1]):
            piece, exact = "", False  # Python has fewer flags, and takes them only at the start.
        elif piece == "[":
            depth += 1
            if depth > 1:  # Java nests classes.
                piece, exact = r"\[", False
        elif piece == "]" and depth and pieces[-1] != "[" and pieces[-2:] != ["[", "^"]:
            depth -= 1
            piece = r"\]" if depth else piece
        pieces.append(piece if depth else _SAME_IN_PYTHON.get(piece, piece))
    return "".join(pieces), exact


def like_as_regex(pattern: str) -> str:
    pieces = []
    for piece in re.findall(r"\\.?|.", pattern, re.DOTALL):
        if piece.startswith("\\") and piece[1:] not in ("%", "_", "\\"):
            raise ExpressionError("In a LIKE pattern, a backslash goes only before %, _ or \\.")
        pieces.append({"%": ".*", "_": "."}.get(piece) or re.escape(piece[-1]))
    return "(?s)^" + "".join(pieces) + r"\z"


def check_date_format(pattern: str) -> None:
    if not pattern or _DATE_FORMAT.sub("", pattern):
        raise ExpressionError(
            f"The date format {pattern} is not understood. Build it from yyyy, MM, MMM, dd, HH, "
            "hh, mm, ss, SSS, a and XXX, such as dd/MM/yyyy."
        )
