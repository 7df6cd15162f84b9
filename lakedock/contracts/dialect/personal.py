"""Reads the settings for personal data.

Any mistake that could leave a field unmasked is an error.
"""

import re
from collections.abc import Iterator

from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.blocks import YamlEntry
from lakedock.contracts.dialect.document import YamlNode
from lakedock.contracts.model import Contract, Personal
from lakedock.crypto import FORMAT_TOKEN, Masking
from lakedock.readers.columns import snake_case

_TOKENS = "{first1} to {first9}, {last1} to {last9} and {domain}"


def read_personal(field: YamlEntry) -> Personal | None:
    flags = [field[key].flag() for key in keys.PERSONAL_FLAGS]
    for key in (*keys.PERSONAL_FLAGS, "masking"):
        if key in field and not field[key]:
            field[key].error(f"{field[key].path} has no value. Give it one, or remove it.")
    personal = Personal(
        masking=_read_masking(field["masking"]),
        format=_read_format(field),
        groups=tuple(
            sorted({name for item in field["security_groups"].items() if (name := _group(item))})
        ),
    )
    if any(flags):
        return personal
    is_misspelt = any(
        field[key] and flag is None for key, flag in zip(keys.PERSONAL_FLAGS, flags, strict=True)
    )
    setting = next((field[key] for key in keys.PERSONAL if field[key].items()), None)
    if setting and not is_misspelt:
        setting.error(f"{setting.path} would mask nothing. Add pii: true, or remove it.")
    return None


def _group(item: YamlEntry) -> str | None:
    name = item.required("pii-readers")
    return name.strip() if name else None


def _read_masking(entry: YamlEntry) -> Masking:
    if (entry.one_line() or "").lower() == "tokenize":
        entry.error("tokenize needs a vault, which Lakedock lacks. Use encrypt or hash.")
        return Masking.HASH
    return entry.choice({masking.value: masking for masking in Masking}) or Masking.REDACT


def _read_format(field: YamlEntry) -> str | None:
    entry = field["masking_format"]
    # Variables are not expanded, because here {domain} means the domain of an email address.
    if (text := entry.text(expand=False)) is None:
        return None
    if (field["masking"].one_line() or "").lower() != Masking.PARTIAL:
        entry.error(f"{entry.path} needs masking: partial.")
    if unknown := re.search(r"\{[^{}]*\}", FORMAT_TOKEN.sub("", text)):
        entry.error(f"{entry.path} has an unknown token, {unknown[0]}. Use {_TOKENS}.")
    elif not FORMAT_TOKEN.search(text):
        entry.error(f"{entry.path} has no token. Use {_TOKENS}, or masking: redact.")
    return text


def read_key_name(entry: YamlEntry) -> str | None:
    name = entry.one_line()
    if name and not re.fullmatch(r"[A-Za-z0-9_]{1,60}", name):
        entry.error("pii_key ends a variable's name, so use letters, digits and underscores only.")
    return name.upper() if name else None


def check_masking(contract: Contract, root: YamlEntry, entries: dict[str, YamlEntry]) -> None:
    personal = contract.personal_fields
    if contract.pii_key and not personal:
        root["pii_key"].warn("pii_key has no effect, since no field has pii: true.")
    lossy = [name for name, field in personal.items() if not field.masking.is_one_to_one]
    if contract.strategy.is_by_key:
        for name in set(lossy).intersection(contract.primary_key):
            entries[name]["masking"].error(
                f"{name} is part of the key, and masking: {personal[name].masking} would make "
                "different keys equal. Use hash or encrypt."
            )
    for block in root.source.ignored:
        if missed := [n for n in _marked_personal(block.node) if snake_case(n) not in personal]:
            block.error(
                f"{block.path} is not run, so {missed[0]}, which it marks as personal, would "
                "stay in clear. Declare the field under model.fields."
            )


def _marked_personal(root: YamlNode) -> Iterator[str]:
    waiting = [("a field", root)]
    while waiting:
        name, node = waiting.pop()
        if isinstance(node.value, list):
            waiting += [(name, item) for item in node.value]
        elif isinstance(members := node.value, dict):
            waiting += members.items()
            flags = (members[key].value for key in keys.PERSONAL_FLAGS if key in members)
            if any(isinstance(flag, str) and flag.lower() == "true" for flag in flags):
                given = members.get("name", node).value
                yield given if isinstance(given, str) else name
