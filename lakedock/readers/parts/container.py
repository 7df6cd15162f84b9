"""Lists the parts of an upload, and reads or copies any one of them."""

import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from lakedock.errors import FileError
from lakedock.notices import Notices
from lakedock.readers import erased_copy, limits
from lakedock.readers.compression import (
    BUNDLE_MANIFEST,
    data_members,
    is_archive,
    members_of,
    open_member,
    open_zip,
    unpack,
)
from lakedock.readers.content import CHUNK_BYTES, Content
from lakedock.readers.formats import Format, format_of
from lakedock.readers.grid.sheet_rank import Rank
from lakedock.readers.parts import bundle
from lakedock.readers.parts.bundle import Entry, Manifest
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract
from lakedock.readers.sheets import Sheet, Workbook, ranks_of, read_sheet

_COPY = Format("copy", "a copy without an erased person", erased_copy.matches, erased_copy.read)
_LONGEST_NAME = 300


class Container:
    """An upload. One that is neither a zip of several files nor a workbook has one part."""

    def __init__(self, content: Content, settings: ReadingSettings, opened: ExitStack) -> None:
        self.entries: list[Entry] = []
        self.notices = Notices()
        self.manifest: Manifest | None = None
        self._settings = settings
        self._archive: zipfile.ZipFile | None = None
        self._members: dict[int, zipfile.ZipInfo] = {}
        self._contents: dict[int, tuple[Content, Format] | FileError] = {}
        self._unpacked = 0
        # Only one workbook is open at a time, since each holds its shared text.
        self._workbook: tuple[Content, Workbook] | None = None
        self._workbook_stack = opened.enter_context(ExitStack())

        content = unpack(content, self.notices)
        if is_archive(content):
            self._archive = opened.enter_context(open_zip(content))
            self._list_archive(self._archive)
        else:
            self._list(content, content.member)

    @property
    def is_zip(self) -> bool:
        """Whether the upload was a zip of several files."""
        return self._archive is not None and any(entry.member for entry in self.entries)

    @contextmanager
    def read(self, entry: Entry, settings: ReadingSettings) -> Iterator[Extract]:
        if entry.sheet is not None:
            yield read_sheet(*self._sheet(entry), settings)
            return
        content, format = self._content(entry)
        with format.read(content, settings) as extract:
            assert isinstance(extract, Extract)
            yield extract

    def write_bundle(self, out: IO[bytes], entries: Sequence[Entry], *, names_parts: bool) -> None:
        with bundle_writer(out, Manifest(names_parts=names_parts, entries=[*entries])) as archive:
            for entry in entries:
                self.copy(entry, archive)

    def copy(self, entry: Entry, to: zipfile.ZipFile) -> None:
        with to.open(entry.path, "w", force_zip64=True) as out:
            if self._archive and (self.manifest or entry.sheet is None):
                with open_member(self._archive, self._members[entry.number]) as member:
                    shutil.copyfileobj(member, out, CHUNK_BYTES)
            else:
                bundle.write_sheet(out, *self._sheet(entry))
        limits.check_unpacked(sum(each.file_size for each in to.infolist()))

    def _list_archive(self, archive: zipfile.ZipFile) -> None:
        if BUNDLE_MANIFEST in archive.namelist():
            self.manifest = bundle.read_manifest(archive)
            self.entries = self.manifest.entries
            self._members = {each.number: archive.getinfo(each.path) for each in self.entries}
            return
        members = sorted(members_of(archive), key=lambda each: _in_natural_order(each.filename))
        limits.check_parts(len(members))
        data = set(data_members([member.filename for member in members]))
        for member in members:
            name, first = member.filename, len(self.entries) + 1
            try:
                if name in data or name.lower().endswith((".htm", ".html")):
                    self._list(self._unpack(member), name)
                else:
                    self._add(name, rank=Rank.NOTHING)
            except FileError as error:
                if error.code == "over_limit":
                    raise
                self._contents[self._add(name).number] = error
            self._members |= dict.fromkeys(range(first, len(self.entries) + 1), member)
            limits.check_parts(len(self.entries))

    def _list(self, content: Content, member: str | None) -> None:
        format = _format_of(content)
        if not format.has_sheets:
            self._contents[self._add(member, format=format.name).number] = content, format
            return
        sheets = self._open_workbook(content, format).sheets
        for position, (sheet, rank) in enumerate(zip(sheets, ranks_of(sheets), strict=True), 1):
            about = {"position": position, "hidden": sheet.hidden, "rank": rank}
            entry = self._add(member, sheet=_storable(sheet.name), format=format.name, **about)
            self._contents[entry.number] = content, format

    def _add(self, member: str | None, **about: object) -> Entry:
        known = {"number": len(self.entries) + 1, "member": member and _storable(member)}
        self.entries.append(entry := Entry.model_validate(known | about))
        return entry

    def _unpack(self, member: zipfile.ZipInfo) -> Content:
        """Members can be packed again, and all of them together must keep to the limit."""
        assert self._archive
        packed = Content(member.filename, partial(open_member, self._archive, member), packed=True)
        content = unpack(packed, self.notices)
        self._unpacked += content.unpacked_size or member.file_size
        limits.check_unpacked(self._unpacked)
        return content

    def _content(self, entry: Entry) -> tuple[Content, Format]:
        if (found := self._contents.get(entry.number)) is None:
            content = self._unpack(self._members[entry.number])
            found = self._contents[entry.number] = content, _format_of(content)
            if found[1].has_sheets:  # It could not be opened when it was listed, or is a readme.
                found = self._contents[entry.number] = FileError("The workbook cannot be read.")
        if isinstance(found, FileError):
            raise found
        return found

    def _sheet(self, entry: Entry) -> tuple[Workbook, Sheet]:
        if self.manifest and self._archive:
            records = partial(bundle.sheet_records, self._archive, entry)
            sheet = Sheet(entry.sheet or "", entry.hidden, records)
            return Workbook([sheet]), sheet
        workbook = self._open_workbook(*self._content(entry))
        return workbook, workbook.sheets[entry.position - 1]

    def _open_workbook(self, content: Content, format: Format) -> Workbook:
        if self._workbook is None or self._workbook[0] is not content:
            self._workbook = None
            self._workbook_stack.close()
            workbook = self._workbook_stack.enter_context(format.read(content, self._settings))
            assert isinstance(workbook, Workbook)
            self._workbook = content, workbook
        return self._workbook[1]


@contextmanager
def open_container(
    path: Path, name: str, settings: ReadingSettings | None = None
) -> Iterator[Container]:
    with ExitStack() as opened:
        content = Content(name, lambda: path.open("rb"))
        yield Container(content, settings or ReadingSettings(), opened)


@contextmanager
def bundle_writer(out: IO[bytes], manifest: Manifest) -> Iterator[zipfile.ZipFile]:
    """Its entries carry no date, so the same parts give the same bytes."""
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(BUNDLE_MANIFEST, "w") as stream:
            stream.write(manifest.model_dump_json().encode())
        yield archive


def _format_of(content: Content) -> Format:
    if not content.head:
        raise FileError("The file is empty. Export it again and upload that.", code="empty_file")
    return _COPY if erased_copy.matches(content) else format_of(content)


def _in_natural_order(name: str) -> list[str]:
    """`part2` comes before `part10`, in whichever order they were packed."""
    pieces = re.split("([0-9]+)", name.casefold())
    return [piece.zfill(30) if at % 2 else piece for at, piece in enumerate(pieces)]


def _storable(name: str) -> str:
    return re.sub("[\0-\x1f\ud800-\udfff]", "\ufffd", name)[-_LONGEST_NAME:]
