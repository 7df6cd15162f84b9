"""Reading and writing one folder's or view's tables. Every write is one Iceberg commit."""

import uuid
from collections.abc import Callable, Collection, Iterable, Sequence

from pyiceberg.expressions import AlwaysTrue, BooleanExpression, In
from pyiceberg.manifest import DataFile
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructField

from lakedock.names import CATALOG, FILE_ID, LINEAGE, STAGING, column_keys
from lakedock.storage.catalog import catalog, find_table
from spark_jobs.lake.buffers import NARROW, buffer_properties
from spark_jobs.lake.erasure import drop_table
from spark_jobs.lake.session import use_tag
from spark_jobs.transforms.naming import named, quoted

PROPERTIES = {
    "format-version": "2",
    # Manifests would otherwise hold cell values, as each file's least and greatest.
    "write.metadata.metrics.default": "counts",
    "write.delete.mode": "copy-on-write",
    "write.update.mode": "copy-on-write",
    "write.merge.mode": "copy-on-write",
    "write.parquet.compression-codec": "zstd",
    "write.parquet.compression-level": "1",
    # A page that outgrows the processor's cache slows its writer and its readers.
    "write.parquet.page-size-bytes": str(256 * 1024),
    # A writer holds a whole row group in memory, and a reader cannot split one.
    "write.parquet.row-group-size-bytes": str(16 * 2**20),
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "20",
}
_FILE_OPEN_COST = 2**16
_GONE = "__gone"


def of_files(file_ids: Iterable[str]) -> Column:
    ids = list(file_ids)
    return F.col(FILE_ID).isin(ids) if ids else F.lit(False)


def keys_of(names: Sequence[str]) -> dict[str, str]:
    """Each column's key. Our own columns start with `_`, and are their own keys."""
    return {name: name for name in names} | column_keys(n for n in names if not n.startswith("_"))


