"""A file's members and sheets: loading one or leaving it out, and giving one a folder."""

import re
import uuid
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from flask import Blueprint, url_for
from sqlalchemy.orm import Session
from wtforms import BooleanField, IntegerField, SelectField, StringField
from wtforms.validators import Optional

from lakedock.access import Action, file_for, hierarchy, require
from lakedock.errors import InvalidError
from lakedock.inbox.other_parts import check_can_give, find_other_part, give_folder
from lakedock.inbox.routes import folders_of
from lakedock.readers.columns import snake_case
from lakedock.registry.db import transaction
from lakedock.types.parts import LeftOut, Part, locate
from registry_schema import Folder, Project
from webapp.auth import actor
from webapp.deliveries import folder_in
from webapp.site.base import GET_POST, Reply, render, success
from webapp.site.forms import Form, code_field, trimmed

pages = Blueprint("parts", __name__)

# The next upload will not repeat a date.
DATE_IN_NAME = re.compile(r"[0-9]{4,}([-_.][0-9]+)*")
_LONGEST_CODE = 30


class PartsForm(Form):
    """Each field is a button, whose value is a part's number."""

    load = IntegerField(validators=[Optional()])
    leave_out = IntegerField(validators=[Optional()])

    def __init__(self, parts: Sequence[Part]) -> None:
        super().__init__()
        self.parts = parts
        self.loaded = [part for part in parts if not part.left_out]

    def locate(self, row_id: int) -> tuple[Part | None, int]:
        return locate(row_id, self.loaded)

    def changes(self, own: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
        number = self.load.data or self.leave_out.data
        if number not in (part.number for part in self.parts):
            raise InvalidError("Choose one of the file's parts.")
        into, out_of = (
            ("keep_parts", "skip_parts") if self.load.data else ("skip_parts", "keep_parts")
        )
        # With a part gone, a summary or a copy of it would no longer be known for one.
        overlap = [p.number for p in self.parts if p.left_out in (LeftOut.SUMMARY, LeftOut.COPY)]
        numbers = [number] if self.load.data else [number, *overlap]
        return {
            into: list(dict.fromkeys([*own.get(into, ()), *numbers])),
            out_of: [each for each in own.get(out_of, ()) if each != number] or None,
        }, False


class DestinationForm(Form):
    folder = SelectField("Folder", default="")
    name = StringField("Name of the new folder", filters=[trimmed])
    code = StringField(
        "Its code", **code_field("folder").kwargs
    )  # It is checked only if it is used.
    always = BooleanField("Send parts of this name there from now on", default=True)

    @classmethod
    def of(
        cls,
        session: Session,
        project: Project,
        member: str,
        sheet: str | None,
        besides: Folder | None = None,
    ) -> "DestinationForm":
        name = (sheet or PurePosixPath(member).name.partition(".")[0]).strip()
        name = DATE_IN_NAME.sub("", name).strip(" _-") or name
        code = snake_case(name).encode("ascii", "ignore").decode()[:_LONGEST_CODE].strip("_")
        known = {
            c: f
            for c, f in folders_of(session, project).items()
            if f is not besides and not f.frozen_at
        }
        form = cls(name=name, code=code, folder=code if code in known else "")
        form.folder.choices = {"": "A new folder"} | {
            c: f"{f.name} ({c})" for c, f in known.items()
        }
        return form

    def chosen(self, project: Project) -> Folder:
        with transaction() as session:
            project = session.get_one(Project, project.id)
            if self.folder.data:
                return folder_in(session, project, self.folder.data)
            require(session, actor(), Action.CREATE_FOLDER, project)
            return hierarchy.create_folder(
                session, project, self.code.data, self.name.data, by=actor().email
            )


FIELD_OF_ERROR = {"invalid_name": "name", "invalid_code": "code", "code_taken": "code"}


@pages.route("/files/<uuid:id>/parts/<int:number>", methods=GET_POST)
def give(id: uuid.UUID, number: int) -> Reply:
    with transaction() as session:
        file = file_for(session, actor(), Action.CHANGE_FILE, id)
        part, project = find_other_part(file, number), file.folder.project
        form = DestinationForm.of(session, project, part.member or "", part.sheet, file.folder)
    if form.is_valid():
        with form.catch_errors(**FIELD_OF_ERROR):
            with transaction() as session:  # So that a refusal leaves no new folder behind.
                check_can_give(session, file)
            new = give_folder(file, number, form.chosen(project), actor=actor().email)
            return success(
                "The part is now a file of this folder.", url_for("files.file", id=new.id)
            )
    return render("files/give_part.html", file=file, folder=file.folder, part=part, form=form)
