"""`lakedock warehouse`: a job's ledger as Parquet."""

from pathlib import Path
from typing import Any, BinaryIO

import click

from lakedock.warehouse import write_warehouse
from lakedock.warehouse.writer import LAYERS


@click.command()
@click.argument("ledger", type=click.File("rb"))
@click.option(
    "--job",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The YAML file that names the run and declares each node's type.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory to write. An earlier warehouse there is replaced.",
)
def warehouse(ledger: BinaryIO, job: Path, out: Path) -> None:
    """Turn a job's LEDGER (- for standard input) into Parquet. Needs no stack."""
    manifest = write_warehouse(ledger, job, out)
    rollup = manifest["rollup"]
    for layer in LAYERS:
        for node, entry in manifest[layer].items():
            if "path" in entry:
                click.echo(f"{entry['path']}: {_counts(entry)}")
            # Do not report what is always so: only the rollup has gold, and it has no other layer.
            elif (layer == "gold") == (node == rollup):
                click.echo(f"No {layer} for {node!r}. {entry['skipped']}")
    click.echo(f"Wrote {out / 'manifest.json'}")


def _counts(entry: dict[str, Any]) -> str:
    counts = {
        "did not complete": entry.get("unfinished"),
        "rejected": entry.get("rejected"),
        "numbers rounded": sum(entry.get("rounded", {}).values()),
    }
    rows = "1 row" if entry["rows"] == 1 else f"{entry['rows']:,} rows"
    return ", ".join([rows, *(f"{count:,} {what}" for what, count in counts.items() if count)])
