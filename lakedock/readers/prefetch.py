"""Prepares the next batch on another thread, which pays because Arrow releases the GIL."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa


def prefetch(batches: Iterable[pa.RecordBatch]) -> Generator[pa.RecordBatch, None, None]:
    """Yield `batches`, and raise any error in order. Close this before closing their source."""
    source = iter(batches)
    with ThreadPoolExecutor(max_workers=1) as thread:
        coming = thread.submit(next, source, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, source, None)
            yield batch
