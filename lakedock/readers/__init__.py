"""Reads a file in any supported format as batches of numbered rows of unaltered text.

with open_table(path, "orders.csv", ReadingSettings()) as table:
    for batch in table.batches():
        ...
    report = table.report()
"""

from lakedock.readers.columns import FileColumn, KnownColumns
from lakedock.readers.erased_copy import COPY_SUFFIX
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import NOT_DATA_PREFIX
from lakedock.readers.table import ReadSummary, Table, only_part, open_table, write_copy
