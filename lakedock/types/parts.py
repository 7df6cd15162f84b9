"""The members and sheets of a file that has several, and how a row is traced to its own."""

import re
from collections.abc import Iterable
from enum import StrEnum, auto

from pydantic import BaseModel

# Where several parts are loaded, a row's id is its part's number times this, plus its own number.
PART_ROWS = 1_000_000_000

_ROW_ID = re.compile(r"(?<![0-9.,])([0-9]{10,14}|[0-9]{1,3}(,[0-9]{3}){3,4})(?![0-9])")


class LeftOut(StrEnum):
    OTHER_COLUMNS = auto()
    HIDDEN = auto()
    UNREADABLE = auto()
    DOCUMENT = auto()  # By its name, such as a readme or a PDF.
    SUMMARY = auto()
    COPY = auto()
    SKIPPED = auto()  # By a reading setting.


class Doubt(StrEnum):
    """Why only the sender can say whether a part's rows belong with the others'."""

    NOT_ACTUAL = auto()
    SUMMARY = auto()
    SIMILAR_COLUMNS = auto()

    @property
    def in_words(self) -> str:
        return {
            Doubt.NOT_ACTUAL: "by its name it may not hold actual figures",
            Doubt.SUMMARY: "its name is that of a summary",
            Doubt.SIMILAR_COLUMNS: "its columns are nearly those of the other parts",
        }[self]


class Part(BaseModel, frozen=True):
    number: int
    member: str | None = None
    sheet: str | None = None
    left_out: LeftOut | None = None
    offset: int = 0  # What is added to the numbers of its rows.
    is_named: bool = True  # Whether `_source_file` names it.
    doubt: Doubt | None = None
    # By key, the columns with dates such as 01/02/2024, and the orders that their values prove.
    date_orders: dict[str, tuple[str, ...]] = {}

    @property
    def name(self) -> str:
        return part_name(self.member, self.sheet)

    def source(self, file_name: str) -> str:
        """The `_source_file` of its rows."""
        member = f"/{self.member}" if self.member else ""
        sheet = "" if self.sheet is None else f"#{self.sheet}"
        return f"{file_name}{member}{sheet}" if self.is_named else file_name


def part_name(member: str | None, sheet: str | None) -> str:
    return "#".join(filter(None, (member, sheet)))


def locate(row_id: int, parts: Iterable[Part]) -> tuple[Part | None, int]:
    """The part that a row is in, if the file loaded several, and the row's number there."""
    offset = row_id - row_id % PART_ROWS
    part = next((each for each in parts if offset and each.offset == offset), None)
    return part, row_id - offset if part else row_id


def with_rows_located(text: str, parts: Iterable[Part]) -> str:
    """Write each row id in a message as `14 of February`."""
    loaded = [part for part in parts if not part.left_out]

    def in_words(found: re.Match[str]) -> str:
        part, row = locate(int(found[0].replace(",", "")), loaded)
        return f"{row} of {part.name}" if part else found[0]

    return _ROW_ID.sub(in_words, text)
