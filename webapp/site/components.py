"""Serves the SQL page's editor and chart from the WebJars that the installer has checked."""

import logging
import os
from functools import cache
from zipfile import ZipFile, is_zipfile

from flask import Blueprint, Response, abort, request

from webapp.auth import public

log = logging.getLogger(__name__)
pages = Blueprint("components", __name__)

# Only these are served. The packages also hold demonstrations, which must not run as this site.
_FILES = {
    "ace.js": "src-min-noconflict/ace.js",
    "ace-sql.js": "src-min-noconflict/mode-sql.js",
    "ace-completion.js": "src-min-noconflict/ext-language_tools.js",
    "ace.css": "css/ace.css",
    "ace-licence.txt": "LICENSE",
    "chart.js": "dist/chart.umd.min.js",
    "chart-licence.txt": "LICENSE.md",
}
_MEDIA_TYPES = {"js": "text/javascript", "css": "text/css", "txt": "text/plain"}


@pages.get("/components/<filename>")
@public
def component(filename: str) -> Response:
    content = _contents().get(filename) or abort(404)
    response = Response(content, mimetype=_MEDIA_TYPES[filename.rpartition(".")[2]])
    response.cache_control.no_cache = True
    response.add_etag()
    response.make_conditional(request)
    return response


@cache
def _contents() -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for path in filter(None, os.environ.get("LAKEDOCK_WEB_JARS", "").split(os.pathsep)):
        if not is_zipfile(path):
            log.error("LAKEDOCK_WEB_JARS names %s, which is no jar.", path)
            continue
        with ZipFile(path) as jar:
            # A WebJar has its files below META-INF/resources/webjars/NAME/VERSION.
            inside = {name.split("/", 5)[-1]: name for name in jar.namelist()}
            found |= {name: jar.read(inside[at]) for name, at in _FILES.items() if at in inside}
    return found
