"""Handing what Python has read to Spark, as an Iceberg table that only the pipeline sees."""

from pyiceberg.schema import Schema

from lakedock.names import STAGING
from lakedock.storage.catalog import catalog, location_of
from spark_jobs.lake.buffers import buffer_properties
from spark_jobs.lake.erasure import drop_table
from spark_jobs.lake.text_files import TextFiles, text_field

# Small enough that Spark gives one large file to several cores.
_PROPERTIES = {"read.split.target-size": str(16 * 1024 * 1024)}


class Staging(TextFiles):
    """Collects files, with data columns named by key, then commits them at once."""

    def __init__(self, name: str) -> None:
        drop_table(STAGING, name)
        super().__init__(location_of(STAGING, name))
        self._name = name

    def commit(self) -> None:
        schema = Schema(*(text_field(number, key) for key, number in self._ids.items()))
        properties = _PROPERTIES | buffer_properties(len(self._ids))
        with catalog().create_table_transaction(
            (STAGING, self._name), schema, self._location, properties=properties
        ) as creation:
            if self._files:
                with creation.update_snapshot().fast_append() as append:
                    for file in self._files.values():
                        append.append_data_file(file)
