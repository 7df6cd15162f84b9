"""The base models and helpers with which API routes are declared.

flask-openapi validates the parameters named `path`, `query` and `body` against their models, and
describes them, the docstring and `responses` in /api/openapi.json:

    api = blueprint("vendors")

    @api.post("/vendors", responses={201: VendorOut})
    @requires(Action.MANAGE_HIERARCHY)
    def create_vendor(body: Named) -> Response:
        ...
        return respond(VendorOut.of(vendor), 201)
"""

import uuid
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Generic, TypeVar

from flask import Response
from flask_openapi import APIBlueprint, validate_request
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from lakedock.access import Action
from lakedock.access.policy import require_role
from lakedock.errors import InvalidError
from lakedock.names import FolderPath
from webapp.auth import actor

Item = TypeVar("Item")

FOLDER = "/folders/<vendor>/<project>/<folder>"
FILE = "/files/<uuid:id>"
UNCHANGED = "May be sent only as it is."


class Model(BaseModel):
    """Snake case in Python, camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


class JsonBody(Model):
    """A request body. Unknown keys are refused, so that a misspelt one is not silently ignored."""

    model_config = ConfigDict(extra="forbid")

    def check_unchanged(self, **present: object) -> None:
        """Refuse a new value for a read-only field. Sending its present value is allowed."""
        for key, value in present.items():
            if getattr(self, key) not in (None, value):
                raise InvalidError(f"`{key}` cannot be changed. Send it as it is, or leave it out.")


class DryRunParam(Model):
    # A misspelt `dryRun` must not be taken for a real run.
    model_config = ConfigDict(extra="forbid")

    dry_run: bool = Field(False, description="Report what would change, and change nothing.")


class ById(Model):
    id: uuid.UUID


class ByFolder(Model):
    vendor: str
    project: str
    folder: str

    @property
    def codes(self) -> FolderPath:
        return FolderPath(self.vendor, self.project, self.folder)


class Paging(Model):
    cursor: str | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=1000)


class SearchParams(Paging):
    q: str | None = Field(None, description="Words that must all be found.")


class Listing(Model, Generic[Item]):
    items: list[Item]
    next: str | None


class ProblemOut(Model):
    line: int | None
    message: str


class Fault(Model):
    code: str
    message: str
    problems: list[ProblemOut] = Field([], description="Each fault of a contract.")


class Error(Model):
    error: Fault


def blueprint(name: str) -> APIBlueprint:
    """Make a blueprint for routes under /api. List it in `webapp.api.BLUEPRINTS`."""
    return APIBlueprint(
        f"api_{name}",
        __name__,
        url_prefix="/api",
        abp_tags=[{"name": name}],
        abp_security=[{"token": []}],
        abp_responses=dict.fromkeys((401, 403, 404, 409, 413, 422, 429, 503), Error),
        operation_id_callback=lambda *, name, path, method: to_camel(name),
    )


def requires(action: Action) -> Callable[[Callable[..., Response]], Callable[..., Response]]:
    """Refuse roles that may not do `action`, before the request is validated.

    Use it on routes that name no resource.
    """

    def decorate(view: Callable[..., Response]) -> Callable[..., Response]:
        validated: Callable[..., Response] = validate_request()(view)  # type: ignore[no-untyped-call]

        @wraps(validated)
        def checked(**arguments: object) -> Response:
            require_role(actor(), action)
            return validated(**arguments)

        return checked

    return decorate


def respond(model: BaseModel, status: int = 200) -> Response:
    return Response(model.model_dump_json(), status, mimetype="application/json")


def listing(items: Iterable[BaseModel], next_cursor: str | None) -> Response:
    return respond(Listing[Any](items=list(items), next=next_cursor))


def content(*media_types: str) -> dict[str, Any]:
    """Describe a body that is not JSON."""
    return {"content": {media: {"schema": {"type": "string"}} for media in media_types}}
