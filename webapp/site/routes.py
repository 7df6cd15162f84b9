"""The page on which a project's routes are edited."""

from flask import Blueprint
from wtforms import FieldList, FormField, SelectField, StringField
from wtforms import Form as Row

from lakedock.access import Action, project_for
from lakedock.inbox import waiting
from lakedock.inbox.routes import MOST_ROUTES, RouteRule, folders_of, routes_of, set_routes
from lakedock.registry.db import transaction
from webapp.auth import actor
from webapp.site.base import GET_POST, Reply, render, success
from webapp.site.forms import EditForm, trimmed
from webapp.site.inbox import PROJECT, project_url

pages = Blueprint("routes", __name__)

_BLANK_ROWS = 3
_NOT_WANTED = "-"  # No folder can have this code.


class RouteRow(Row):  # type: ignore[misc]
    file = StringField("File", filters=[trimmed])
    member = StringField("Member of a zip", filters=[trimmed])
    sheet = StringField("Sheet", filters=[trimmed])
    folder = SelectField("Goes to", default="", validate_choice=False)


class RoutesForm(EditForm):
    rows = FieldList(FormField(RouteRow), max_entries=MOST_ROUTES + _BLANK_ROWS)

    def rules(self) -> list[RouteRule]:
        """A row with no pattern is no route."""
        return [
            RouteRule(
                row["file"],
                row["member"],
                row["sheet"],
                None if row["folder"] == _NOT_WANTED else row["folder"] or "",
            )
            for row in self.rows.data
            if row["file"] or row["member"] or row["sheet"]
        ]


@pages.route(f"{PROJECT}/routes", methods=GET_POST)
def routes(vendor: str, project: str) -> Reply:
    with transaction() as session:
        found = project_for(session, actor(), Action.EDIT_FOLDER, vendor, project)
        rules, folders = routes_of(session, found), folders_of(session, found)
    rows = [rule._asdict() | {"folder": rule.folder or _NOT_WANTED} for rule in rules]
    form = RoutesForm(rows=[*rows, *[{}] * _BLANK_ROWS])
    if form.is_valid():
        with form.catch_errors():
            with transaction() as session:
                set_routes(session, found, form.rules(), actor=actor().email)
            waiting.apply_routes(found, actor=actor().email)
            return success("The routes are saved.", project_url(".routes", found))
    names = {code: f"{folder.name} ({code})" for code, folder in folders.items()}
    for row in form.rows:
        row.folder.choices = {"": "Choose a folder", **names, _NOT_WANTED: "Nowhere: not wanted"}
    return render("inbox/routes.html", project=found, form=form)
