"""The code page that a file was read in, a few of its words, and the other code pages to choose."""

from collections.abc import Mapping
from functools import partial
from itertools import islice
from typing import Any

from wtforms import BooleanField, RadioField
from wtforms.validators import InputRequired

from lakedock.access import Action, audit, may
from lakedock.contracts.protection import protection_of
from lakedock.errors import LakedockError
from lakedock.notices import Notices
from lakedock.readers.compression import unpack
from lakedock.readers.content import Content
from lakedock.readers.text.encodings import CODE_PAGES, specimens
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import File, Status
from webapp.auth import actor
from webapp.site.advice import FileAdvice
from webapp.site.forms import Form
from webapp.site.wording import settings_named

_MOST_CHUNKS = 32  # A page does not wait for the whole of a large file.


class CodePageForm(Form):
    code_page = RadioField(
        "Which of these is spelt right?",
        [InputRequired("Choose how the letters should look.")],
        choices=CODE_PAGES,
    )
    for_new_files = BooleanField(
        "Do the same for files to come", default=True, id="code_page_for_new_files"
    )

    taken: str | None = None  # None if the file could not be read.
    # By code page. These are cells, so they are read for each page and never stored.
    words: Mapping[str, list[str]] = {}

    @property
    def taken_label(self) -> str:
        return CODE_PAGES.get(self.taken or "", "")

    def changes(self, own: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
        return {"encoding": self.code_page.data}, self.for_new_files.data


def code_page_for(advice: FileAdvice) -> CodePageForm | None:
    """Call this outside a transaction, since it reads from the store."""
    file = advice.file
    guesses = [each.text for each in advice.notices if "encoding" in settings_named(each.text)]
    has_failed = file.status is Status.FAILED and file.error_code == "encoding"
    if not (guesses or has_failed):
        return None
    # The notices of earlier releases give only the part of the label that is in brackets.
    named = (name for name, label in CODE_PAGES.items() if label.split("(")[1][:-1] in guesses[0])
    taken = None if has_failed else next(named, None)
    if not (taken or has_failed):
        return None  # The folder names an encoding that is none of these.
    form = CodePageForm(code_page=taken)
    form.taken, form.words = taken, _words(file)
    if form.words:
        form.code_page.choices = {name: CODE_PAGES[name] for name in form.words}
    return form


def _words(file: File) -> dict[str, list[str]]:
    if not may(actor(), Action.READ_ORIGINAL) or file.folder.frozen_at:
        return {}
    # A store's stream cannot seek, any more than a packed file's can.
    original = Content(file.name, partial(raw_store().open, file.key), packed=True)
    try:
        content = unpack(original, Notices())
        if b"\0" in content.head:  # The words of a workbook cannot be found in its bytes.
            return {}
        found = specimens(islice(content.chunks(), _MOST_CHUNKS))
    except LakedockError:
        return {}
    if not any(found.values()):
        return {}
    with transaction() as session:
        is_personal = protection_of(folders.contract_of(session, file.folder))
        action = "download:original" if is_personal else "file:view"
        detail = {"file": file.id, "folder": file.folder.path, "part": "a few words"}
        audit.record(session, actor().email, action, audit.OK, **detail)
    return found
