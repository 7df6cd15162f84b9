"""What a call to the server can raise."""


class ClientError(Exception):
    """`code` is the API's code for the error, if the server gave one."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code


class NotSignedInError(ClientError):
    """The token is missing, revoked or expired."""


class ForbiddenError(ClientError):
    """The user's role or the token's scopes do not allow this."""


class NotFoundError(ClientError):
    """The thing does not exist, or the user may not see it."""


class ConflictError(ClientError):
    """The request conflicts with the server's present state."""


class TooLargeError(ClientError):
    """The file or the request is over a limit."""


class InvalidError(ClientError):
    """The request itself is at fault, so repeating it cannot help."""


class UnavailableError(ClientError):
    """The server is down, busy or out of reach. The same request may work later."""

    retry_after: float = 0  # The seconds that the server asked us to wait.


BY_STATUS: dict[int, type[ClientError]] = {
    401: NotSignedInError,
    403: ForbiddenError,
    404: NotFoundError,
    409: ConflictError,
    413: TooLargeError,
    422: InvalidError,
    **dict.fromkeys((408, 429, 502, 503, 504), UnavailableError),
}
