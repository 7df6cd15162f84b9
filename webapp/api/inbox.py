"""A project's inbox: its routes, what was delivered to it, and the parts that wait there."""

from flask import Response
from pydantic import Field

from lakedock.access import Action, project_for
from lakedock.inbox.routes import RouteRule, routes_of, set_routes
from lakedock.registry.db import transaction
from webapp.api.base import JsonBody, blueprint, respond
from webapp.api.hierarchy import ByProject
from webapp.auth import actor

api = blueprint("inbox")

PROJECT = "/projects/<vendor>/<project>"


class RouteBody(JsonBody):
    file: str | None = Field(None, description="A pattern for the upload's name, such as *.zip.")
    member: str | None = Field(None, description="A pattern for the name of a file in a zip.")
    sheet: str | None = Field(None, description="A pattern for a sheet's name.")
    folder: str | None = Field(description="A folder's code, or null if the parts are not wanted.")


class Routes(JsonBody):
    routes: list[RouteBody] = Field(description="The first that matches a part decides.")


@api.get(f"{PROJECT}/routes", responses={200: Routes})
def get_routes(path: ByProject) -> Response:
    """Read the routes that send each part of an upload to its folder."""
    with transaction() as session:
        project = project_for(session, actor(), Action.UPLOAD, path.vendor, path.project)
        routes = [RouteBody(**rule._asdict()) for rule in routes_of(session, project)]
        return respond(Routes(routes=routes))


@api.put(f"{PROJECT}/routes", responses={200: Routes})
def put_routes(path: ByProject, body: Routes) -> Response:
    """Replace the routes. Parts that wait are sent on if a route now takes them."""
    rules = [RouteRule(each.file, each.member, each.sheet, each.folder) for each in body.routes]
    with transaction() as session:
        project = project_for(session, actor(), Action.EDIT_FOLDER, path.vendor, path.project)
        set_routes(session, project, rules, actor=actor().email)
    return get_routes(path)
