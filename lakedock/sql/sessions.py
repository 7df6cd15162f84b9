"""Statements that change a client's session and read nothing."""

import re
from collections.abc import Sequence

from lakedock.sql.errors import RefusedError
from lakedock.sql.lexer import SqlToken

# None of these can lift a limit or change what a name means. SET TIME ZONE sets the last one.
PROPERTIES = (
    "join_distribution_type",
    "join_reordering_strategy",
    "query_max_execution_time",
    "time_zone_id",
)
# Only Lakedock sets these.
LIMITS = ("query_max_run_time", "query_max_memory_per_node")

_ZONE = re.compile(r"LOCAL|'|INTERVAL (?:[-+] )?' (?:HOUR(?: TO MINUTE)?|MINUTE)")
_MODE = "ISOLATION LEVEL READ (?:UN)?COMMITTED|READ ONLY|READ WRITE"
_START = re.compile(f"START TRANSACTION(?: (?:{_MODE})(?: , (?:{_MODE}))?)?")


def check_time_zone(value: Sequence[SqlToken]) -> None:
    if not _ZONE.fullmatch(_shape(value)):
        raise RefusedError("Give the time zone as text, such as 'Europe/Oslo', or as LOCAL.")


def check_property(tokens: Sequence[SqlToken]) -> None:
    """Check `SET SESSION name = 'value'` or `RESET SESSION name`."""
    verb, _, name, *rest = tokens
    if name.value.lower() not in PROPERTIES:
        raise RefusedError(f"The session properties that you may set are {', '.join(PROPERTIES)}.")
    if _shape(rest) != ("= '" if verb.key == "SET" else ""):
        raise RefusedError("Write SET SESSION name = 'value', or RESET SESSION name.")


def check_transaction(tokens: Sequence[SqlToken]) -> None:
    """Check START TRANSACTION.

    READ WRITE passes because JDBC sends it by default. Each write is refused all the same.
    """
    if not _START.fullmatch(_shape(tokens)):
        raise RefusedError(
            "Each statement reads the tables as they are when it starts, so the strictest "
            "transaction is START TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY."
        )


def _shape(tokens: Sequence[SqlToken]) -> str:
    """The keywords, with `'` for each plain string and `?` for any other value."""
    return " ".join(token.key or ("'" if token.text[0] == "'" else "?") for token in tokens)
