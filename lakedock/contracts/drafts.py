"""Write a first draft of a contract as YAML that is pleasant to edit."""

from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from lakedock.contracts.model import Personal
from lakedock.contracts.name_hints import Meaning
from lakedock.crypto import Masking
from lakedock.types import DataType

_HEADING = """\
# A first draft. Before you use it, loosen whatever later files need not keep to, and check which
# fields are personal: those marked here are guesses.
"""


@dataclass(frozen=True)
class DraftField:
    name: str
    header: str
    type: DataType
    required: bool = False
    is_never_negative: bool = False
    accepted_values: tuple[str, ...] = ()
    meaning: Meaning | None = None
    personal: Personal | None = None  # This is set if the current contract already masks the field.
    not_personal: bool = False


def write_draft(
    dataset: str, fields: Sequence[DraftField], key: str | None = None, pii_key: str | None = None
) -> str:
    lines = [_HEADING + 'version: "1.0"', f"dataset: {_value(dataset)}"]
    if key:
        lines.append(f"primary_key: {_value([key])}")
    if pii_key:
        lines.append(f"pii_key: {_value(pii_key)}")
    lines += ["schema_policy:", "  evolution: strict", "  unknown_fields: allow"]
    lines += ["model:", "  fields:" if fields else "  fields: []"]
    for field in fields:
        first, *rest = _field_lines(field)
        lines += [f"    - {first}", *(f"      {line}" for line in rest)]
    if key:
        lines += ["quality:", "  dataset_rules:", f"    - unique: {_value(key)}"]
    return "\n".join(lines) + "\n"


def _field_lines(field: DraftField) -> list[str]:
    type_name = field.type.aliases[0] if field.type.aliases else field.type
    lines = [f"name: {_value(field.name)}", f"type: {type_name}"]
    if (header := " ".join(field.header.split())) not in ("", field.name):
        lines.append(f"description: {_value(header)}")
    if field.required:
        lines.append("required: true")
    if field.personal:
        lines += ["pii: true", f"masking: {field.personal.masking}"]
        if field.personal.format:
            lines.append(f"masking_format: {_value(field.personal.format)}")
        if field.personal.groups:
            lines.append(f"security_groups: {_value(list(field.personal.groups))}")
    elif field.not_personal:
        lines.append("pii: false")
    elif field.meaning:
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
