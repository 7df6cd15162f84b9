"""The form for a folder's reading settings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import ValidationError
from wtforms import BooleanField, Field, IntegerField, SelectField, StringField, TextAreaField
from wtforms.validators import NumberRange, Optional

from lakedock.errors import InvalidError
from lakedock.readers import ReadingSettings
from lakedock.types import type_named
from webapp.site.forms import EditForm, trimmed, validator
from webapp.site.wording import (
    DELIMITER_NAMES,
    NO_QUOTE,
    SETTING_CHOICES,
    SETTING_LABELS,
    plain_words,
    type_label,
)

_DETECT = {"": "Work it out from each file"}
_ARROW = " -> "
_ROW_RULES_HINT = "One a line: a row's number, or the words that such rows start with."
_PARTS_HINT = "One a line: a name, in which * stands for any text, or a part's number."
_TYPE_FIELD = "type_of_"
_OFFERED_TYPES = ("string", "bigint", "double", "decimal(18,2)", "date", "timestamp", "boolean")

YEAR_RANGE = NumberRange(1000, 9900, message="Enter a year with four digits, such as 1950.")
YEAR_HINT = "For two-digit years: with 1950, 49 is 2049."


def _aliases(text: str) -> dict[str, str]:
    pairs = [line.rpartition(_ARROW.strip()) for line in _lines(text)]
    if not all(header.strip() and column.strip() for header, _, column in pairs):
        raise InvalidError(f"Write each line as: header in the file{_ARROW}column of the folder.")
    return {header.strip(): column.strip() for header, _, column in pairs}


def _blanks_by_column(text: str) -> dict[str, list[str]]:
    blanks = defaultdict(list)
    for column, _, value in (line.partition(_ARROW.strip()) for line in _lines(text)):
        if not (column.strip() and value.strip()):
            raise InvalidError(f"Write each line as: column{_ARROW}value that means blank.")
        blanks[column.strip()].append(value.strip())
    return dict(blanks)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _row_rules(text: str) -> list[int | str]:
    return [int(line) if re.fullmatch("[0-9]{1,18}", line) else line for line in _lines(text)]


class _WidthsField(StringField):  # type: ignore[misc]
    """Its data is a list of numbers, or None if it is left empty."""

    def process_formdata(self, valuelist: list[str]) -> None:
        if not valuelist:
            return
        parts = re.findall(r"[^\s,;]+", valuelist[0])
        self.data = None
        if not all(re.fullmatch("[0-9]{1,9}", part) for part in parts):
            raise ValueError("Enter whole numbers with commas between them, such as 8, 12, 10.")
        self.data = list(map(int, parts)) or None

    def _value(self) -> str:
        return str(self.raw_data[0]) if self.raw_data else ", ".join(map(str, self.data or ()))


def _text(setting: str, description: str) -> Field:
    return StringField(SETTING_LABELS[setting], filters=[trimmed], description=description)


def _choice(setting: str) -> Field:
    return SelectField(SETTING_LABELS[setting], choices=_DETECT | SETTING_CHOICES[setting])


def _type_field(column: str, given: str | None) -> Field:
    """A type that is given already keeps its stored name, so that saving changes nothing."""
    names = {str(type_named(name)): name for name in (*_OFFERED_TYPES, given) if name}
    labels = {name: type_label(name).capitalize() for name in names.values()}
    if given and list(labels.values()).count(labels[given]) > 1:
        labels[given] += " (as it is)"
    return SelectField(column, choices={"": "Work it out"} | labels, default=given or "")


class ReadingForm(EditForm):
    date_order = _choice("date_order")
    decimal = _choice("decimal")
    first_year = IntegerField(
        SETTING_LABELS["first_year"], [Optional(), YEAR_RANGE], description=YEAR_HINT
    )
    repeats = SelectField(
        SETTING_LABELS["repeats"],
        choices=SETTING_CHOICES["repeats"],
        default="drop",
        description="Either way, sending a file twice adds nothing.",
    )
    same_name = SelectField(
        SETTING_LABELS["same_name"], choices=SETTING_CHOICES["same_name"], default="add"
    )
    as_of = SelectField(SETTING_LABELS["as_of"], choices=SETTING_CHOICES["as_of"], default="upload")
    null_values = TextAreaField(
        SETTING_LABELS["null_values"], description="One a line, such as N/A. For every column."
    )
    column_null_values = TextAreaField(
        SETTING_LABELS["column_null_values"],
        [validator(_blanks_by_column)],
        description=f"One a line, such as: qty{_ARROW}NA",
    )
    aliases = TextAreaField(
        SETTING_LABELS["aliases"],
        [validator(_aliases)],
        description=f"One a line, such as: Post code{_ARROW}zip_code",
    )
    optional_columns = TextAreaField(
        SETTING_LABELS["optional_columns"],
        description="One a line. A file may have these or not. A contract has its own rules.",
    )
    iso_only = BooleanField(SETTING_LABELS["iso_only"])
    header_row = IntegerField(
        SETTING_LABELS["header_row"],
        [Optional(), NumberRange(0, message="Enter a row number, or 0.")],
        description="0 if there is none.",
    )
    column_names = TextAreaField(
        SETTING_LABELS["column_names"], description="One a line, for files that have no such row."
    )
    skip_rows = TextAreaField(SETTING_LABELS["skip_rows"], description=_ROW_RULES_HINT)
    keep_rows = TextAreaField(SETTING_LABELS["keep_rows"], description=_ROW_RULES_HINT)
    sheet = _text("sheet", "Its name, or its position from 1.")
    skip_parts = TextAreaField(SETTING_LABELS["skip_parts"], description=_PARTS_HINT)
    keep_parts = TextAreaField(SETTING_LABELS["keep_parts"], description=_PARTS_HINT)
    delimiter = _text("delimiter", "Such as ; or ~|~, or tab or space.")
    quote = _text("quote", f"One character, or {NO_QUOTE}.")
    widths = _WidthsField(
        SETTING_LABELS["widths"],
        description="For text with no separator: the characters in each column, such as 8, 12, 10.",
    )
    records = _text("records", "The keys that lead to the list, such as result.items.")
    encoding = _text("encoding", "Such as utf-8 or windows-1250.")

    @classmethod
    def of(cls, reading: dict[str, Any], columns: Iterable[str]) -> "ReadingForm":
        """The form, with a choice of type for each of `columns` and for any other that has one."""
        settings = ReadingSettings.model_validate(reading)
        blanks = settings.column_null_values.items()
        shown = {
            "null_values": "\n".join(settings.null_values),
            "column_null_values": "\n".join(f"{c}{_ARROW}{v}" for c, each in blanks for v in each),
            "column_names": "\n".join(settings.column_names),
            "optional_columns": "\n".join(settings.optional_columns),
            "skip_rows": "\n".join(map(str, settings.skip_rows)),
            "keep_rows": "\n".join(map(str, settings.keep_rows)),
            "skip_parts": "\n".join(map(str, settings.skip_parts)),
            "keep_parts": "\n".join(map(str, settings.keep_parts)),
            "aliases": "\n".join(_ARROW.join(pair) for pair in settings.aliases.items()),
            "delimiter": DELIMITER_NAMES.get(settings.delimiter or "", settings.delimiter),
            "quote": NO_QUOTE if settings.quote == "" else settings.quote,
            "sheet": str(settings.sheet or ""),
        }
        # A column whose type is given under another spelling of its name is listed by that one.
        names = [name for name in columns if name in settings.types or not settings.type_of(name)]
        fields = {
            _TYPE_FIELD + name: _type_field(name, settings.types.get(name))
            for name in dict.fromkeys([*names, *settings.types])
        }
        form: ReadingForm = type(cls.__name__, (cls,), fields)(**reading | shown)
        return form

    @property
    def type_fields(self) -> list[Field]:
        return [field for field in self if field.name.startswith(_TYPE_FIELD)]

    def changes(self) -> dict[str, Any]:
        """The settings as entered. None means that a setting is detected from each file."""
        entered = {name: value for name, value in self.data.items() if name in SETTING_LABELS}
        typed = {name: None if value == "" else value for name, value in entered.items()}
        if self.sheet.data == self.sheet.object_data:
            # Leave an unchanged sheet as it is stored. The form would turn a position into text,
            # which is first looked up as a sheet's name.
            del typed["sheet"]
        return typed | {
            "null_values": _lines(self.null_values.data or ""),
            "column_null_values": _blanks_by_column(self.column_null_values.data or ""),
            "column_names": _lines(self.column_names.data or ""),
            "optional_columns": _lines(self.optional_columns.data or ""),
            "skip_rows": _row_rules(self.skip_rows.data or ""),
            "keep_rows": _row_rules(self.keep_rows.data or ""),
            "skip_parts": _row_rules(self.skip_parts.data or ""),
            "keep_parts": _row_rules(self.keep_parts.data or ""),
            "aliases": _aliases(self.aliases.data or ""),
            "quote": "" if self.quote.data == NO_QUOTE else self.quote.data or None,
            "types": {field.label.text: field.data for field in self.type_fields if field.data},
        }

    def validate(self, extra_validators: object = None) -> bool:
        if not super().validate(extra_validators):
            return False
        for setting, message in setting_errors(self.changes()):
            self.add_error(message, setting or "delimiter")
        return not self.errors


def setting_errors(reading: Mapping[str, Any]) -> Iterator[tuple[str | None, str]]:
    """What is wrong with each setting. None stands for settings that do not go together."""
    try:
        ReadingSettings.model_validate(reading)
    except ValidationError as error:
        for detail in error.errors():
            message = plain_words(detail["msg"].removeprefix("Value error, "))
            yield str(detail["loc"][0]) if detail["loc"] else None, f"{message.capitalize()}."
