"""A folder's files page: uploading, the list of files, and a blank CSV template."""

import hashlib
import uuid
from datetime import UTC, datetime, timedelta

from flask import Blueprint, request, url_for
from sqlalchemy import select
from sqlalchemy.orm import Session, defer
from wtforms import FileField, RadioField, StringField

from lakedock import intake
from lakedock.access import Action, file_for
from lakedock.errors import NotFoundError
from lakedock.readers import ReadingSettings
from lakedock.readers.columns import snake_case
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.schema.ordering import business_date
from lakedock.sql.safe_csv import safe_cell
from registry_schema import File, Folder, Status
from webapp.auth import actor, check_csrf
from webapp.corrections import parse_business_date, parse_replaces
from webapp.downloads import attachment
from webapp.incoming import check_storable, least_upload_size
from webapp.paging import matching
from webapp.site.base import (
    FOLDER,
    Reply,
    in_transaction,
    open_folder,
    page_of,
    render,
    search,
    success,
)
from webapp.site.cancelling import count_waiting
from webapp.site.forms import Form
from webapp.uploads import UploadStream

pages = Blueprint("uploads", __name__)


_CHUNK_BYTES = 256 * 1024


class UploadForm(Form):
    replaces = RadioField("Which do you mean?")
    as_of = StringField("Date of the data (optional)")
    file = FileField("Choose files")

    def was_sent(self) -> bool:
        return False  # Reading `request.form` would spool the file.

    def ask_about(self, namesake: File) -> None:
        self.replaces.choices = [
            (str(namesake.id), "Replace the earlier file"),
            ("none", "Keep both"),
        ]
        self.add_error(
            f"A file named {namesake.name} is already here, so this one was not stored. Say "
            "whether it replaces that one, and choose it again.",
            "replaces",
        )
        self.status = 409


@pages.get(f"{FOLDER}/files")
@in_transaction
def files(session: Session, /, **codes: str) -> Reply:
    return _render_page(session, open_folder(session, Action.READ, codes), UploadForm())


@pages.post(f"{FOLDER}/files")
def upload(**codes: str) -> Reply:
    """Take an upload from a browser without JavaScript. With it, the page uses the API."""
    with transaction() as session:
        folder = open_folder(session, Action.UPLOAD, codes)
    form = UploadForm()
    with form.catch_errors(fallback="file", invalid_date="as_of"):
        stream = UploadStream()
        check_csrf(stream.fields.get("csrf_token"))
        if file := _receive(folder, stream, form):
            return success("The file is uploaded.", url_for("files.file", id=file.id))
    with transaction() as session:
        return _render_page(session, folder, form)


def _receive(folder: Folder, stream: UploadStream, form: UploadForm) -> File | None:
    """Return None if the form must first ask about an earlier file of the same name."""
    form.as_of.data = stream.fields.get("as_of", "").strip()
    as_of = parse_business_date(form.as_of.data) if form.as_of.data else None
    answer = request.args.get("replaces") or stream.fields.get("replaces")
    check_storable(stream.name)
    with transaction() as session:
        namesake = None if answer else intake.namesake_of(session, folder, stream.name)
    if namesake is None:
        replaces = parse_replaces(answer) if answer else None
        return intake.receive(
            folder,
            stream.name,
            stream,
            actor=actor().email,
            least_size=least_upload_size(),
            as_of=as_of,
            replaces=replaces,
        )
    # A browser shows no answer until it has sent everything.
    digest = hashlib.sha256()
    while chunk := stream.read(_CHUNK_BYTES):
        digest.update(chunk)
    is_fresh = datetime.now(UTC) - namesake.uploaded_at < timedelta(minutes=1)
    if is_fresh and digest.hexdigest() == namesake.sha256 and as_of in (None, namesake.as_of):
        return namesake  # It is the same upload again, as after a double click.
    form.ask_about(namesake)
    return None


@pages.get(f"{FOLDER}/template.csv")
@in_transaction
def template(session: Session, /, **codes: str) -> Reply:
    folder = open_folder(session, Action.READ, codes)
    if not (headers := _expected_headers(session, folder)):
        raise NotFoundError("This folder has no template yet. Its first file sets the columns.")
    line = _header_line([str(safe_cell(each)) for each in headers], folders.reading_of(folder))
    # Without a byte order mark, Excel takes UTF-8 for the local code page.
    body = line.encode("utf-8-sig")
    return attachment([body], f"{folder.code}_template.csv", "text/csv")


def _header_line(headers: list[str], reading: ReadingSettings) -> str:
    if reading.widths:
        return "".join(map(str.ljust, headers, reading.widths)) + "\r\n"
    delimiter = reading.delimiter or ","
    # `csv` takes only one character as its delimiter.
    cells = (
        '"{}"'.format(each.replace('"', '""'))
        if any(mark in each for mark in (delimiter, '"', "\r", "\n"))
        else each
        for each in headers
    )
    return delimiter.join(cells) + "\r\n"


def _expected_headers(session: Session, folder: Folder) -> list[str]:
    contract, schema = folders.contract_of(session, folder), folders.schema_of(folder)
    fields = contract.fields if contract else ()
    if schema is None or not schema.columns:
        return [field.name for field in fields if not field.generated]
    generated = {field.name for field in fields if field.generated}
    return [
        column.header if snake_case(column.header) == column.name else column.name
        for column in schema.silver_columns
        if column.name not in generated
    ]


def _render_page(session: Session, folder: Folder, form: UploadForm) -> Reply:
    if id := request.args.get("replaces", type=uuid.UUID):
        return _render_correction(file_for(session, actor(), Action.UPLOAD, id), folder, form)
    # Check this before listing the files, so that an idle page never lists their old statuses.
    busy = folders.is_busy(session, folder)
    rows = select(File).where(File.folder_id == folder.id, matching(search(), File.name))
    if request.args.get("status") in list(Status):
        rows = rows.where(File.status == Status(request.args["status"]))
    reading = folders.reading_of(folder)
    return render(
        "folders/files.html",
        folder=folder,
        form=form,
        busy=busy,
        page=page_of(session, rows.options(defer(File.profile)), File.seq, descending=True),
        statuses=list(Status),
        has_template=bool(_expected_headers(session, folder)),
        waiting=count_waiting(session, folder),
        date_of=lambda file: business_date(file.as_of, file.name, reading),
    )


def _render_correction(corrected: File, folder: Folder, form: UploadForm) -> Reply:
    if corrected.folder_id != folder.id:
        raise NotFoundError("This folder has no such file to replace.")
    folders.check_not_frozen(folder)
    form.file.label.text = "Choose the corrected file"
    form.as_of.description = "Leave it blank to keep the earlier file's."
    return render("files/correct.html", folder=folder, form=form, corrected=corrected)
