import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from lakedock_cli.stack import install
from lakedock_cli.stack.errors import DownloadError, StackError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.install import conda, jars
from tests.support.stack import lakedock


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LAKEDOCK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def refusing_proxy(monkeypatch):
    """The list of requests that reached it."""
    requests = []

    class Refuse(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            requests.append(self.path)
            self.send_error(403)

    with ThreadingHTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        yield requests
        server.shutdown()


def fake_postgres(directory, release):
    directory.mkdir()
    for name in ("postgres", "initdb"):
        (directory / name).write_text(f"#!/bin/sh\necho 'postgres (PostgreSQL) {release}'\n")
        (directory / name).chmod(0o755)
    return directory


def test_a_failed_download_names_the_program_and_the_log(tmp_path, cache, refusing_proxy):
    done = lakedock("up", home=tmp_path / "home", check=False, LAKEDOCK_SYSTEM_TOOLS="0")

    assert done.returncode == 1
    assert refusing_proxy
    assert f"Could not download {conda.POSTGRES}" in done.stderr
    assert str(tmp_path / "home" / "logs" / "up.log") in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(cache.glob("*/.installed"))


def test_jars_go_through_the_proxy_too(stack, cache, refusing_proxy):
    with pytest.raises(DownloadError, match=r"Could not download postgresql-.*403"):
        jars.fetch(jars.POSTGRES_DRIVER, Path(stack.env["JAVA_HOME"]))
    assert refusing_proxy


def test_a_jar_with_another_hash_is_not_kept(stack, cache):
    with pytest.raises(DownloadError, match="SHA-256"):
        jars.fetch(replace(jars.POSTGRES_DRIVER, sha256="0" * 64), Path(stack.env["JAVA_HOME"]))
    assert not list(cache.rglob("*.jar"))


@pytest.mark.parametrize(
    "program", [conda.JAVA, conda.POSTGRES, conda.TRINO, conda.SEAWEEDFS], ids=str
)
def test_the_lock_has_the_pinned_version(program):
    assert f"/{program.package}-{program.version}-" in conda.LOCK.read_text()


def test_an_installed_postgres_is_used_only_if_it_can_open_the_data(tmp_path, monkeypatch):
    installed = fake_postgres(tmp_path / "bin", "98.1")
    monkeypatch.setenv("PATH", f"{installed}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("LAKEDOCK_SYSTEM_TOOLS", raising=False)
    home = Home(tmp_path / "home")
    assert install.postgres_programs(home) == installed

    home.database.mkdir(parents=True)
    (home.database / "PG_VERSION").write_text("97\n")
    with pytest.raises(StackError, match="written by PostgreSQL 97"):
        install.postgres_programs(home)
