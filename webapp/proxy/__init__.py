"""Trino's client protocol at /v1."""

from flask import Flask

from webapp.proxy.statements import blueprint


def init_app(app: Flask) -> None:
    app.register_blueprint(blueprint)
