"""Reads `model.fields`: each column's name, type and description."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.blocks import YamlEntry
from lakedock.contracts.dialect.document import YamlNode
from lakedock.contracts.dialect.personal import read_personal
from lakedock.contracts.model import Field, Hints
from lakedock.contracts.problems import suggest
from lakedock.readers.columns import snake_case
from lakedock.types import STRING, TYPES, DataType, DecimalType, type_named

_CLASSIFICATIONS = {word: word for word in ("public", "internal", "confidential", "restricted")}
_SIZED_TEXT = re.compile(r"(?:var)?char\(([0-9]{1,9})\)", re.IGNORECASE)
_WIDE_DECIMAL = DecimalType.of(38, 9)


def read_fields(
    model: YamlEntry, lineage_names: Collection[str]
) -> dict[str, tuple[Field, YamlEntry]]:
    fields: dict[str, tuple[Field, YamlEntry]] = {}
    for item in model.block(keys.MODEL)["fields"].items():
        if not item.is_block:
            item.error("Write each field as a block, such as {name: order_id, type: string}.")
            continue
        written = item["name"].one_line()
        entry = replace(item, node=rejoin_type(item.node), path=written or "field", in_field=True)
        entry.block(keys.FIELD, keys.FIELD_NOT_RUN)
        field = _read_field(entry, snake_case(written or ""))
        if not written or not field.name:
            entry.error("This field needs a name with a letter or digit, such as name: order_id.")
        elif written.lower() in lineage_names:
            if field.personal:
                entry.error(f"{written} is a lineage column, which cannot be masked.")
            entry.warn(f"{written} is a lineage column, so only `lineage` decides what it holds.")
        elif field.name in fields:
            earlier = fields[field.name][1].node.line
            entry.error(f"The field {field.name} is already on line {earlier}. Keep one.")
        else:
            if field.name != written:
                entry.note(f"{written} is the column {field.name}.")
            fields[field.name] = field, entry
    return fields


def rejoin_type(node: YamlNode) -> YamlNode:
    """Rejoin a type such as decimal(10,2), which YAML splits at its comma inside braces."""
    members = dict(node.value) if isinstance(node.value, dict) else {}
    for key, after in pairwise(list(members)):
        if key == "type" and re.fullmatch(r"[0-9]+ ?\)", after) and members[after].value is None:
            members[key] = replace(members[key], value=f"{members[key].value},{after}")
            del members[after]
    return replace(node, value=members)


def _read_field(entry: YamlEntry, name: str) -> Field:
    required, nullable = entry["required"].flag(), entry["nullable"].flag()
    if required and nullable:
        entry["nullable"].warn(f"{name} is required, so nullable: true has no effect.")
    sized = _SIZED_TEXT.fullmatch(entry["type"].one_line() or "")
    max_length = entry["max_length"].number(whole=True)
    if max_length is None and sized:
        max_length = int(sized[1])
    return Field(
        name=name,
        type=STRING if sized else _read_type(entry["type"]),
        required=bool(required) or nullable is False,
        description=entry["description"].one_line(),
        classification=entry["classification"].choice(_CLASSIFICATIONS),
        personal=read_personal(entry),
        not_personal=entry["pii"].flag() is False,
        milestone=bool(entry["milestone"].flag()),
        generated=bool(entry["generated"].flag()),
        hints=Hints(max_length=None if max_length is None else int(max_length)),
    )


def _read_type(entry: YamlEntry) -> DataType | None:
    if (text := entry.one_line()) is None:
        return None
    if data_type := type_named(text):
        return data_type
    if text.lower() in ("decimal", "numeric"):
        entry.warn(f"{entry.path} is taken as {_WIDE_DECIMAL}. Give its size: decimal(12,2).")
        return _WIDE_DECIMAL
    if text.lower().startswith(("decimal", "numeric")):
        hint = " Give up to 38 digits, then how many follow the point: decimal(12,2)."
    elif text.lower().startswith(("array", "list", "map", "struct", "json", "object")):
        hint = " Use string: nested values are kept as JSON text."
    else:
        usual = [each.aliases[0] for each in TYPES]
        hint = suggest(text, [alias for each in TYPES for alias in each.aliases])
        hint += f" Use one of: {', '.join(usual)}, decimal(p,s)."
    entry.error(f"{entry.path} cannot be {text}.{hint}")
    return None
