"""How a query can go wrong."""

from lakedock.errors import ForbiddenError, InvalidError, TooLargeError, UnavailableError


class RefusedError(ForbiddenError):
    """One of the three checks refused the query. The message quotes only what the user wrote."""

    code = "sql_refused"


class DeniedError(RefusedError):
    """Trino's access rules refused the query.

    Trino's own message is left out, because it lists the columns behind a `*`.
    """

    def __init__(self) -> None:
        super().__init__("The query reads something that does not exist or is not yours.")


class MaskedColumnError(RefusedError):
    """The query would give a wrong answer on a masked column, or let its user test a guess."""


class UnparsedError(RefusedError):
    """The text could not be parsed, so it cannot be checked and is refused."""

    code = "sql_not_parsed"

    def __init__(self, line: int, column: int, hint: str = "Check the syntax there.") -> None:
        super().__init__(f"The SQL cannot be read at line {line}, column {column}. {hint}")
        self.line, self.column = line, column


class TooLongError(TooLargeError):
    code = "sql_too_long"

    def __init__(self, limit: int) -> None:
        super().__init__(f"The SQL is longer than {limit:,} characters. Shorten it.")


class QueryError(InvalidError):
    """Trino accepted the user and failed the query.

    Trino's message can quote a cell, so it is for the query's owner only. Log or store `name`.
    """

    code = "query_failed"

    def __init__(self, message: str, name: str, failure: dict[str, object] | None = None) -> None:
        super().__init__(message)
        self.name = name
        self.failure = failure or {}


class CancelledError(QueryError):
    code = "query_cancelled"

    def __init__(self) -> None:
        super().__init__(
            "The query was cancelled, or its results were not read in time. Run it again.",
            "USER_CANCELED",
        )


class PageGoneError(QueryError):
    def __init__(self) -> None:
        super().__init__(
            "Trino no longer has this page of results. Run the query again.", "ABANDONED_QUERY"
        )


class HarmfulQueryError(QueryError):
    """The query would stop Trino. The message is ours, and quotes no cell."""

    def __init__(self, message: str) -> None:
        failure: dict[str, object] = {"errorCode": 131072, "errorType": "INSUFFICIENT_RESOURCES"}
        super().__init__(message, self.code.upper(), failure)


class ValueTooLargeError(HarmfulQueryError):
    code = "value_too_large"

    def __init__(self, limit: int) -> None:
        super().__init__(
            f"The query could build an array or a text of over {limit // 10**6} MB in one row. "
            "Make rows with UNNEST in place of arrays within arrays, or cap a length that depends "
            "on the data, as in sequence(1, least(n, 100))."
        )


class StoppedTrinoError(HarmfulQueryError):
    code = "query_stopped_trino"


class TooManyQueriesError(UnavailableError):
    code = "too_many_queries"


class TrinoDownError(UnavailableError):
    code = "trino_unavailable"

    def __init__(self) -> None:
        super().__init__(
            "The query engine (Trino) is not available. Try again in a minute, and tell an "
            "admin if this goes on."
        )


class LostError(TrinoDownError):
    """Trino took a query, and then stopped answering."""


class CatalogDownError(TrinoDownError):
    """Trino runs, but cannot use the Iceberg catalog's database."""
