"""What pages are written with."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Select
from sqlalchemy.orm import Session

from lakedock.access import Action, folder_for
from lakedock.errors import LakedockError
from lakedock.names import FolderPath
from lakedock.registry.db import transaction
from registry_schema import Folder
from webapp import paging
from webapp.auth import actor
from webapp.errors import status_of
from webapp.site.forms import Form

Answer = ResponseReturnValue
Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

FOLDER = "/folders/<vendor>/<project>/<folder>"
FORM = ("GET", "POST")
PAGE_SIZE = 50


def in_transaction(
    view: Callable[Concatenate[Session, Arguments], Answer],
) -> Callable[Arguments, Answer]:
    """Hand the view a session that lasts while its template renders."""

    @wraps(view)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        with transaction() as session:
            return view(session, *args, **kwargs)

    return run


def open_folder(session: Session, action: Action, codes: dict[str, str]) -> Folder:
    return folder_for(session, actor(), action, FolderPath(**codes))


def folder_url(endpoint: str, folder: Folder, /, **query: Any) -> str:
    vendor, project, code = folder.codes
    return url_for(endpoint, vendor=vendor, project=project, folder=code, **query)


def search() -> str:
    return request.args.get("q", "").strip()


def page_of(
    session: Session, rows: Select[Row], *keys: paging.Key, descending: bool = False
) -> paging.Page[Row]:
    cursor = request.args.get("cursor")
    return paging.page_of(
        session, rows, *keys, cursor=cursor, limit=PAGE_SIZE, descending=descending
    )


def show(template: str, *, problem: LakedockError | None = None, **context: Any) -> Answer:
    """Render a page. `problem`, and the faults of any form, go into the summary at its top."""
    forms = [value for value in context.values() if isinstance(value, Form)]
    faults = [fault for form in forms for fault in form.faults()]
    status = max((form.status for form in forms if form.errors), default=200)
    if problem is not None:
        faults, status = [(None, problem.message)], status_of(problem)
    return render_template(template, faults=faults, **context), status


def done(message: str, url: str) -> Answer:
    flash(message)
    return redirect(url, 303)


def local_url(sent: str | None, otherwise: str) -> str:
    """`sent` if it can only lead to this site."""
    if sent and sent[0] == "/" and sent[1:2] != "/" and "\\" not in sent and sent.isprintable():
        return sent
    return otherwise
