"""Helpers that the pages' view functions share."""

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

Reply = ResponseReturnValue
Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

FOLDER = "/folders/<vendor>/<project>/<folder>"
GET_POST = ("GET", "POST")
PAGE_SIZE = 50


def in_transaction(
    view: Callable[Concatenate[Session, Arguments], Reply],
) -> Callable[Arguments, Reply]:
    """Hand the view a session that lasts while its template renders."""

    @wraps(view)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Reply:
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
) -> paging.KeysetPage[Row]:
    cursor = request.args.get("cursor")
    return paging.page_of(
        session, rows, *keys, cursor=cursor, limit=PAGE_SIZE, descending=descending
    )


def render(template: str, *, problem: LakedockError | None = None, **context: Any) -> Reply:
    """Render a page, with `problem` or the errors of its forms in the summary at its top."""
    forms = [value for value in context.values() if isinstance(value, Form)]
    error_summary = [error for form in forms for error in form.error_summary()]
    status = max((form.status for form in forms if form.errors), default=200)
    if problem is not None:
        error_summary, status = [(None, problem.message)], status_of(problem)
    return render_template(template, error_summary=error_summary, **context), status


def success(message: str, url: str) -> Reply:
    """Redirect to `url`, whose page shows `message` as a confirmation."""
    flash(message)
    return redirect(url, 303)


def local_url(sent: str | None, default: str) -> str:
    """Return `sent` if it is a path on this site, and `default` otherwise."""
    if sent and sent[0] == "/" and sent[1:2] != "/" and "\\" not in sent and sent.isprintable():
        return sent
    return default
