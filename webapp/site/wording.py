"""What the pages call settings and types. Stored messages use the names that programs need."""

import codecs
import re
from collections.abc import Iterator, Mapping
from typing import Any

from lakedock.readers.grid.row_rules import LIKE
from lakedock.readers.text.encodings import CODE_PAGES
from lakedock.types import DecimalType, type_named

SETTING_LABELS = {
    "date_order": "Order of dates",
    "decimal": "Decimal mark",
    "first_year": "Earliest year",
    "null_values": "Values that mean blank",
    "column_null_values": "Values that mean blank in one column",
    "aliases": "Other names for columns",
    "optional_columns": "Optional columns",
    "iso_only": "Read only 2025-01-31 as a date and only 1234.5 as a number",
    "repeats": "Repeated rows",
    "same_name": "A file with the name of an earlier one",
    "as_of": "A file's date",
    "types": "Column types",
    "header_row": "Row of the column names",
    "column_names": "Names of the columns",
    "skip_rows": "Rows that are not data",
    "keep_rows": "Rows that are data",
    "sheet": "Sheet",
    "skip_parts": "Members and sheets to leave out",
    "keep_parts": "Members and sheets to load",
    "delimiter": "Separator between cells",
    "quote": "Quote around cells",
    "widths": "Widths of the columns",
    "records": "Where the rows are in JSON",
    "encoding": "Encoding",
}
SETTING_CHOICES = {
    "date_order": {"dmy": "Day first: 31/01/2025", "mdy": "Month first: 01/31/2025"},
    "decimal": {".": "Point: 1,234.5", ",": "Comma: 1.234,5"},
    "repeats": {"drop": "Count a file's equal rows once", "keep": "Keep every row"},
    "same_name": {"add": "Is added beside it", "replace": "Replaces it"},
    "as_of": {"upload": "Only if it is given", "name": "From its name"},
}
DELIMITER_NAMES = {"\t": "tab", " ": "space"}
NO_QUOTE = "none"

_TYPE_LABELS = {
    "string": "text",
    "int": "small whole number",
    "bigint": "whole number",
    "double": "number",
    "boolean": "yes or no",
    "date": "date",
    "timestamp": "date and time",
}
_SETTING = rf"(?:{'|'.join(SETTING_LABELS)})\b"
_TYPE = r"(?:decimal\(\d+,\d+\)|(?:string|int|bigint|double|boolean|date|timestamp)\b)"
# Each pattern includes the words around a name, since a vendor's column can have that name too.
_NAMED_SETTINGS = re.compile(
    r"(?P<set>[Ss]et )?(?:the (?:folder's )?reading settings?|"
    r"the folder's(?= \w+ to )|(?<=, as)(?= \w+ says))"
    rf" (?P<names>{_SETTING}(?:(?:, | or ){_SETTING})*)"
)
_NAMED_TYPES = re.compile(
    rf"(?:widens from {_TYPE} to|widens to|give it the type|its declared type,) {_TYPE}"
)
_PHRASES = {
    " to dmy or mdy": " to day first or month first",
    "” is dmy": "” is day first",
    "” is mdy": "” is month first",
    " to '.' or ','": " to a point or a comma",
    "whole number (long)": "whole number",
    "too large for an int in": "too large for its type in",
    "add an alias for each renamed column to the folder's reading settings": (
        "say on the file's page which column each renamed one is"
    ),
    "to add an alias": f"to add its header to “{SETTING_LABELS['aliases']}”",
    "or an alias gives": f"or “{SETTING_LABELS['aliases']}” gives",
    "to remove the alias": "to remove that other name",
    "each alias must": "each line must",
    "delimiter and quote must": "the separator and the quote must",
    "the contract's max_delete_ratio": "the contract",
    "times UPLOAD_MAX_MB": "times the largest upload",
}
_LIMIT_NAME = re.compile(r" \(the limit LAKEDOCK_\w+\)")


def plain_words(message: str) -> str:
    """A stored message, with the pages' labels in place of the names of settings and types."""

    def settings(found: re.Match[str]) -> str:
        labels = re.sub(_SETTING, lambda name: f"“{SETTING_LABELS[name[0]]}”", found["names"])
        return f"{found['set'] or (' ' if found[0][0] == ' ' else '')}{labels}"

    def types(found: re.Match[str]) -> str:
        return re.sub(rf"\b{_TYPE}", lambda name: type_label(name[0]), found[0])

    message = _NAMED_TYPES.sub(types, _NAMED_SETTINGS.sub(settings, message))
    for phrase, plainer in _PHRASES.items():
        message = message.replace(phrase, plainer)
    return _LIMIT_NAME.sub("", message)


def settings_named(message: str) -> set[str]:
    """The reading settings that a stored message points to."""
    found = _NAMED_SETTINGS.finditer(message)
    return {name for each in found for name in re.findall(_SETTING, each["names"])}


def type_label(name: str) -> str:
    """A folder's or Trino's type in everyday words. Lists and records have none."""
    type = type_named(name) or type_named(name.partition("(")[0])
    if isinstance(type, DecimalType):
        return f"number with {type.scale} decimal{'' if type.scale == 1 else 's'}"
    return _TYPE_LABELS[type] if type else ""


def described_settings(reading: Mapping[str, Any]) -> Iterator[tuple[str, str, list[str]]]:
    """Each setting's name, its label, and its value as lines of text."""
    for name, label in SETTING_LABELS.items():
        if name in reading:
            yield name, label, _described(name, reading[name])


def _row_rule(rule: int | str) -> str:
    if isinstance(rule, int):
        return f"Row {rule}"
    if rule.startswith(LIKE):
        return "Rows that start like one that was selected on a file's page"
    return f"Rows that start with “{rule}”"


def _described(name: str, value: Any) -> list[str]:
    match name:
        case "aliases":
            return [f"“{header}” is {column}" for header, column in value.items()]
        case "column_null_values":
            return [f"“{each}” in {column}" for column, values in value.items() for each in values]
        case "null_values":
            return [f"“{each}”" for each in value]
        case "iso_only":
            return ["Yes" if value else "No"]
        case "header_row" if value == 0:
            return ["There is none"]
        case "column_names" | "optional_columns":
            return list(value)
        case "skip_rows" | "keep_rows":
            return list(map(_row_rule, value))
        case "skip_parts" | "keep_parts":
            return [f"Part {each}" if isinstance(each, int) else each for each in value]
        case "widths":
            return [", ".join(map(str, value))]
        case "encoding":
            return [CODE_PAGES.get(codecs.lookup(value).name, value)]
        case "delimiter":
            return [DELIMITER_NAMES.get(value, value)]
        case "quote":
            return [value or NO_QUOTE]
    return [SETTING_CHOICES.get(name, {}).get(value, str(value))]
