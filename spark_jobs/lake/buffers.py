"""Sizes of Parquet's buffers. Each column has its own, so a wider table gets smaller ones."""

_MOST_DICTIONARY_BYTES = 64 * 1024  # A larger one outgrows the processor's cache.
# In Java's heap, a dictionary of short values takes ten times its size.
_ALL_DICTIONARIES_BYTES = 2**21
_MOST_BATCH_ROWS = 5000
_BATCH_CELLS = 250_000

# Up to this many columns, each buffer has its full size.
NARROW = _ALL_DICTIONARIES_BYTES // _MOST_DICTIONARY_BYTES


def buffer_properties(columns: int) -> dict[str, str]:
    """Iceberg's properties for a table of so many columns. No row depends on them."""
    dictionary = min(_MOST_DICTIONARY_BYTES, max(_ALL_DICTIONARIES_BYTES // columns, 256))
    batch = min(_MOST_BATCH_ROWS, max(_BATCH_CELLS // columns, 32))
    return {
        "write.parquet.dict-size-bytes": str(dictionary),
        "read.parquet.vectorization.batch-size": str(batch),
    }
