"""dlt loads the layers of SOURCE into Iceberg tables, under OUTPUT/lake.

It is handed Arrow batches, which skip its row-by-row normaliser, and loads all three in one run.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import dlt
import duckdb
import pyarrow as pa

from bench.peers.layers import LAYERS, build_layers, print_peak_memory

_BATCH_ROWS = 250_000


def load(source: Path, output: Path) -> None:
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    os.environ["DLT_DATA_DIR"] = str(output / "state")
    database = build_layers(source)
    pipeline = dlt.pipeline(
        pipeline_name="orders",
        destination=dlt.destinations.filesystem(output.as_uri()),
        dataset_name="lake",
    )
    resources = [
        dlt.resource(
            _batches(database.cursor(), layer),
            name=layer,
            table_format="iceberg",
            write_disposition="replace" if layer == "gold" else "append",
        )
        for layer in LAYERS
    ]
    pipeline.run(resources, loader_file_format="parquet")


def _batches(database: duckdb.DuckDBPyConnection, layer: str) -> Iterator[pa.RecordBatch]:
    yield from database.table(layer).to_arrow_reader(_BATCH_ROWS)


if __name__ == "__main__":
    load(Path(sys.argv[1]), Path(sys.argv[2]))
    print_peak_memory()
