"""Chooses the parts of an upload that a folder loads, and says why it leaves out the others."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase
from typing import NamedTuple

from lakedock.errors import FileError
from lakedock.names import column_keys
from lakedock.notices import Code, Notice, Notices, listed
from lakedock.readers import limits
from lakedock.readers.columns import FileColumn, KnownColumns, snake_case
from lakedock.readers.grid.sheet_rank import Rank
from lakedock.readers.parts import overlap
from lakedock.readers.parts.bundle import Entry
from lakedock.readers.parts.container import Container
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract
from lakedock.types.parts import PART_ROWS, Doubt, LeftOut, Part, part_name

# These mean that a member is no table of the folder's. Any other fault in it fails the file.
_NO_TABLE = {"unsupported_type", "empty_file", "header_row", "other_columns"}
_NOT_LOADED = "These parts were not loaded, as "
_WHY = {
    LeftOut.OTHER_COLUMNS: "their columns are not the same",
    LeftOut.HIDDEN: "they are hidden",
    LeftOut.UNREADABLE: "no table can be read from them",
    LeftOut.SUMMARY: "they look like a summary of the others, which would count twice",
    LeftOut.COPY: "they look like copies of the others, which would count twice",
}


class OpenPart(NamedTuple):
    extract: Extract
    columns: Sequence[FileColumn]
    has_header: bool

    @property
    def keys(self) -> dict[str, int]:
        """The position of each column by its key."""
        keys = column_keys(column.name for column in self.columns)
        return {keys[column.name]: at for at, column in enumerate(self.columns)}


Opener = Callable[[Entry], AbstractContextManager[OpenPart]]


class Shape(NamedTuple):
    """The columns of a part, without those that have no name and so may be padding."""

    named: frozenset[str]
    has_header: bool
    columns: Sequence[FileColumn]
    semicolons: bool


class Choice:
    def __init__(
        self, container: Container, open: Opener, settings: ReadingSettings, known: KnownColumns
    ) -> None:
        known = known._replace(one_table=known.one_table and not container.is_zip)
        self._container, self._open, self._settings, self._known = container, open, settings, known
        self.notices = Notices()
        self.shapes: dict[Entry, Shape] = {}
        self._left_out: dict[Entry, LeftOut] = {}
        self._doubts: dict[Entry, Doubt] = {}
        self._date_orders: dict[Entry, dict[str, tuple[str, ...]]] = {}
        self._kept = [e for e in container.entries if _is_named(e, settings.keep_parts)]
        candidates = self._candidates()
        if known.one_table:
            candidates = [_likeliest(candidates)]
        self.loaded = self._matching(candidates) if len(candidates) > 1 else candidates
        if len(self.loaded) > 1:
            self._leave_out_overlap()
        self._tell_of_others()

    @property
    def parts(self) -> tuple[Part, ...]:
        """Empty for an upload with one table, or one that an earlier release loaded."""
        container, is_several = self._container, len(self.loaded) > 1
        shown = [
            e
            for e in container.entries
            if e in self.loaded or e.rank >= Rank.LIST or e.sheet is None
        ]
        if self._known.one_table or not (len(shown) > 1 or container.manifest):
            return ()
        is_named = container.manifest.names_parts if container.manifest else container.is_zip
        return tuple(
            Part(
                number=entry.number,
                member=entry.member,
                sheet=entry.sheet,
                left_out=None if entry in self.loaded else self._why(entry),
                offset=entry.number * PART_ROWS if is_several else 0,
                is_named=is_several or is_named,
                doubt=self._doubts.get(entry),
                date_orders=self._date_orders.get(entry, {}),
            )
            for entry in shown
        )

    def _why(self, entry: Entry) -> LeftOut:
        if entry.sheet is None and entry.rank is Rank.NOTHING:
            return LeftOut.DOCUMENT
        return self._left_out.get(entry, LeftOut.HIDDEN if entry.hidden else LeftOut.OTHER_COLUMNS)

    def _candidates(self) -> list[Entry]:
        entries, settings = self._container.entries, self._settings
        wanted = self._of_the_named_sheet(entries)
        wanted = [e for e in wanted if not _is_named(e, settings.skip_parts)]
        self._left_out = dict.fromkeys({*entries} - {*wanted, *self._kept}, LeftOut.SKIPPED)
        if not (wanted or self._kept):
            raise FileError(
                "Every part of the file is left out. Change the reading setting skip_parts.",
                code="sheet",
            )
        filled = [e for e in wanted if e.rank > Rank.NOTHING] or wanted[:1]
        # A hidden sheet is seldom meant, so it is read only if no visible one holds a table.
        visible = [e for e in filled if not e.hidden or settings.sheet is not None]
        if filled and not any(e.rank >= Rank.LIST for e in visible):
            visible.append(_likeliest(filled))
        return sorted({*visible, *self._kept}, key=lambda entry: entry.number)

    def _of_the_named_sheet(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        wanted, sheets = self._settings.sheet, [e for e in entries if e.sheet is not None]
        if wanted is None or not sheets:
            return entries
        name = str(wanted).strip().casefold()
        by_name = [e for e in sheets if (e.sheet or "").strip().casefold() == name]
        by_position = [e for e in sheets if str(e.position) == name]
        found = (by_position or by_name) if isinstance(wanted, int) else (by_name or by_position)
        if not found and self._container.manifest:
            return entries  # A route has chosen these.
        if not found and len(sheets) == len(entries):
            raise FileError(
                f"The workbook has no sheet {wanted}, which the reading setting sheet asks for. It "
                f"has: {_names(sheets)}.",
                code="sheet",
            )
        return [e for e in entries if e.sheet is None or e in found]

    def _matching(self, candidates: Sequence[Entry]) -> list[Entry]:
        limits.check_parts(len(candidates))
        self._survey(candidates)
        if not self.shapes:
            return [_likeliest(candidates)]  # Reading it says what is wrong.
        optional = {snake_case(name).replace("_", "") for name in self._settings.optional_columns}
        folders = frozenset(column_keys(column.name for column in self._known.columns).values())

        alike = Counter(shape.named for shape in self.shapes.values())

        def fit(entry: Entry) -> tuple[object, ...]:
            shape = self.shapes[entry]
            shared = len(shape.named & folders) / len(shape.named | folders or {""})
            return (
                entry.number in self._known.loaded_parts,
                shared if shape.has_header and shared >= 1 / 2 else 0,
                entry.rank >= Rank.LIST and not entry.hidden,
                entry.rank,
                not overlap.is_named_as_summary(entry),
                shape.has_header,
                # The order of a zip says nothing, and a list of its files may come first.
                alike[shape.named] if self._container.is_zip else 0,
            )

        main = self.shapes[max(self.shapes, key=fit)]
        matching = [
            entry
            for entry, shape in self.shapes.items()
            if entry in self._kept
            or entry.number in self._known.loaded_parts
            or (
                shape.has_header == main.has_header
                and shape.named - optional == main.named - optional
                # With no names to go by, a cover could pass for data.
                and (shape.has_header or shape is main or entry.rank is Rank.TABLE)
            )
        ]
        for entry in self.shapes.keys() - matching:
            is_data = entry.rank is Rank.TABLE and not overlap.is_named_as_summary(entry)
            if is_data and _is_similar(self.shapes[entry], main, optional):
                self._doubts[entry] = Doubt.SIMILAR_COLUMNS
        return matching

    def _survey(self, candidates: Sequence[Entry]) -> None:
        for entry in candidates:
            try:
                with self._open(entry) as part:
                    is_padding = [part.has_header and not c.header.strip() for c in part.columns]
                    named = frozenset(key for key, at in part.keys.items() if not is_padding[at])
                    self.shapes[entry] = Shape(
                        named, part.has_header, part.columns, part.extract.semicolons
                    )
            except FileError as error:
                is_needed = entry in self._kept or entry.number in self._known.loaded_parts
                if is_needed or (entry.sheet is None and error.code not in _NO_TABLE):
                    raise in_part(entry, error) from None
                self._left_out[entry] = LeftOut.UNREADABLE

    def _leave_out_overlap(self) -> None:
        tallies = {}
        for entry in self.loaded:
            try:
                with self._open(entry) as part:
                    tallies[entry] = overlap.tally(part.extract, part.keys, self._settings)
            except FileError as error:
                raise in_part(entry, error) from None
            limits.check_unpacked(sum(each.size for each in tallies.values()))
        overlap.check_decimal_marks(tallies, self._settings)
        keeps_repeats = self._settings.repeats == "keep"
        left_out, doubts = overlap.judge(tallies, self._kept, self.notices, keeps_repeats)
        self._left_out |= left_out
        self._doubts |= doubts
        self._date_orders = {entry: each.date_orders for entry, each in tallies.items()}
        self.loaded = [entry for entry in self.loaded if entry not in self._left_out]

    def _tell_of_others(self) -> None:
        loaded = set(self.loaded)
        others = [e for e in self._container.entries if e not in loaded and e.rank >= Rank.LIST]
        if self._known.one_table and others and self._settings.sheet is None:
            text = (
                f"Only the sheet {self.loaded[0].sheet} was read, although these hold a table too: "
                f"{_names(others)}. To read another, set the reading setting sheet."
            )
            self.notices.add(Code.PARTLY_READ, text)
        for notice in with_parts_told((), self.parts):
            self.notices.add(notice.code, notice.text)


def with_parts_told(notices: Iterable[Notice], parts: Sequence[Part]) -> tuple[Notice, ...]:
    """The notices, with those about the parts that are left out written anew."""
    told = [each for each in notices if not each.text.startswith(_NOT_LOADED)]
    for reason, why in _WHY.items():
        if names := [part.name for part in parts if part.left_out is reason]:
            is_overlap = reason in (LeftOut.SUMMARY, LeftOut.COPY)
            code = Code.OVERLAPPING_PARTS if is_overlap else Code.PARTLY_READ
            told.append(Notice(code, f"{_NOT_LOADED}{why}: {listed(names)}."))
    return tuple(told)


def in_part(entry: Entry, error: FileError) -> FileError:
    return type(error)(f"{part_name(entry.member, entry.sheet)}: {error.message}", code=error.code)


def _is_similar(shape: Shape, main: Shape, optional: set[str]) -> bool:
    """Whether it has all the main part's columns, or the two share most of theirs."""
    own, wanted = shape.named - optional, main.named - optional
    has_all = len(wanted) > 1 and wanted <= own
    has_most = len(own & wanted) * 2 > len(own | wanted)
    return shape.has_header and main.has_header and (has_all or has_most)


def _likeliest(entries: Sequence[Entry]) -> Entry:
    return max(entries, key=lambda each: (each.rank >= Rank.LIST and not each.hidden, each.rank))


def _is_named(entry: Entry, rules: Sequence[int | str]) -> bool:
    member = entry.member and entry.member.split("/")[-1]
    names = (entry.sheet, member, entry.member, part_name(entry.member, entry.sheet))
    return entry.number in rules or any(
        name.strip().casefold() == rule.casefold() or fnmatchcase(name.casefold(), rule.casefold())
        for rule in rules
        if isinstance(rule, str)
        for name in filter(None, names)
    )


def _names(entries: Sequence[Entry]) -> str:
    return listed([part_name(entry.member, entry.sheet) for entry in entries])
