"""Making the next batch on another thread while this one is used. Arrow's work frees the GIL."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa


def prefetch(batches: Iterable[pa.RecordBatch]) -> Generator[pa.RecordBatch, None, None]:
    """The same batches, and the same error. Close this before whatever `batches` reads from."""
    source = iter(batches)
    with ThreadPoolExecutor(max_workers=1) as thread:
        coming = thread.submit(next, source, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, source, None)
            yield batch
