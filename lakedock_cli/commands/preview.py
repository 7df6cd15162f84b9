"""`lakedock preview`."""

import gc
import os
import secrets
import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lakedock_cli.console import say
from lakedock_cli.reading_option import parse_reading, reading_option
from lakedock_cli.stack.home import Home

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from lakedock.contracts import Contract

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_FILE)
@click.option("--contract", "contract_file", type=_FILE, help="Hold each file to this contract.")
@reading_option
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each file.")
@click.option(
    "--rows", type=click.IntRange(min=1), help="Rows to show. [default: 10, or all with --json]"
)
def preview(
    files: tuple[Path, ...],
    contract_file: Path | None,
    pairs: tuple[str, ...],
    as_json: bool,
    rows: int | None,
) -> None:
    """Show what the pipeline would make of each file. Stores nothing and needs no stack."""
    # Collecting garbage would add a fifth to the time of the imports, which make none.
    gc.disable()
    reading = parse_reading(pairs)
    contract = _load(contract_file) if contract_file else None

    # These are slow to import, which `--help` and a mistyped option should not wait for.
    from lakedock.contracts.protection import protection_of
    from lakedock_cli import preview_report
    from lakedock_cli.previewing import preview_each, stack_spark_url
    from spark_jobs.standalone.preview import Preview, preview_file

    def preview_one(spark: "SparkSession", path: Path) -> Preview:
        if not gc.isenabled():  # Spark's client is the last import.
            gc.freeze()
            gc.enable()
        limit = rows or (None if as_json else 10)
        return preview_file(spark, path, contract, reading, limit=limit, with_bronze=as_json)

    def report(result: Preview) -> None:
        if as_json:
            click.echo(preview_report.as_json(result))
        else:
            preview_report.show(result)

    # As after Ctrl-C, the temporary files and the rows that Spark has cached must go.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    url = stack_spark_url(Home.current(), files, protection_of(contract).variables)
    preview_each(files, url, preview_one, report)


def _load(path: Path) -> "Contract":
    from lakedock.contracts.protection import protection_of
    from lakedock_cli.contract_files import read_contract

    contract = read_contract(path)
    for warning in contract.warnings:
        say(f"{path.name}: {warning}")
    for variable in protection_of(contract).variables:
        if not os.environ.get(variable):
            os.environ[variable] = secrets.token_urlsafe(32)
            say(f"{variable} is not set, so tokens and hashes will differ from the lake's.")
    return contract
