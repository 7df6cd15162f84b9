"""The pages. They are rendered here; scripts add only progress, live status and the SQL editor."""

from flask import Flask, request
from flask_bootstrap import Bootstrap5

from webapp.auth import SAFE_METHODS, check_csrf, public
from webapp.errors import is_api_request
from webapp.incoming import check_storable
from webapp.site import (
    account,
    activity,
    alerts,
    attention,
    cancelling,
    contracts,
    datasets,
    erasures,
    expectations,
    files,
    formatting,
    hierarchy,
    holds,
    inbox,
    notifications,
    parts,
    people,
    pgp,
    removals,
    routes,
    rows,
    scorecards,
    settings,
    sources,
    sql,
    ssh_keys,
    sso,
    uploads,
    usage,
    views,
)

BLUEPRINTS = [
    account.pages,
    sso.pages,
    datasets.pages,
    uploads.pages,
    files.pages,
    parts.pages,
    inbox.pages,
    routes.pages,
    pgp.pages,
    holds.pages,
    cancelling.pages,
    rows.pages,
    sql.pages,
    views.pages,
    settings.pages,
    contracts.pages,
    expectations.pages,
    scorecards.pages,
    attention.pages,
    activity.pages,
    usage.pages,
    hierarchy.pages,
    people.pages,
    erasures.pages,
    removals.pages,
    sources.pages,
    ssh_keys.pages,
    notifications.pages,
    alerts.pages,
]


def init_app(app: Flask) -> None:
    Bootstrap5(app)
    for assets in ("static", "bootstrap.static"):
        public(app.view_functions[assets])
    formatting.init_app(app)
    app.before_request(_check_form)
    for blueprint in BLUEPRINTS:
        app.register_blueprint(blueprint)


def _check_form() -> None:
    if request.method in SAFE_METHODS or is_api_request() or request.endpoint is None:
        return
    if request.endpoint not in ("uploads.upload", "inbox.upload"):  # They stream, and check it.
        check_csrf(request.form.get("csrf_token"))
        check_storable(request.form.to_dict(flat=False))
