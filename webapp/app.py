"""Putting the application together."""

import logging

from flask import Flask
from flask_openapi import OpenAPI
from werkzeug.middleware.proxy_fix import ProxyFix

from lakedock.errors import InvalidError
from lakedock.settings import get_settings
from webapp import api, auth, errors, headers, incoming, proxy, rates, site, transfers


def create_app() -> Flask:
    settings = get_settings()
    if not settings.secret_key.get_secret_value():
        raise InvalidError("Set LAKEDOCK_SECRET_KEY to a long random text. It signs cookies.")

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
    logging.getLogger("lakedock.intake").setLevel(logging.INFO)

    app = OpenAPI("webapp", **api.DOCUMENT)
    app.secret_key = settings.secret_key.get_secret_value()
    if hops := settings.trusted_proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=hops, x_proto=hops, x_host=hops)  # type: ignore[method-assign]

    for part in (errors, headers, transfers, auth, rates, incoming, api, proxy, site):
        part.init_app(app)
    return app
