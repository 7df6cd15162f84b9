"""Comparing a file with those before it: its number of rows, and how full its columns are."""

import calendar
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median
from typing import NamedTuple, Self

from sqlalchemy import exists, select
from sqlalchemy.orm import Session, aliased

from lakedock.alerts.expectations.deliveries import zone_of
from lakedock.errors import FileError
from lakedock.intake.holds import UNUSUAL_SIZE
from lakedock.notices import Code, Notice
from lakedock.registry import folders
from lakedock.schema.ordering import business_date
from lakedock.schema.wording import counted
from lakedock.types import FileProfile
from registry_schema import File
from registry_schema.deliveries import DeliveryKind, DeliveryRecord, Expectation

RECENT_FILES = 7
FEWEST_FILES = 3  # The median of fewer is one file's word.
_SEARCHED_FILES = 60  # For those of the same day of the week.
_FAR_SMALLER = 3  # Times.
_FEWEST_ROWS = 10  # Below this, chance alone makes a file small or a column blank.


class Sample(NamedTuple):
    day: date
    profile: FileProfile

    @property
    def rows(self) -> int:
        return self.profile.records - self.profile.not_data


class Usual(NamedTuple):
    rows: float
    source: str  # In words.

    def allows(self, rows: float, within: float) -> bool:
        # Rounding keeps a file that is exactly at the limit from being held by a float's error.
        return abs(rows - self.rows) <= round(within * self.rows, 6)


@dataclass(frozen=True)
class Comparison:
    file: Sample
    earlier: Sequence[Sample]  # The newest first.
    replaced: Sample | None = None
    rows_within: float | None = None

    @classmethod
    def load(
        cls, session: Session, file: File, profile: FileProfile, loading: Sequence[File] = ()
    ) -> Self:
        """The files in `loading` count as loaded."""
        zone, reading = zone_of(session, file.folder_id), folders.reading_of(file.folder)

        def sample(of: File, read: FileProfile | None = None) -> Sample:
            day = (
                business_date(of.as_of, of.name, reading) or of.uploaded_at.astimezone(zone).date()
            )
            return Sample(day, read or FileProfile.model_validate(of.profile))

        old = session.get(File, file.replaces_id) if file.replaces_id else None
        expectation = session.get(Expectation, file.folder_id)
        earlier = sorted([*loading, *_earlier_files(session, file)], key=lambda each: -each.seq)
        return cls(
            sample(file, profile),
            [sample(each) for each in earlier[:_SEARCHED_FILES]],
            sample(old) if old and old.first_processed_at and old.profile else None,
            expectation.rows_within if expectation else None,
        )

    def check_size(self) -> None:
        within, rows = self.rows_within, self.file.rows
        if within is None or len(self.earlier) < FEWEST_FILES:
            return
        usual, *others = self._usual(within)
        if not usual.rows or any(each.allows(rows, within) for each in (usual, *others)):
            return
        advice = "If rows are missing, send all of them" if rows < usual.rows else "Check the file"
        raise FileError(
            f"The file has {counted(rows, 'row')}, where {usual.source} have about "
            f"{round(usual.rows):,}. That differs by more than the {within * 100:g}% that the "
            f"folder allows. {advice}. If it is right, ask an admin to let it in.",
            code=UNUSUAL_SIZE,
        )

    def notices(self) -> list[Notice]:
        return [*self._if_far_smaller(), *self._blank_columns()]

    def _usual(self, within: float) -> list[Usual]:
        """The sizes that the file may be near, the most telling first."""
        recent = Usual(median(each.rows for each in self.earlier[:RECENT_FILES]), "recent files")
        found, day = [recent], self.file.day
        alike = [e for e in self.earlier if e.day != day and e.day.weekday() == day.weekday()]
        # If all of them are of this weekday, they show no pattern, only an older size.
        if alike and any(each.day.weekday() != day.weekday() for each in self.earlier):
            source = f"the files of recent {calendar.day_name[day.weekday()]}s"
            weekday = Usual(median(each.rows for each in alike[:FEWEST_FILES]), source)
            found = [weekday] if self._stands_out(alike, within) else [recent, weekday]
        return [*found, *([Usual(self.replaced.rows, "")] if self.replaced else [])]

    def _stands_out(self, alike: Sequence[Sample], within: float) -> bool:
        """Whether this weekday's files have each been unlike the others of their week."""

        def is_unlike_its_week(file: Sample) -> bool:
            week = [e.rows for e in self.earlier if abs((e.day - file.day).days) <= 3]
            return not Usual(median(week), "").allows(file.rows, within)

        last = alike[:FEWEST_FILES]
        return len({each.day for each in last}) > 1 and all(map(is_unlike_its_week, last))

    def _if_far_smaller(self) -> Iterator[Notice]:
        rows, recent = self.file.rows, self.earlier[:RECENT_FILES]
        if not rows or len(recent) < 2:  # A file with no rows has its own notice.
            return
        usual = self._usual(1 - 1 / _FAR_SMALLER)
        if any(each.rows < max(rows * _FAR_SMALLER, _FEWEST_ROWS) for each in usual):
            return
        as_small = sum(each.rows < rows * _FAR_SMALLER for each in recent)
        if as_small < len(recent) / 3 or "recent files" not in usual[0].source:
            yield Notice(
                Code.FAR_SMALLER,
                f"The file has only {counted(rows, 'row')}, where {usual[0].source} have about "
                f"{round(usual[0].rows):,}. Check that none are missing.",
            )

    def _blank_columns(self) -> Iterator[Notice]:
        profile = self.file.profile
        recent = [each.profile for each in self.earlier[:RECENT_FILES] if _records(each.profile)]
        for key, column in profile.by_key.items() if _records(profile) else ():
            had_it = [each for each in recent if key in each.by_key]
            if sum(map(_records, had_it)) < _FEWEST_ROWS:
                continue
            usual = median(1 - each.by_key[key].blanks / _records(each) for each in had_it)
            filled, expected = _records(profile) - column.blanks, usual * _records(profile)
            if usual >= 0.25 and expected >= 3 and filled <= expected / 20:
                where = "in all but " + counted(filled, "row") if filled else "in every row"
                text = (
                    f"Column {column.name} is blank {where}, though recent files had values in it."
                )
                yield Notice(Code.BLANK_COLUMN, text, column.name)


def _records(profile: FileProfile) -> int:
    return profile.records - profile.set_aside


def _earlier_files(session: Session, file: File) -> Sequence[File]:
    """A file that was corrected or taken back was wrong, so it is no measure of others."""
    successor = aliased(File)
    has_new_edition = exists().where(
        successor.id == File.replaced_by_id,
        DeliveryRecord.file_seq == successor.seq,
        DeliveryRecord.kind != DeliveryKind.CORRECTION,
    )
    earlier = select(File).where(
        File.folder_id == file.folder_id,
        File.seq < file.seq,
        File.first_processed_at.is_not(None),
        File.profile.is_not(None),
        File.loaded | has_new_edition,
    )
    return session.scalars(earlier.order_by(File.seq.desc()).limit(_SEARCHED_FILES)).all()
