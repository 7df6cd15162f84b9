"""The site on a loopback port, and the light client's command pointed at it."""

import threading
from contextlib import contextmanager

import pytest
from click.testing import CliRunner
from sqlalchemy import select
from werkzeug.serving import make_server

from lakedock.registry import db, jobs
from lakedock_client.main import light
from registry_schema import Job
from tests.support.pipeline import own_registry, settings_with
from tests.support.site import Site


class Server:
    """`front` is a WSGI application that a test may put before the site."""

    def __init__(self, pipeline):
        self.site, self.pipeline, self.front = Site(), pipeline, None
        self.api = self.site.admin.api
        self.http = make_server("127.0.0.1", 0, self, threaded=True)
        self.url = f"http://127.0.0.1:{self.http.port}"

    def __call__(self, environ, start_response):
        # Work is done when the client asks after it, so no dispatcher is needed.
        if environ["PATH_INFO"].startswith(("/api/jobs/", "/api/files/")):
            while job := self._next_job():
                self.pipeline.run(job)
        return (self.front or self.site.app)(environ, start_response)

    def _next_job(self):
        with db.transaction() as session:
            return session.scalar(select(Job).where(Job.state.in_(jobs.OPEN)).order_by(Job.seq))

    def run(self, *arguments, status=0, token=None):
        variables = {"LAKEDOCK_URL": self.url, "LAKEDOCK_TOKEN": token or self.site.admin.token}
        result = CliRunner().invoke(light, list(map(str, arguments)), env=variables)
        assert result.exit_code == status, result.output
        return result


@pytest.fixture(scope="module")
def serving(pipeline, tmp_path_factory):
    """Starts a site on an empty registry."""

    @contextmanager
    def serving():
        raw = f"file://{tmp_path_factory.mktemp('raw')}"
        with own_registry(), settings_with(LAKEDOCK_RAW_URL=raw):
            server = Server(pipeline)
            threading.Thread(target=server.http.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield server
            finally:
                server.http.shutdown()

    return serving


@pytest.fixture(scope="module")
def server(serving):
    with serving() as server:
        yield server
