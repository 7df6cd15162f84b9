"""Telling an outage, which a job waits out, from a failure, which counts against it."""

import errno
import os

from lakedock.errors import UnavailableError
from lakedock.storage import raw_store, warehouse_store
from lakedock.storage.base import StoreUnavailableError

_NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def outage_behind(error: Exception) -> UnavailableError | None:
    """Spark, Trino and Arrow each report a failing store in their own way, so we look ourselves."""
    if isinstance(error, UnavailableError):
        return error
    # The writer has deleted its half-written file by now, so the disk no longer looks full.
    if full := next((words for words in _NO_ROOM if words in _error_texts(error)), None):
        return StoreUnavailableError(full)
    try:
        warehouse_store().check()
        raw_store().check()
    except UnavailableError as outage:
        return outage
    return None


def _error_texts(error: BaseException | None) -> str:
    """The text of an error and its causes. That of Spark's errors includes the JVM's causes."""
    texts = []
    while error is not None:
        texts += [str(error), str(getattr(error, "failure", ""))]  # Trino's causes.
        error = error.__cause__ or error.__context__
    return "\n".join(texts)
