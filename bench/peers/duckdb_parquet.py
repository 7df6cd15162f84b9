"""DuckDB writes the layers of SOURCE as Parquet, under OUTPUT/lake. Its time is a lower bound."""

import sys
from pathlib import Path

from bench.peers.layers import LAYERS, build_layers, print_peak_memory


def load(source: Path, output: Path) -> None:
    database = build_layers(source)
    for layer in LAYERS:
        directory = output / "lake" / layer
        directory.mkdir(parents=True)
        database.table(layer).write_parquet(str(directory / "rows.parquet"), compression="zstd")


if __name__ == "__main__":
    load(Path(sys.argv[1]), Path(sys.argv[2]))
    print_peak_memory()
