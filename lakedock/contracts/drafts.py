"""Write a first draft of a contract as YAML that is pleasant to edit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from lakedock.contracts.dialect.document import YamlNode, read_document
from lakedock.contracts.dialect.fields import rejoin_type
from lakedock.contracts.name_hints import Meaning
from lakedock.contracts.problems import Report
from lakedock.crypto import Masking
from lakedock.readers.columns import snake_case
from lakedock.types import DataType

_HEADING = """\
# A first draft. Before you use it, loosen whatever later files need not keep to, and check which
# fields are personal: those marked here are guesses.
"""
_EXTENDED = """\
# The contract in effect, without its comments, plus what it left out.
# Check which fields are personal: those that are newly marked are guesses.
"""
_PLAIN_WORD = re.compile(r"[\w.]+")


@dataclass(frozen=True)
class DraftField:
    name: str
    header: str
    type: DataType
    required: bool = False
    is_never_negative: bool = False
    accepted_values: tuple[str, ...] = ()
    meaning: Meaning | None = None


def write_draft(dataset: str, fields: Sequence[DraftField], key: str | None = None) -> str:
    lines = [_HEADING + 'version: "1.0"', f"dataset: {_value(dataset)}"]
    if key:
        lines.append(f"primary_key: {_value([key])}")
    lines += ["schema_policy:", "  evolution: strict", "  unknown_fields: allow"]
    lines += ["model:", "  fields:" if fields else "  fields: []"]
    for field in fields:
        first, *rest = _field_lines(field)
        lines += [f"    - {first}", *(f"      {line}" for line in rest)]
    if key:
        lines += ["quality:", "  dataset_rules:", f"    - unique: {_value(key)}"]
    return "\n".join(lines) + "\n"


def extend_draft(text: str, fields: Sequence[DraftField]) -> str:
    """Add the fields that the contract lacks, and the types and marks that its own fields lack."""
    root = _members(read_document(text, Report()))
    model = _members(root.get("model"))
    listed = model["fields"].value if "fields" in model else None
    before = [_members(rejoin_type(item)) for item in listed] if isinstance(listed, list) else []
    declared = {snake_case(str(item["name"].value)): item for item in before}
    for field in fields:
        drafted = _members(read_document("\n".join(_field_lines(field)), Report()))
        if own := declared.get(field.name):
            drafted = own | {k: v for k, v in drafted.items() if k not in (*own, "description")}
        declared[field.name] = drafted
    if list(declared.values()) == before:
        return text
    model["fields"] = YamlNode([YamlNode(item, 0) for item in declared.values()], 0)
    root["model"] = YamlNode(model, 0)
    return _EXTENDED + str(
        yaml.serialize(_written(YamlNode(root, 0)), allow_unicode=True, width=2**30)
    )


def _members(node: YamlNode | None) -> dict[str, YamlNode]:
    return dict(node.value) if node and isinstance(node.value, dict) else {}


def _written(node: YamlNode) -> yaml.Node:
    """Each value keeps its spelling, which loading and dumping would not do for `007` or `NO`."""
    if isinstance(node.value, dict):
        pairs = [(_written(YamlNode(k, 0, True)), _written(v)) for k, v in node.value.items()]
        return yaml.MappingNode(yaml.SafeDumper.DEFAULT_MAPPING_TAG, pairs, flow_style=False)
    if isinstance(node.value, list):
        is_short = all(_PLAIN_WORD.fullmatch(str(item.value)) for item in node.value)
        items = [_written(item) for item in node.value]
        return yaml.SequenceNode(yaml.SafeDumper.DEFAULT_SEQUENCE_TAG, items, flow_style=is_short)
    if node.value is not None and not node.is_plain:
        return yaml.ScalarNode(yaml.SafeDumper.DEFAULT_SCALAR_TAG, node.value, style='"')
    value = "null" if node.value is None else node.value
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, value, (True, False))  # type: ignore[no-untyped-call]
    return yaml.ScalarNode(tag, value)


def _field_lines(field: DraftField) -> list[str]:
    type_name = field.type.aliases[0] if field.type.aliases else field.type
    lines = [f"name: {_value(field.name)}", f"type: {type_name}"]
    if (header := " ".join(field.header.split())) not in ("", field.name):
        lines.append(f"description: {_value(header)}")
    if field.required:
        lines.append("required: true")
    if field.meaning:
        is_partial = field.meaning in (Meaning.EMAIL, Meaning.PHONE)
        masking = Masking.PARTIAL if is_partial else Masking.REDACT
        lines += [f"pii: true  # Looks like {field.meaning}.", f"masking: {masking}"]
    elif field.is_never_negative:
        lines.append("min: 0")
    elif field.accepted_values:
        lines.append(f"accepted_values: {_value(list(field.accepted_values))}")
    return lines


def _value(value: str | list[str]) -> str:
    """Write a value as one line of YAML, with quotes where it needs them."""
    in_list = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=2**30)
    return in_list.strip()[1:-1]
