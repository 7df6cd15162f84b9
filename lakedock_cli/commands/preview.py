"""`lakedock preview`."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from pydantic import ValidationError

from lakedock_cli.console import say

if TYPE_CHECKING:
    from lakedock.contracts import Contract
    from lakedock.readers import ReadingSettings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_FILE)
@click.option("--contract", "contract_file", type=_FILE, help="Hold each file to this contract.")
@click.option(
    "--reading",
    "pairs",
    metavar="KEY=VALUE",
    multiple=True,
    help="A reading setting, such as date_order=dmy, null_values=N/A or aliases=Qty=quantity. "
    "Repeat it for more.",
)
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


def parse_reading(pairs: Iterable[str]) -> "ReadingSettings":
    from lakedock.readers import ReadingSettings

    values: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or key not in ReadingSettings.model_fields:
            known = ", ".join(ReadingSettings.model_fields)
            raise _bad_reading(f"Write KEY=VALUE, where KEY is one of {known}.")
        if key == "null_values":
            values.setdefault(key, []).append(value)
        elif key == "aliases":
            header, equals, column = value.rpartition("=")
            if not equals:
                raise _bad_reading("Write an alias as aliases=HEADER=COLUMN.")
            values.setdefault(key, {})[header] = column
        else:
            values[key] = value
    try:
        return ReadingSettings.model_validate(values)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise _bad_reading("; ".join(problems)) from error


def _bad_reading(message: str) -> click.BadParameter:
    return click.BadParameter(message, param_hint="--reading")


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
