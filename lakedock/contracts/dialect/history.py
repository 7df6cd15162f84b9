"""Reads `materialization.scd2`: the columns of a history, and what starts a version."""

from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.blocks import YamlEntry
from lakedock.contracts.dialect.columns import FieldLookup
from lakedock.contracts.dialect.lineage import RESERVED_COLUMNS
from lakedock.contracts.model import Versioning
from lakedock.readers.columns import snake_case
from lakedock.types import DATE, TIMESTAMP

_DEFAULT_NAMES = {
    "effective_from_field": "effective_from",
    "effective_to_field": "effective_to",
    "current_flag_field": "is_current",
    "surrogate_key": None,
    "version_column": None,
}


def history_columns(root: YamlEntry) -> dict[str, str]:
    """By their key in the contract, the names of the columns that `scd2` adds to gold."""
    own = root["materialization"]
    if (own["strategy"].one_line() or "").lower() != "scd2":
        return {}
    names: dict[str, str] = {}
    for key, default in _DEFAULT_NAMES.items():
        entry = own["scd2"][key]
        if written := entry.one_line() or default:
            # LakeLogic's own examples name these with a leading underscore, as in `_sk`.
            name = "_" * written.startswith("_") + snake_case(written)
            if not snake_case(written) or name in (*names.values(), *RESERVED_COLUMNS):
                entry.error(f"{entry.path} cannot be {written}. Give the column another name.")
            names[key] = name
    return names


def read_versioning(root: YamlEntry, names: dict[str, str], columns: FieldLookup) -> Versioning:
    block = root["materialization"]["scd2"].block((*_DEFAULT_NAMES, *keys.SCD2))
    tracked = [columns.named(item, strict=True) for item in block["track_columns"].items()]
    entry = block["timestamp_field"]
    timestamp = columns.named(entry, strict=True) if entry else None
    if timestamp and (timestamp.personal or timestamp.type not in (DATE, TIMESTAMP)):
        entry.error(
            f"{entry.path} must name a field with type: date or timestamp that is not personal."
        )
    return Versioning(
        effective_from=names["effective_from_field"],
        effective_to=names["effective_to_field"],
        is_current=names["current_flag_field"],
        surrogate_key=names.get("surrogate_key"),
        version=names.get("version_column"),
        tracked=tuple(field.name for field in tracked if field),
        timestamp_field=timestamp.name if timestamp else None,
    )
