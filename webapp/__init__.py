"""Everything that speaks HTTP: the pages, the API and the Trino proxy."""

from webapp.app import create_app
