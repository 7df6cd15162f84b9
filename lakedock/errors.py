"""Errors that say what happened and what to do. None of them quotes a cell."""


class LakedockError(Exception):
    """Base of every error that is fit to show to a user."""

    code = "error"  # Programs match on this, so the wording is free to improve.

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        if code is not None:
            self.code = code


class NotSignedInError(LakedockError):
    code = "not_signed_in"


class ForbiddenError(LakedockError):
    code = "forbidden"


class NotFoundError(LakedockError):
    """The thing does not exist, or the user may not see it. The two cases must look alike."""

    code = "not_found"


class ConflictError(LakedockError):
    code = "conflict"


class TooLargeError(LakedockError):
    code = "too_large"


class InvalidError(LakedockError):
    code = "invalid"


class TooManyError(LakedockError):
    """A limit on rate, or on things at once. The same request may work in `retry_after` seconds."""

    code = "too_many"

    def __init__(self, message: str, *, retry_after: int, code: str | None = None) -> None:
        super().__init__(message, code=code)
        self.retry_after = retry_after


class UnavailableError(LakedockError):
    """A service is down or failing. The same request may work later."""

    code = "unavailable"


class FileError(InvalidError):
    """A fault in a file's content. Trying again cannot help, so the file fails at once."""

    code = "bad_file"


class UnsupportedTypeError(FileError):
    """No reader knows this type of file, so it is quarantined."""

    code = "unsupported_type"
