"""The JSON API, and the OpenAPI document that describes it."""

from importlib.metadata import version
from typing import Any

from flask import Response, jsonify
from flask_openapi import OpenAPI

from webapp.api import (
    audit,
    changes,
    config,
    contracts,
    erasures,
    events,
    expectations,
    exports,
    files,
    folders,
    grants,
    health,
    hierarchy,
    inbox,
    jobs,
    manifests,
    pgp,
    query,
    removals,
    rows,
    scorecards,
    sources,
    ssh_keys,
    usage,
    users,
    views,
    webhooks,
)
from webapp.auth import public
from webapp.errors import raise_invalid

BLUEPRINTS = [
    hierarchy.api,
    folders.api,
    files.api,
    inbox.api,
    pgp.api,
    changes.api,
    contracts.api,
    config.api,
    expectations.api,
    scorecards.api,
    jobs.api,
    erasures.api,
    removals.api,
    sources.api,
    ssh_keys.api,
    users.api,
    grants.api,
    audit.api,
    usage.api,
    events.api,
    webhooks.api,
    query.api,
    rows.api,
    views.api,
    manifests.api,
    exports.api,
    health.api,
]

DOCUMENT: dict[str, Any] = {
    "info": {"title": "Lakedock", "version": version("lakedock")},
    "security_schemes": {"token": {"type": "http", "scheme": "bearer"}},
    "validation_error_callback": raise_invalid,
    "doc_ui": False,
}


def init_app(app: OpenAPI) -> None:
    app.openapi_version = "3.1.0"  # Few client generators read the library's default, 3.2.
    for blueprint in BLUEPRINTS:
        app.register_api(blueprint)

    @public
    def openapi() -> Response:
        return jsonify(app.api_doc)

    app.add_url_rule("/api/openapi.json", view_func=openapi)
