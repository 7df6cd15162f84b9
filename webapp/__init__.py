"""Everything that speaks HTTP: the pages, the API and the Trino proxy."""

from webapp.app import create_app

__all__ = ["create_app"]