class Tables:
    """The tables of one name. `fence` is called before each write, and raises to stop it."""

    def __init__(self, spark: SparkSession, name: str, fence: Callable[[], None]) -> None:
        self.spark = spark
        self.name = name
        self.fence = fence

    def of(self, name: str) -> "Tables":
        return Tables(self.spark, name, self.fence)

    def identifier(self, layer: str) -> str:
        return f"{CATALOG}.{layer}.`{self.name}`"

    def exists(self, layer: str) -> bool:
        return find_table(layer, self.name) is not None

    def read(self, layer: str, *, split_bytes: int | None = None) -> DataFrame:
        # The session caches resolved plans, and two tasks can send the very same one. Without
        # a unique option, this read could get the table as an earlier task saw it.
        reader = self.spark.read.option("read-id", str(uuid.uuid4()))
        if split_bytes:
            reader = reader.option("split-size", split_bytes)
            reader = reader.option("file-open-cost", _FILE_OPEN_COST)
        return reader.table(self.identifier(layer))

    def read_snapshot(self, layer: str) -> DataFrame:
        """The present rows and columns, even if the table is rewritten before they are used."""
        snapshot = catalog().load_table((str(layer), self.name)).metadata.current_snapshot_id
        return self.spark.read.option("versionAsOf", str(snapshot)).table(self.identifier(layer))

    def data_files(self, layer: str, file_ids: Collection[str] | None = None) -> list[DataFile]:
        """The table's Parquet files, or those that hold the rows of these uploads."""
        table = find_table(layer, self.name)
        wanted: BooleanExpression = AlwaysTrue()
        if file_ids is not None:
            wanted = In(FILE_ID, set(file_ids))  # type: ignore[arg-type, call-arg]
        tasks = table.scan(wanted).plan_files() if table else ()
        return [task.file for task in tasks]

    def last_commit(self, layer: str, counter: str) -> int:
        """A counter of the latest commit, such as `added-records` or `total-records`."""
        table = find_table(layer, self.name)
        snapshot = table.current_snapshot() if table else None
        return int(snapshot.summary[counter] or 0) if snapshot and snapshot.summary else 0

    def replace_all(
        self, layer: str, rows: DataFrame, partition: str | None = None, *, spread: bool = False
    ) -> None:
        """Make `rows` the table's whole content, and their columns its columns.

        Pass `spread` when they fall into many partitions.
        """
        if self._has_columns(layer, rows.schema.fields):
            self._fit_buffers(layer, len(rows.columns))
            self._overwrite(layer, rows, F.lit(True), spread=spread)
        else:
            self._recreate(layer, rows, partition, spread=spread)

    def replace_files(
        self, layer: str, rows: DataFrame, file_ids: Collection[str], keep: Collection[str] = ()
    ) -> None:
        """Make `rows` the rows of these files, and their columns the table's columns.

        Other files' rows are mapped to those columns by key. Columns with a key in `keep` stay too.
        """
        spread = len(file_ids) > 1
        if not self.exists(layer):
            self._recreate(layer, rows, FILE_ID, spread=spread)
            return
        present = self.read(layer)
        fields = list(rows.schema.fields)
        if keep:
            wanted = set(keep) - set(keys_of(rows.columns).values())
            keys = keys_of(present.columns)
            end = rows.columns.index(LINEAGE[0])
            fields[end:end] = [field for field in present.schema if keys[field.name] in wanted]
            rows = _conform(rows, fields)
        if self._has_columns(layer, fields):
            self._fit_buffers(layer, len(fields))
            self._overwrite(layer, rows, of_files(file_ids), spread=spread)
        else:
            others = _conform(present.where(~of_files(file_ids)), fields)
            self._recreate(layer, _conform(others.unionByName(rows), fields), FILE_ID, spread=True)

    def replace_where(self, layer: str, rows: DataFrame, where: Column) -> None:
        """Put `rows`, which have the table's columns, in place of whole partitions."""
        self._overwrite(layer, rows, where, spread=False)

    def append(self, layer: str, rows: DataFrame) -> None:
        self._fit_buffers(layer, len(rows.columns))
        self._before_write()
        rows.writeTo(self.identifier(layer)).options(**_options(spread=False)).append()

    def merge(self, layer: str, rows: DataFrame, gone: DataFrame, key: Sequence[str]) -> None:
        """In one commit, put `rows` in by their key, and take out the rows with a key in `gone`."""
        marked = rows.withColumn(_GONE, F.lit(False)).unionByName(
            gone.withColumn(_GONE, F.lit(True))
        )
        # Spark can crash on a MERGE from a temporary view, so the source is a table.
        self._recreate(STAGING, marked, None, spread=False)
        names = [quoted(name) for name in rows.columns]
        same = " AND ".join(f"t.{name} = s.{name}" for name in map(quoted, key))
        self._before_write()
        self.spark.sql(
            f"MERGE INTO {self.identifier(layer)} t USING {self.identifier(STAGING)} s ON {same} "
            f"WHEN MATCHED AND s.{_GONE} THEN DELETE "
            f"WHEN MATCHED THEN UPDATE SET {', '.join(f't.{n} = s.{n}' for n in names)} "
            f"WHEN NOT MATCHED AND NOT s.{_GONE} THEN INSERT ({', '.join(names)}) "
            f"VALUES ({', '.join(f's.{name}' for name in names)})"
        )
        self.fence()
        drop_table(STAGING, self.name)

    def remove_files(self, layer: str, file_ids: Collection[str]) -> None:
        """Rewrites no data, since each file is a partition."""
        if file_ids and self.exists(layer):
            ids = ", ".join(f"'{file_id}'" for file_id in file_ids)
            self._before_write()
            self.spark.sql(f"DELETE FROM {self.identifier(layer)} WHERE {FILE_ID} IN ({ids})")

    def empty(self, layer: str) -> None:
        if self.exists(layer):
            self._overwrite(layer, self.read(layer).limit(0), F.lit(True), spread=False)

    def call(self, procedure: str, layer: str) -> None:
        """Run one of Iceberg's procedures on the table."""
        self._before_write()
        self.spark.sql(f"CALL {CATALOG}.system.{procedure}(table => '{self.identifier(layer)}')")

    def _before_write(self) -> None:
        self.fence()
        use_tag(self.spark, self.name)  # A retry finds a killed task's write by this tag.

    def _has_columns(self, layer: str, fields: Sequence[StructField]) -> bool:
        return self.exists(layer) and _columns(self.read(layer).schema.fields) == _columns(fields)

    def _fit_buffers(self, layer: str, columns: int) -> None:
        """A wide table that an earlier release made has the buffers of a narrow one."""
        wanted = buffer_properties(columns).items()
        table = find_table(layer, self.name) if columns > NARROW else None
        if table and not wanted <= table.properties.items():
            listed = ", ".join(f"'{name}' = '{value}'" for name, value in wanted)
            self._before_write()
            self.spark.sql(f"ALTER TABLE {self.identifier(layer)} SET TBLPROPERTIES ({listed})")

    def _overwrite(self, layer: str, rows: DataFrame, where: Column, *, spread: bool) -> None:
        self._before_write()
        rows.writeTo(self.identifier(layer)).options(**_options(spread)).overwrite(where)

    def _recreate(
        self, layer: str, rows: DataFrame, partition: str | None, *, spread: bool
    ) -> None:
        # Iceberg cannot alter bigint to string. Replacing the table is atomic too.
        writer = rows.writeTo(self.identifier(layer)).using("iceberg").options(**_options(spread))
        for name, value in (PROPERTIES | buffer_properties(len(rows.columns))).items():
            writer = writer.tableProperty(name, value)
        if partition:
            writer = writer.partitionedBy(F.col(partition))
        self._before_write()
        writer.createOrReplace()


def _options(spread: bool) -> dict[str, str]:
    if spread:
        # Sorted by partition, so that a task has one file open and not thousands.
        return {"distribution-mode": "hash", "fanout-enabled": "false"}
    # One partition needs neither a shuffle nor a sort.
    return {"distribution-mode": "none", "fanout-enabled": "true"}


def _columns(fields: Sequence[StructField]) -> list[tuple[str, str, str]]:
    return [(f.name, f.dataType.simpleString(), f.metadata.get("comment") or "") for f in fields]


def _conform(rows: DataFrame, fields: Sequence[StructField]) -> DataFrame:
    held = {key: name for name, key in keys_of(rows.columns).items()}
    keys = keys_of([field.name for field in fields])

    def value(field: StructField) -> Column:
        name = held.get(keys[field.name])
        source = F.lit(None).cast(field.dataType) if name is None else named(name)
        return source.alias(field.name, metadata=field.metadata)

    return rows.select(*map(value, fields))
