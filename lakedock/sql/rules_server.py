"""Serves Trino its access rules: `python -m lakedock.sql.rules_server`.

It is a process of its own because the site's workers wait on Trino, so Trino must never wait
on them. While it is down, Trino refuses every query.
"""

import hmac
import logging
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import SplitResult, urlsplit

import orjson
from sqlalchemy.exc import SQLAlchemyError

from lakedock.registry.db import transaction
from lakedock.settings import get_settings
from lakedock.sql.trino_rules import generate

log = logging.getLogger(__name__)


def _address() -> SplitResult:
    return urlsplit(get_settings().trino_rules_url.get_secret_value())


class RulesHandler(BaseHTTPRequestHandler):
    timeout = 10

    def do_GET(self) -> None:
        is_trino = hmac.compare_digest(self.path.encode(), _address().path.encode())
        if not is_trino and self.path != "/healthz":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        try:
            with transaction() as session:
                rules = generate(session)
        except SQLAlchemyError as error:
            log.warning("The registry did not answer: %s", type(error).__name__)
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
            return
        body = orjson.dumps(rules if is_trino else {"healthy": True})
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Log no requests: their path is the secret."""


def main() -> None:
    logging.basicConfig(level=logging.INFO)
    address = _address()
    if not (address.hostname and address.port and address.path.strip("/")):
        raise SystemExit("Set LAKEDOCK_TRINO_RULES_URL to http://HOST:PORT/SECRET.")
    with ThreadingHTTPServer((address.hostname, address.port), RulesHandler) as server:
        server.serve_forever()


if __name__ == "__main__":
    main()
