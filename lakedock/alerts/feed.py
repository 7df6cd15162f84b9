"""Who may see an event, and the form in which programs get it."""

import uuid
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement

from lakedock.access import Actor
from lakedock.access.policy import visible_folders, visible_projects
from lakedock.access.views import visible_views
from lakedock.alerts.wording import describe, link_to, path_of
from lakedock.registry.jobs import SYSTEM
from registry_schema import Folder, Project, Role, View
from registry_schema.events import Event, EventType

# A webhook gets what an admin sees.
ANY_ADMIN = Actor(uuid.UUID(int=0), SYSTEM, Role.ADMIN)


def is_visible_to(actor: Actor) -> ColumnElement[bool]:
    """The condition for the published events that `actor` may see now."""
    folders = visible_folders(actor).with_only_columns(Folder.id)
    views = visible_views(actor).with_only_columns(View.id)
    projects = visible_projects(actor).with_only_columns(Project.id)
    seen = Event.folder_id.in_(folders) | Event.view_id.in_(views)
    if actor.is_admin:
        return Event.published & (seen | Event.folder_id.is_(None) & Event.project_id.in_(projects))
    return Event.published & seen & (Event.type != EventType.SOURCE_FAILED)


def is_repeat(event: Event) -> bool:
    """Whether it only confirms the last outcome, as when a file is processed again."""
    return bool(event.data.get("repeat"))


def body_of(event: Event) -> dict[str, Any]:
    about: dict[str, object] = {}
    if project := event.project:
        about |= {"vendor": project.vendor.code, "project": project.code}
    if folder := event.folder:
        about |= {"folder": folder.path, "table": folder.table}
    if file := event.file:
        about |= {"file": str(file.id), "name": file.name}
    if view := event.view:
        about |= {"view": view.name, "table": view.table}
    return {
        "id": str(event.id),
        "seq": event.seq,
        "type": event.type.value,
        "timestamp": to_jsonable_python(event.at),
        "message": describe(event),
        "url": link_to(path_of(event)),
        "data": event.data | about,
    }
