"""A file's notices and its error in a clerk's words, each with the remedies that it has."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from sqlalchemy.orm import object_session

from lakedock.contracts import Contract, Strategy
from lakedock.contracts.protection import protection_of
from lakedock.names import column_keys
from lakedock.notices import ROWS_SHOWN, Code, Notice, RowList, listed
from lakedock.readers.reading_settings import merged
from lakedock.registry import files, folders
from lakedock.schema.history import spelling_in
from lakedock.types import DATE, DOUBLE, STRING, DataType, FileProfile, type_named
from lakedock.types.parts import with_rows_located
from registry_schema import File, Status
from webapp.site import other_columns
from webapp.site.remedies import KEEP_REPEATS, Remedy, for_lookalike, give_type
from webapp.site.wording import SETTING_LABELS, plain_words

_ABOUT_A_COLUMN = re.compile(r"Column (\S+) (.+)", re.DOTALL)
_CAUSE = re.compile(r", because of the value in row \d+")
_WITH_NOTICES = (Status.PROCESSED, Status.FAILED)
_OPEN_QUESTIONS = {
    Code.DATE_ORDER: "its dates could be day first or month first",
    Code.DECIMAL: "the mark in its numbers could come before decimals or set thousands apart",
    Code.FIRST_YEAR: "its years have only two digits",
}


class ColumnAdvice(NamedTuple):
    name: str
    rows: str = ""
    remedies: tuple[Remedy, ...] = ()


class Advice(NamedTuple):
    text: str
    columns: tuple[ColumnAdvice, ...] = ()  # Those that have rows to name or remedies to offer.


class FileAdvice:
    def __init__(self, file: File, contract: Contract | None) -> None:
        self.file, self._contract = file, contract
        self.profile = FileProfile.model_validate(file.profile or {"columns": ()})
        self.notices = files.notices_of(file) if file.status in _WITH_NOTICES else []
        self._keys = column_keys(column.name for column in self.profile.columns)
        self._folder_types = {c.key: c.rule_type for c in folders.columns_of(file.folder)}
        self._folder_settings = folders.reading_of(file.folder)
        inherited = {} if file.first_processed_at else file.folder.new_file_reading
        self.reading = merged(file.folder.reading, merged(inherited, file.reading))

    @cached_property
    def type_failures(self) -> tuple[Notice, ...]:
        """The columns that failed the file, unless it failed for something else first."""
        found = tuple(
            replace(each, text=self._located(each.text)) for each in self.profile.type_failures
        )
        error = self.file.error if self.file.status is Status.FAILED else None
        return found if error and any(each.text in error for each in found) else ()

    @cached_property
    def errors(self) -> list[Advice]:
        if self.file.status not in (Status.FAILED, Status.QUARANTINED):
            return []
        rest = self.file.error or ""
        for failure in self.type_failures:
            rest = rest.replace(failure.text, "")
        errors = self._merged(self.type_failures)
        if rest := rest.strip():
            errors.append(Advice(plain_words(rest), self._in_other_unit(rest)))
        return errors

    @cached_property
    def warnings(self) -> list[Advice]:
        # The receipt tells of rows that are not data, which need no correction.
        return self._merged(each for each in self.notices if each.code is not Code.NOT_DATA)

    @property
    def has_personal_fields(self) -> bool:
        return bool(protection_of(self._contract))

    @property
    def replaces_earlier_files(self) -> bool:
        """If so, a file of only the corrected rows would take the place of all the others."""
        return self._contract is not None and self._contract.strategy is Strategy.OVERWRITE

    @property
    def for_repeats(self) -> tuple[Remedy, ...]:
        # A folder that merges by key would show one of the repeats whatever its settings.
        merges = self._contract is not None and self._contract.strategy is Strategy.MERGE
        has_repeats = self.file.status is Status.PROCESSED and self.file.rows_duplicate
        return (KEEP_REPEATS,) if has_repeats and not merges else ()

    @cached_property
    def column_source(self) -> other_columns.ColumnSource | None:
        session = object_session(self.file)
        if session is None or not self._has_other_columns:
            return None
        return other_columns.column_source(session, self.file)

    @cached_property
    def for_new_columns(self) -> tuple[Remedy, ...]:
        if not self._has_other_columns:
            return ()
        return other_columns.for_new_columns(self.file, self.profile)

    @property
    def _has_other_columns(self) -> bool:
        return bool(self.profile.columns) and other_columns.is_refused_by_folder(self.file)

    @property
    def remedies(self) -> list[Remedy]:
        columns = [column for each in (*self.errors, *self.warnings) for column in each.columns]
        of_columns = (remedy for column in columns for remedy in column.remedies)
        return [*of_columns, *self.for_repeats, *self.for_new_columns]

    @cached_property
    def stray_columns(self) -> list[str]:
        """The columns with rejected values that may be called blank.

        A personal column's values must never reach the settings, which are not encrypted.
        """
        protection = protection_of(self._contract)
        return [
            notice.column
            for notice in (*self.type_failures, *self.notices)
            if notice.code in (Code.STRAY_VALUES, Code.OTHER_TYPES)
            and notice.column in self._keys
            and not self._stayed_text(notice.column)
            and not (protection and protection.field_for(notice.column))
        ]

    @property
    def fixed_as_text(self) -> list[str]:
        """The columns in doubt that no answer can change, as after an upgrade kept their type."""
        in_doubt = (column.name for column in self.profile.columns if column.needs_setting)
        return [name for name in in_doubt if self._given_type(name) == STRING]

    def is_stray(self, column: str, value: str) -> bool:
        """Whether the value misfits the column's type, and does not just break a rule."""
        spelling = spelling_in(self.profile, self._keys[column])
        return self._type_of(column).parse(value, spelling) is None

    def _merged(self, notices: Iterable[Notice]) -> list[Advice]:
        """One piece of advice for all the notices that say the same of their columns."""
        alike: dict[str, list[tuple[str, ColumnAdvice | None]]] = defaultdict(list)
        for notice in notices:
            predicate, column = self._worded(notice)
            alike[_CAUSE.sub("", predicate)].append((predicate, column))
        advice = []
        for shared, group in alike.items():
            columns = [column for _, column in group if column]
            names = [column.name for column in columns]
            if len(names) > 1:
                text = f"Each of the columns {_joined(names)} {shared}"
            else:
                text = f"Column {names[0]} {group[0][0]}" if names else group[0][0]
            advice.append(Advice(text, tuple(c for c in columns if c.rows or c.remedies)))
        return advice

    def _worded(self, notice: Notice) -> tuple[str, ColumnAdvice | None]:
        """The words that follow "Column qty", or the whole text if it is about no one column."""
        if notice.column in self._keys and (worded := self._about_type(notice, notice.column)):
            return worded
        text = plain_words(notice.text)
        if found := _ABOUT_A_COLUMN.fullmatch(text):
            return found[2], ColumnAdvice(found[1])
        return text, None

    def _about_type(self, notice: Notice, name: str) -> tuple[str, ColumnAdvice] | None:
        type, looks_like = self._type_of(name), self.profile.by_key[self._keys[name]].looks_like
        remedies: tuple[Remedy, ...] = (give_type(name, STRING),)
        rows = f"not {type.plural} in {self._located(_rows(notice))}" if notice.rows else ""
        match notice.code:
            case Code.STRAY_VALUES if self._stayed_text(name):
                # Only the notice says which type the other values have.
                likely = DATE if f" are {DATE.plural}," in notice.text else DOUBLE
                text = (
                    f"was kept as text, because a few of its values are not {likely.plural}. "
                    f"In a column of {likely.plural}, their rows would be rejected."
                )
                remedies, rows = (give_type(name, likely),), self._located(_rows(notice))
            case Code.STRAY_VALUES:
                text = (
                    "has values of the wrong kind, so their rows were rejected. Correct them or, "
                    "if they are right, make the column text."
                )
            case Code.OTHER_TYPES:
                text = (
                    "has mostly values of another kind than in the folder. Correct them or, if "
                    "they are right, make the column text."
                )
            case Code.CODES:
                text = "was kept as text, because it looks like item numbers: 1.10 is not 1.1."
                remedies = (give_type(name, DOUBLE),)
            case Code.SUGGESTED_TYPE if looks_like:
                text = f"looks like {looks_like.plural}, but is read as {type.plural}."
                remedies = for_lookalike(name, looks_like, type)
            case code if code in _OPEN_QUESTIONS:
                text, remedies = self._about_question(notice, name), ()
            case _:
                return None
        return text, ColumnAdvice(name, rows, remedies)

    def _about_question(self, notice: Notice, name: str) -> str:
        has_failed = notice in self.type_failures
        if not (has_failed or self._stayed_text(name)):
            spelling = spelling_in(self.profile, self._keys[name])
            return (
                f"could be read in two ways. It was read as {spelling.description}, as in the "
                "folder's earlier files."
            )
        why = _OPEN_QUESTIONS[notice.code]
        if "says otherwise" in notice.text:  # The settings may have changed since.
            why = f"its values do not fit the setting “{SETTING_LABELS[notice.code]}”"
        return f"{'cannot be read' if has_failed else 'was kept as text'}, because {why}."

    def _in_other_unit(self, error: str) -> tuple[ColumnAdvice, ...]:
        """A clash of currency or percent has no notice, so only the error names its column."""
        found = _ABOUT_A_COLUMN.fullmatch(error)
        if not (found and found[2].startswith("has amounts ")):
            return ()
        return (ColumnAdvice(found[1], remedies=(give_type(found[1], STRING),)),)

    def _located(self, text: str) -> str:
        return with_rows_located(text, self.profile.parts)

    def _stayed_text(self, name: str) -> bool:
        key = self._keys[name]
        return self.profile.by_key[key].type == STRING and key not in self.profile.declared

    def _type_of(self, name: str) -> DataType:
        key, given = self._keys[name], self._given_type(name)
        return given or self._folder_types.get(key) or self.profile.by_key[key].type or STRING

    def _given_type(self, name: str) -> DataType | None:
        return type_named(self._folder_settings.type_of(name) or "")


def _rows(notice: Notice) -> str:
    rows = str(RowList(len(notice.rows), notice.rows))
    return f"{rows}, and perhaps more" if len(notice.rows) == ROWS_SHOWN else rows


def _joined(names: list[str]) -> str:
    start, comma, last = listed(names).rpartition(", ")
    return f"{start}{comma if ' and ' in last else ' and '}{last}"
