"""`lakedock contract`: check, draft and try out contracts. None of it needs the stack."""

import csv
import io
from collections import Counter
from pathlib import Path

import click

from lakedock.contracts import Contract, ContractError, Problem
from lakedock.contracts.unity import mask_statements
from lakedock.drafting import infer_from_file
from lakedock.errors import InvalidError
from lakedock.names import column_keys
from lakedock.readers import ReadingSettings, open_table
from lakedock.types.blanks import WHITE_SPACE
from lakedock_cli.contract_files import read_contract
from lakedock_cli.reading_option import parse_reading, reading_option

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def contract() -> None:
    """Check, draft and try out contracts. Needs no stack."""


@contract.command()
@click.argument("files", nargs=-1, required=True, type=_FILE, metavar="FILE...")
def check(files: tuple[Path, ...]) -> None:
    """Report every problem of each contract. Exits with 1 if any cannot be used."""
    failed = False
    for path in files:
        try:
            loaded = read_contract(path)
        except ContractError as error:
            _show(path, "error", error.problems)
            failed = True
        else:
            _show(path, "warning", loaded.warnings)
            _show(path, "note", loaded.notes)
            rules = len(loaded.rules) + len(loaded.foreign_keys) + len(loaded.dataset_rules)
            click.echo(
                f"{path}: valid. Fields: {len(loaded.fields)}, personal: "
                f"{len(loaded.personal_fields)}, rules: {rules}, strategy: {loaded.strategy}, "
                f"evolution: {loaded.policy.evolution}, "
                f"unknown fields: {loaded.policy.unknown_fields}."
            )
    if failed:
        raise click.exceptions.Exit(1)


@contract.command()
@click.argument("file", type=_FILE)
@reading_option
def infer(file: Path, pairs: tuple[str, ...]) -> None:
    """Print a strict first draft of a contract for a data FILE."""
    click.echo(infer_from_file(file, parse_reading(pairs)), nl=False)


@contract.command()
@click.argument("file", type=_FILE)
@click.option(
    "--rows", type=click.IntRange(min=0), default=100, show_default=True, help="How many."
)
@click.option("--seed", type=int, default=0, show_default=True, help="One seed, one set of rows.")
@click.option(
    "--invalid",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="RATIO",
    help="The share of rows that break the contract, from 0 to 1.",
)
@click.option(
    "--parent",
    "parents",
    multiple=True,
    metavar="CONTRACT=FILE",
    help="A data file of the folder that a foreign key points to. Repeatable.",
)
def generate(file: Path, rows: int, seed: int, invalid: float, parents: tuple[str, ...]) -> None:
    """Print CSV test data for the contract in FILE."""
    from lakedock.contracts import generation  # Faker is slow to import.

    loaded = read_contract(file)
    made = generation.generate(loaded, rows, seed, invalid, _parent_values(loaded, parents))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([made.columns, *made.rows])
    click.echo(text.getvalue().encode(), nl=False)
    for name, count in Counter(filter(None, made.broken)).items():
        click.echo(f"Rows that break {name}: {count:,}", err=True)
    for caveat in made.caveats:
        click.echo(f"Warning: {caveat}", err=True)


@contract.command("uc-masks")
@click.argument("file", type=_FILE)
@click.option("--table", required=True, help="The table to mask, as CATALOG.SCHEMA.TABLE.")
def uc_masks(file: Path, table: str) -> None:
    """Print Unity Catalog column masks for the personal fields of the contract in FILE."""
    statements = mask_statements(read_contract(file), table)
    if not statements:
        click.echo("No field of this contract has pii: true, so there is no mask.", err=True)
    for statement in statements:
        click.echo(f"{statement};\n")


def _show(path: Path, level: str, problems: tuple[Problem, ...]) -> None:
    for problem in problems:
        place = f"{path}:{problem.line}" if problem.line else path
        click.echo(f"{place}: {level}: {problem.message}")


def _parent_values(loaded: Contract, options: tuple[str, ...]) -> dict[str, list[str]]:
    values = {}
    for option in options:
        name, _, path = option.partition("=")
        keys = [key for key in loaded.foreign_keys if key.contract == name]
        if not keys or not path:
            known = ", ".join(sorted({key.contract for key in loaded.foreign_keys})) or "none"
            raise InvalidError(f"Write --parent CONTRACT=FILE. This contract's parents: {known}.")
        for key in keys:
            values[key.column] = _column_values(Path(path), key.parent_column)
    return values


def _column_values(path: Path, column: str) -> list[str]:
    with open_table(path, path.name, ReadingSettings()) as table:
        names = {key: name for name, key in column_keys(c.name for c in table.columns).items()}
        if (name := names.get(column_keys([column])[column])) is None:
            raise InvalidError(f"{path} has no column {column}.")
        cells = (cell for batch in table.batches() for cell in batch[name].drop_null().to_pylist())
        values = sorted({cell.strip(WHITE_SPACE) for cell in cells} - {""})
    if not values:
        raise InvalidError(f"{path} has no value in the column {column}.")
    return values
