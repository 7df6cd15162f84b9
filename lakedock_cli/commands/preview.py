"""`lakedock preview`."""

import os
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lakedock_cli.console import say
from lakedock_cli.reading_option import parse_reading, reading_option

if TYPE_CHECKING:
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
    reading = parse_reading(pairs)
    contract = _load(contract_file) if contract_file else None

    # These are slow to import, which `--help` and a mistyped option should not wait for.
    from lakedock_cli import preview_report
    from lakedock_cli.stack.install import java_home
    from spark_jobs.standalone.local_spark import local_spark
    from spark_jobs.standalone.preview import preview_file

    limit = rows or (None if as_json else 10)
    with local_spark(java_home()) as spark:
        for path in files:
            result = preview_file(spark, path, contract, reading, limit=limit)
            if as_json:
                click.echo(preview_report.as_json(result))
            else:
                preview_report.show(result)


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
