"""What a file's sender is told about the types of its columns."""

from collections.abc import Sequence

from lakedock.notices import Code, Notice, RowList
from lakedock.types.base import DataType, Spelling
from lakedock.types.choice import Choice
from lakedock.types.date import DateSpelling

_WHY_OPEN = {
    "date_order": "its dates could be day first or month first. "
    "Set the reading setting date_order to dmy or mdy.",
    "decimal": "the mark in its numbers could be a decimal mark or set thousands apart. "
    "Set the reading setting decimal to '.' or ','.",
    "first_year": "its years have only two digits. "
    "Set the reading setting first_year to the earliest year that they can mean.",
}
_REMEDIES = (
    "If a word there stands for no value, add it to the reading setting null_values. "
    "If the column should be text, say so in the reading setting types."
)


def read_as(name: str, spelling: Spelling) -> Notice:
    return Notice(Code.SPELLING, f"Column {name} was read as {spelling.description}.", name)


def follows_folder(name: str, spelling: Spelling) -> Notice:
    code = Code.DATE_ORDER if isinstance(spelling, DateSpelling) else Code.DECIMAL
    text = (
        f"Column {name} could be read in two ways. It was read as {spelling.description}, as in "
        f"the folder's earlier files. If that is wrong, set the reading setting {code}."
    )
    return Notice(code, text, name)


def stays_text(name: str, choice: Choice) -> Notice:
    return Notice(Code(str(choice.needs)), f"Column {name} stays text: {_why(choice)}", name)


def cannot_load(name: str, choice: Choice) -> Notice:
    return Notice(Code(str(choice.needs)), f"Column {name} cannot be read: {_why(choice)}", name)


def _why(choice: Choice) -> str:
    if not choice.contradicts:
        return _WHY_OPEN[str(choice.needs)]
    return (
        f"it has {choice.spelling.description}, but the reading setting {choice.needs} says "
        "otherwise. Correct the file, or change that setting for it."
    )


def strays_kept(name: str, type: DataType, strays: RowList) -> Notice:
    text = (
        f"Column {name} stays text: nearly all its values are {type.plural}, but not in {strays}. "
        "If a word there stands for no value, add it to the reading setting null_values."
    )
    return Notice(Code.STRAY_VALUES, text, name, strays.first)


def strays_rejected(name: str, type: DataType, strays: RowList) -> Notice:
    text = (
        f"Column {name} holds {type.plural}, so other values were rejected: {strays}. {_REMEDIES}"
    )
    return Notice(Code.STRAY_VALUES, text, name, strays.first)


def other_type(name: str, type: DataType, strays: RowList, count: int) -> Notice:
    text = (
        f"Column {name} holds {type.plural} in this folder, but {strays.count:,} of this file's "
        f"{count:,} values in it are not. Correct the file and upload it again. {_REMEDIES}"
    )
    return Notice(Code.OTHER_TYPES, text, name, strays.first)


def currencies(name: str, found: Sequence[str]) -> Notice:
    text = (
        f"Column {name} stays text: it has amounts in {found[0]} and in {found[1]}, which cannot "
        "be added up. Give the currency a column of its own."
    )
    return Notice(Code.CURRENCIES, text, name)


def ruined_ids(name: str) -> Notice:
    text = (
        f"Column {name} stays text: it has long numbers that a spreadsheet has shortened, like "
        "1.23457E+12, so their last digits are lost. Format the column as text and export it again."
    )
    return Notice(Code.LOST_DIGITS, text, name)


def outline_numbers(name: str) -> Notice:
    text = (
        f"Column {name} stays text: its values look like item numbers, where 1.10 is not 1.1. "
        "If they are amounts, say so in the reading setting types."
    )
    return Notice(Code.CODES, text, name)


def looks_like(name: str, type: DataType) -> Notice:
    text = (
        f"Column {name} looks like {type.plural}. To read it so, give it the type {type} in the "
        "reading setting types."
    )
    return Notice(Code.SUGGESTED_TYPE, text, name)
