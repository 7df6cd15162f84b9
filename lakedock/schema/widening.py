"""The narrowest type that fits a column in all of a folder's files."""

from collections.abc import Iterable, Sequence

from lakedock.contracts import Contract, DataType, Evolution
from lakedock.schema.facts import FileFacts

WHOLE = ("int", "bigint")


def inferred_type(key: str, files: Iterable[FileFacts]) -> str | None:
    """None while no file has a value in the column."""
    columns = [column for file in files if (column := file.columns.get(key)) and column.type]
    types = {str(column.type) for column in columns}
    if types == {"bigint", "double"} and all(column.fits_double for column in columns):
        return "double"
    if len(types) > 1:
        return "string"
    return next(iter(types), None)


def widens(contract: Contract, key: str, file: FileFacts) -> bool:
    """Whether the file's values are kept although none of them fits the declared type."""
    facts = file.declared.get(key)
    return bool(facts and facts.retyped) and contract.policy.evolution is Evolution.ALLOW


def declared_types(
    contract: Contract, key: str, declared: DataType, files: Sequence[FileFacts]
) -> tuple[str, str]:
    """The type in which rules see a declared column, and the type that holds all its values.

    They differ once a file has widened the column to text: `quantity < 100` must still
    compare numbers in the other files.
    """
    facts = [file.declared[key] for file in files if key in file.declared]
    judged = "bigint" if any(each.outgrown_at for each in facts) else str(declared)
    arrivals = {file.columns[key].type for file in files if widens(contract, key, file)}
    if declared.name in WHOLE and "double" in arrivals and all(f.fits_double for f in facts):
        return "double", "double" if arrivals == {"double"} else "string"
    return judged, "string" if arrivals else judged
