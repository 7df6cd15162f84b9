"""The narrowest type that fits a column in all of a folder's files."""

from collections.abc import Iterable, Sequence

from lakedock.contracts import Contract, Evolution
from lakedock.types import DOUBLE, STRING, DataType, FileProfile, IntegerType


def inferred_type(key: str, files: Iterable[FileProfile]) -> DataType | None:
    """None while no file has a value in the column."""
    columns = [column for file in files if (column := file.by_key.get(key))]
    types = {column.type for column in columns if column.type}
    fits_double = all(column.fits_double for column in columns)
    for type in types:
        if all(type.includes(other, fits_double=fits_double) for other in types):
            return type
    return STRING if types else None


def widens(contract: Contract, key: str, file: FileProfile) -> bool:
    """Whether the file's values are kept although none of them fits the declared type."""
    found = file.declared.get(key)
    return (
        bool(found and found.none_fit and found.by_contract)
        and contract.policy.evolution is Evolution.ALLOW
    )


def widened_types(
    contract: Contract, key: str, declared: DataType, files: Sequence[FileProfile]
) -> tuple[DataType, DataType]:
    """The type in which rules see a declared column, and the type that holds all its values.

    They differ once a file has widened the column to text: `quantity < 100` must still
    compare numbers in the other files.
    """
    found = [file.declared[key] for file in files if key in file.declared]
    for_rules = declared.overflow if any(each.outgrown_at for each in found) else declared
    arrivals = {file.by_key[key].type for file in files if widens(contract, key, file)}
    fits_double = all(each.fits_double for each in found)
    if DOUBLE in arrivals and isinstance(declared, IntegerType) and fits_double:
        return DOUBLE, DOUBLE if len(arrivals) == 1 else STRING
    return for_rules, STRING if arrivals else for_rules
