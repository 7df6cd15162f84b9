"""Forms that ask how to read one file. Each answer becomes a reading setting of that file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from wtforms import (
    BooleanField,
    Field,
    IntegerField,
    RadioField,
    SelectField,
    SelectMultipleField,
)
from wtforms.validators import NumberRange, Optional
from wtforms.widgets import CheckboxInput

from lakedock.errors import InvalidError
from lakedock.readers.reading_settings import merged
from lakedock.registry import folders
from lakedock.schema.wording import likely_renames
from lakedock.sql.rejects import Reject
from lakedock.types.blanks import WHITE_SPACE
from registry_schema import Status
from webapp.site.advice import FileAdvice
from webapp.site.forms import Form
from webapp.site.reading_form import YEAR_HINT, YEAR_RANGE, ReadingForm, setting_errors
from webapp.site.wording import NO_QUOTE, settings_named

_MAX_RENAMES = 50  # A file with more renamed columns than this is probably the wrong file.
_MAX_BLANKS = 20  # For each column.
_LONGEST_BLANK = 60
_FOR_NEW_FILES = "Do the same for files to come"

# For each setting, its question and what to say if it is left open.
_QUESTIONS = {
    "date_order": (
        RadioField(
            "What does 03/04/2025 mean in your files?",
            [Optional()],
            choices={"dmy": "3 April 2025 (day first)", "mdy": "4 March 2025 (month first)"},
        ),
        "Choose how your dates are written.",
    ),
    "decimal": (
        RadioField(
            "Which mark comes before the decimals in your files?",
            [Optional()],
            choices={".": "A point: one and a half is 1.5", ",": "A comma: one and a half is 1,5"},
        ),
        "Choose your decimal mark.",
    ),
    "first_year": (
        IntegerField(
            "What is the earliest year that your dates can have?",
            [Optional(), YEAR_RANGE],
            description=YEAR_HINT,
        ),
        "Enter a year, such as 1950.",
    ),
    "header_row": (
        IntegerField(
            "Which row holds the column names?",
            [Optional(), NumberRange(0, message="Enter 0 or more.")],
            description="Enter 0 if this file has no such row.",
        ),
        "Enter a row number, or 0.",
    ),
    "sheet": (ReadingForm.sheet, "Enter the sheet's name or position."),
    "delimiter": (ReadingForm.delimiter, "Enter the separator."),
    "quote": (ReadingForm.quote, f"Enter the quote, or {NO_QUOTE}."),
    "widths": (ReadingForm.widths, "Enter the widths of the columns."),
    "records": (ReadingForm.records, "Enter the keys that lead to the list."),
}
_HEADINGS = {
    "date_order": "Say how to read the dates",
    "first_year": "Say how to read the dates",
    "decimal": "Say how to read the numbers",
    "header_row": "Say where the column names are",
}


class QuestionsForm(Form):
    """All of a file's questions. Any of them may be answered alone."""

    for_new_files = BooleanField(_FOR_NEW_FILES)
    keep_names = BooleanField("Accept these names in files to come too", default=True)

    is_needed = False  # The file failed, or a column stayed text, for want of an answer.
    reading: Mapping[str, Any] = {}  # The settings with which the file was read.
    headers: Mapping[str, str] = {}  # The file's header that each field of `renames` is about.

    @property
    def questions(self) -> list[Field]:
        return [self[setting] for setting in _QUESTIONS if setting in self]

    @property
    def renames(self) -> list[Field]:
        return [self[name] for name in self.headers]

    @property
    def heading(self) -> str:
        if self.headers:
            is_likely = any(field.default for field in self.renames)
            return "Match the renamed columns" if is_likely else "If columns were only renamed"
        if not self.is_needed:
            return "If this file was read wrongly"
        headings = {_HEADINGS.get(field.name, "") for field in self.questions}
        return (len(headings) == 1 and headings.pop()) or "Say how to read this file"

    def changes(self, own: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
        """The changes to the file's `own` settings, and whether files to come take them too."""
        # Another header row gives other names, so an answer outranks the matches.
        if answers := self._answers():
            return answers, self.for_new_files.data
        chosen = {self.headers[field.name]: field.data for field in self.renames if field.data}
        if not chosen:
            raise InvalidError(
                "Match at least one column, or correct the file and upload it again."
            )
        if len(set(chosen.values())) < len(chosen):
            raise InvalidError("Match each of the folder's columns only once.")
        return {"aliases": own.get("aliases", {}) | chosen}, self.keep_names.data

    def validate(self, extra_validators: object = None) -> bool:
        if not super().validate(extra_validators):
            return False
        answers = self._answers()
        if not (answers or self.headers):
            first = self.questions[0].name
            self.add_error(_QUESTIONS[first][1], first)
        for setting, message in setting_errors({**self.reading, **answers}):
            self.add_error(message, setting if setting in answers else None)
        return not self.errors

    def _answers(self) -> dict[str, Any]:
        answers = {each.name: each.data for each in self.questions if each.data not in (None, "")}
        return answers | ({"quote": ""} if answers.get("quote") == NO_QUOTE else {})


def questions_for(advice: FileAdvice) -> QuestionsForm | None:
    file = advice.file
    needed: set[str | None] = set()
    headers, renames = {}, {}
    if file.status is Status.FAILED:
        needed = {file.error_code, *settings_named(file.error or "")}
        needed.update(failure.code for failure in advice.type_failures)
        if file.error_code == "other_columns":
            for position, (header, field) in enumerate(_rename_fields(advice)):
                headers[f"column_{position}"], renames[f"column_{position}"] = header, field
            if renames or not advice.for_new_columns:  # Otherwise its header was plainly found.
                needed.add("header_row")
    elif file.status is Status.PROCESSED:
        needed = {column.needs_setting for column in advice.profile.columns}
    # One code can stand for several causes, so the text says which settings could help.
    asked = needed.union(*(settings_named(notice.text) for notice in advice.notices))
    fields = {setting: field for setting, (field, _) in _QUESTIONS.items() if setting in asked}
    if not fields:
        return None
    form: QuestionsForm = type("QuestionsForm", (QuestionsForm,), fields | renames)()
    form.is_needed, form.reading = not needed.isdisjoint(fields), advice.reading
    form.headers = headers
    return form


def _rename_fields(advice: FileAdvice) -> list[tuple[str, Field]]:
    schema, sent = folders.schema_of(advice.file.folder), advice.profile.by_key
    known = {column.key: column for column in schema.columns} if schema else {}
    missing = [column for key, column in known.items() if key not in sent]
    unexpected = [column for key, column in sent.items() if key not in known][:_MAX_RENAMES]
    if not missing or advice.reading.get("header_row") == 0:
        return []
    names = [c.name for c in missing[:_MAX_RENAMES]], [c.name for c in unexpected]
    likely = {name: wanted for wanted, name in likely_renames(*names)}
    choices = {"": "None of these"} | {c.name: c.header or c.name for c in missing}
    fields = []
    for column in unexpected:
        header = column.header or column.name
        label, default = f"“{header}” in this file is the same as", likely.get(column.name, "")
        fields.append((header, SelectField(label, choices=choices, default=default)))
    return fields


class BlanksForm(Form):
    """The stray values of each column, to tick."""

    for_new_files = BooleanField(_FOR_NEW_FILES, default=True, id="blanks_for_new_files")

    columns: Mapping[str, str] = {}  # The column that each field of `choices` is about.

    @property
    def choices(self) -> list[Field]:
        return [self[name] for name in self.columns]

    def changes(self, own: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
        ticked = {self.columns[field.name]: field.data for field in self.choices if field.data}
        blanks = merged(own.get("column_null_values", {}), ticked)
        return {"column_null_values": blanks}, self.for_new_files.data

    def validate(self, extra_validators: object = None) -> bool:
        is_valid = super().validate(extra_validators)
        if is_valid and not any(field.data for field in self.choices):
            self.add_error("Tick each value that means blank.", self.choices[0].name)
        return not self.errors


def blanks_for(advice: FileAdvice, rejects: Iterable[Reject]) -> BlanksForm | None:
    strays: dict[str, list[str]] = defaultdict(list)
    for _, column, sent, _ in rejects:
        value = sent.strip(WHITE_SPACE)
        is_word = 0 < len(value) <= _LONGEST_BLANK and value.isprintable()
        if is_word and column in advice.stray_columns and advice.is_stray(column, value):
            strays[column].append(value)
    if not strays:
        return None
    fields = {
        f"blanks_in_{column}": SelectMultipleField(
            f"In {column}",
            choices={value: value for value in list(dict.fromkeys(values))[:_MAX_BLANKS]},
            option_widget=CheckboxInput(),
        )
        for column, values in strays.items()
    }
    form: BlanksForm = type("BlanksForm", (BlanksForm,), fields)()
    form.columns = dict(zip(fields, strays, strict=True))
    return form
