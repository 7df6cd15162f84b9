"""Finds the parts of an xlsx or xlsb workbook, which may have any name in its zip."""

import posixpath
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote

from lakedock.readers.compression import open_zip, zip_names
from lakedock.readers.content import Content
from lakedock.readers.sheets.xml_parts import as_workbook_error, elements

_USUAL_WORKBOOK = "xl/workbook.xml"


class Package:
    """The names of the zip's members that hold the workbook, its text, styles and sheets."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {_plain_path(name): name for name in archive.namelist()}
        paths = {kind: path for kind, _, path in self._related("") if path in self._members}
        main = paths.get("officeDocument", _USUAL_WORKBOOK)
        folder, extension = posixpath.dirname(main), posixpath.splitext(main)[1]
        related = list(self._related(main))
        paths = {kind: path for kind, _, path in related}

        def member(kind: str) -> str | None:
            usual = _plain_path(f"{folder}/{kind}{extension}")
            return self._members.get(paths.get(kind, usual))

        # A Word document has a main part too, but no sheet is related to it.
        is_workbook = main == _USUAL_WORKBOOK or "worksheet" in paths
        self.workbook = self._members.get(main, "") if is_workbook else ""
        self.strings, self.styles = member("sharedStrings"), member("styles")
        self._sheets = {id: path for kind, id, path in related if kind == "worksheet"}

    def sheet(self, id: str) -> str | None:
        """Return None for a sheet that is a chart."""
        return self._members[self._sheets[id]] if id in self._sheets else None

    def _related(self, source: str) -> Iterator[tuple[str, str, str]]:
        """Yield the kind, id and path of each part that the part at `source` refers to."""
        folder, name = posixpath.split(source)
        if member := self._members.get(_plain_path(f"{folder}/_rels/{name}.rels")):
            for tag, values in elements(self._archive, member):
                if tag == "Relationship":
                    path = _plain_path(posixpath.join(folder, values["Target"]))
                    yield values["Type"].rpartition("/")[2], values.get("Id", ""), path


def workbook_part(content: Content) -> str:
    """Return the name of the workbook's main part, or "" if the content is no such workbook."""
    if zip_names(content) is None:
        return ""
    with open_zip(content) as archive, as_workbook_error():
        return Package(archive).workbook


def _plain_path(name: str) -> str:
    return posixpath.normpath(unquote(name).replace("\\", "/")).lstrip("/").lower()
