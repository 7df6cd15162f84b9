"""Forms that ask how to read an ambiguous file. Each answer becomes a reading setting."""

from typing import Any

from wtforms import IntegerField, RadioField, SelectField
from wtforms.validators import InputRequired, NumberRange

from lakedock.errors import InvalidError
from lakedock.schema import FolderColumn, FolderSchema
from lakedock.schema.wording import likely_renames
from lakedock.types import ColumnProfile, FileProfile
from registry_schema import File, Folder, Status
from webapp.site.forms import Form

_MAX_RENAMES = 50  # A file with more renamed columns than this is probably the wrong file.


class Fix(Form):
    heading = ""
    lead = "The answer applies to every file in this folder."

    def changes(self, folder: Folder) -> dict[str, Any]:
        return dict(self.data)


class DateOrderFix(Fix):
    heading = "Say how to read the dates"
    date_order = RadioField(
        "What does 03/04/2025 mean in your files?",
        [InputRequired("Choose how your dates are written.")],
        choices={"dmy": "3 April 2025 (day first)", "mdy": "4 March 2025 (month first)"},
    )


class DecimalFix(Fix):
    heading = "Say how to read the numbers"
    decimal = RadioField(
        "Which mark comes before the decimals in your files?",
        [InputRequired("Choose your decimal mark.")],
        choices={".": "A point: one and a half is 1.5", ",": "A comma: one and a half is 1,5"},
    )


class HeaderRowFix(Fix):
    heading = "Say where the column names are"
    header_row = IntegerField(
        "Which row holds the column names?",
        [InputRequired("Enter a row number, or 0."), NumberRange(0, message="Enter 0 or more.")],
        description="Enter 0 if your files have no such row.",
    )


class RenameFix(Fix):
    heading = "Match the renamed columns"
    lead = "The folder remembers your answer, so later files can use either name."
    unexpected: tuple[ColumnProfile, ...] = ()

    def changes(self, folder: Folder) -> dict[str, Any]:
        chosen = {
            column.header or column.name: field.data
            for column, field in zip(self.unexpected, self, strict=True)
            if field.data
        }
        if not chosen:
            raise InvalidError(
                "Match at least one column, or correct the file and upload it again."
            )
        if len(set(chosen.values())) < len(chosen):
            raise InvalidError("Match each of the folder's columns only once.")
        return {"aliases": folder.reading.get("aliases", {}) | chosen}


_BY_SETTING = {"date_order": DateOrderFix, "decimal": DecimalFix, "header_row": HeaderRowFix}


def fix_for(file: File, schema: FolderSchema | None) -> Fix | None:
    if file.status is Status.FAILED and file.error_code in _BY_SETTING:
        return _BY_SETTING[file.error_code]()
    if file.profile is None:
        return None
    profile = FileProfile.model_validate(file.profile)
    if file.status is Status.FAILED and file.error_code == "other_columns" and schema:
        known = {column.key for column in schema.columns}
        missing = [column for column in schema.columns if column.key not in profile.by_key]
        unexpected = [column for key, column in profile.by_key.items() if key not in known]
        return _rename_fix(missing, unexpected[:_MAX_RENAMES]) if missing and unexpected else None
    if file.status is Status.PROCESSED:  # The column stayed text, with a warning.
        needed = (column.needs_setting for column in profile.columns if column.needs_setting)
        return next((_BY_SETTING[setting]() for setting in needed), None)
    return None


def _rename_fix(missing: list[FolderColumn], unexpected: list[ColumnProfile]) -> Fix:
    names = [c.name for c in missing[:_MAX_RENAMES]], [c.name for c in unexpected]
    likely = {sent: wanted for wanted, sent in likely_renames(*names)}
    choices = {"": "None of these"} | {
        column.name: column.header or column.name for column in missing
    }
    fields = {
        f"column_{position}": SelectField(
            f"“{column.header or column.name}” in this file is the same as",
            choices=choices,
            default=likely.get(column.name, ""),
        )
        for position, column in enumerate(unexpected)
    }
    fix: Fix = type("RenameFix", (RenameFix,), {**fields, "unexpected": tuple(unexpected)})()
    return fix
