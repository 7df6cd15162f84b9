"""Failures of the local stack, which name the cause and the log to read."""

from pathlib import Path

from lakedock.errors import UnavailableError
from lakedock_cli.stack.logs import last_lines


class StackError(UnavailableError):
    code = "stack_failed"


class StartError(StackError):
    """A program failed to start. The message quotes the end of its log."""

    def __init__(self, summary: str, log: Path) -> None:
        tail = "".join(f"\n  | {line[:300]}" for line in last_lines(log, 15))
        super().__init__(f"{summary} Its log, {log}, ends:{tail or ' (empty)'}")


class DownloadError(StackError):
    def __init__(self, what: str, cause: str) -> None:
        super().__init__(
            f"Could not download {what}: {cause.strip().rstrip('.')}. Check the network and the "
            "free disk space, set HTTPS_PROXY or SSL_CERT_FILE if your network needs them, "
            "and try again."
        )
