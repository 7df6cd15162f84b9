"""A folder's columns, worked out from its files and its contract alone."""

from collections.abc import Sequence

from pydantic import BaseModel

from lakedock.contracts import Contract, Field
from lakedock.schema.fields import fields_by_key, keeps_unknown, ledger_keys, upstream_by_key
from lakedock.schema.files import FolderFile
from lakedock.schema.widening import inferred_type, widened_types
from lakedock.types import (
    STRING,
    TIMESTAMP,
    ColumnProfile,
    DataType,
    FileProfile,
    StoredType,
    TypeSettings,
    type_named,
)


class FolderColumn(BaseModel, frozen=True):
    key: str
    name: str
    header: str
    type: StoredType  # In silver and gold.
    # What rules see. Masking, widening and `cast_to_string` can leave silver with text instead.
    rule_type: StoredType
    comment: str
    in_silver: bool = True
    description: str | None = None
    classification: str | None = None


class FolderSchema(BaseModel, frozen=True):
    """As long as this stays equal, the silver rows of older files need not be rewritten."""

    columns: tuple[FolderColumn, ...] = ()

    @property
    def silver_columns(self) -> tuple[FolderColumn, ...]:
        return tuple(column for column in self.columns if column.in_silver)


def plan_schema(
    folder_files: Sequence[FolderFile],
    contract: Contract | None,
    settings: TypeSettings | None = None,
) -> FolderSchema:
    """The contract's fields, then every other column in the order of its first arrival."""
    files = [file.profile for file in sorted(folder_files, key=lambda file: file.seq)]
    settings = settings or TypeSettings()
    earliest: dict[str, ColumnProfile] = {}
    for file in files:
        if not file.by_key.keys() <= earliest.keys():
            earliest |= {key: each for key, each in file.by_key.items() if key not in earliest}

    fields = fields_by_key(contract)
    upstream = upstream_by_key(contract)
    own = {key for file in files for key in ledger_keys(file)}
    names = {key: field.name for key, field in fields.items()}
    columns = [
        _column(key, field, earliest.get(key), files, contract, settings)
        for key, field in fields.items()
    ]
    names = _in_key_order({key: first.name for key, first in earliest.items()} | names)
    for key, first in earliest.items():
        if key not in fields and key not in upstream:
            is_kept = keeps_unknown(contract) or key in own
            # A column that stays in bronze is not typed, so it never forces a rewrite of silver.
            column = _column(
                key, Field(names[key]), first, files if is_kept else [], contract, settings
            )
            columns.append(column.model_copy(update={"in_silver": is_kept}))
    return FolderSchema(columns=tuple(columns))


def _column(
    key: str,
    field: Field,
    first: ColumnProfile | None,
    files: Sequence[FileProfile],
    contract: Contract | None,
    settings: TypeSettings,
) -> FolderColumn:
    all_text = contract is not None and contract.policy.cast_to_string
    given = None if all_text else type_named(settings.type_of(field.name) or "")
    stored: DataType
    if field.generated:
        rule_type = stored = field.type or TIMESTAMP
    elif declared := field.type or given:
        rule_type, stored = widened_types(contract or Contract(), key, declared, files)
    else:
        rule_type = stored = inferred_type(key, files) or STRING

    if field.personal or all_text:
        stored = STRING

    header = first.header if first else field.name
    return FolderColumn(
        key=key,
        name=field.name,
        header=header,
        type=stored,
        rule_type=rule_type,
        comment=_comment(header, field),
        description=field.description,
        classification=field.classification,
    )


def _comment(header: str, field: Field) -> str:
    comment = f"{header}: {field.description}" if field.description else header
    return f"{comment} ({field.classification})" if field.classification else comment


def _in_key_order(names: dict[str, str]) -> dict[str, str]:
    """Make each key follow from the table's names again, as `column_keys` derives it.

    Names that differ only in underscores may come from different files, and so clash or be in
    another order.
    """
    twins = [key.partition("#") for key in names if "#" in key]
    for bare, number in sorted((bare, int(number)) for bare, _, number in twins):
        before = names[bare if number == 2 else f"{bare}#{number - 1}"]
        if names[f"{bare}#{number}"] <= before:
            names[f"{bare}#{number}"] = before + "_"
    return names
