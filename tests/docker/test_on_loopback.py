"""The Compose file's own commands, settings and health checks, without the containers."""

import json

import httpx
import psycopg
import pytest

from lakedock_cli.stack.databases import plain_url
from tests.support.compose import Loopback
from tests.support.waiting import wait_for

pytestmark = pytest.mark.deployment


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    system = Loopback(tmp_path_factory.mktemp("compose"))
    try:
        system.up()
        yield system
    finally:
        system.down()


@pytest.fixture(scope="module")
def settings(compose):
    return compose.services["web"]["environment"]


def output_of(compose, service, command):
    done = compose.execute(service, command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def test_an_upload_reaches_gold(compose, settings, tmp_path):
    assert list(json.loads(output_of(compose, "prepare", "cat sign-ins.json")))
    (tmp_path / "a.csv").write_text("zip,crates\n01234,5\n")
    url = f"http://127.0.0.1:{settings['LAKEDOCK_WEB_PORT']}"
    token = output_of(compose, "web", "lakedock token")
    client = f"LAKEDOCK_URL={url} LAKEDOCK_TOKEN={token} lakedock"

    output_of(compose, "web", f"{client} upload acme/sales/orders {tmp_path}/a.csv --create --wait")

    query = f"{client} sql --format csv 'SELECT * FROM gold.acme__sales__orders'"
    assert output_of(compose, "web", query).split() == ["zip,crates", "01234,5"]
    assert "found 0 breaches" in output_of(compose, "scheduler", "lakedock verify")
    assert httpx.get(f"{url}/healthz", trust_env=False, timeout=30).json()["healthy"]


def test_the_store_refuses_a_request_without_keys(settings):
    assert httpx.get(f"{settings['LAKEDOCK_S3_ENDPOINT']}/raw", trust_env=False).status_code == 403


def test_a_role_reaches_only_its_own_database(settings):
    server = plain_url(settings["LAKEDOCK_CATALOG_URL"]).removesuffix("/catalog")
    with pytest.raises(psycopg.OperationalError, match="pg_hba"):
        psycopg.connect(f"{server}/registry")


def test_a_health_check_sees_a_stop_and_the_data_outlives_it(compose, settings):
    compose.stop("postgres")
    assert compose.execute(
        "postgres", compose.services["postgres"]["healthcheck"]["test"]
    ).returncode
    compose.start("postgres")
    wait_for(lambda: compose.is_ready("postgres"), what="PostgreSQL to start again")
    with psycopg.connect(plain_url(settings["LAKEDOCK_DATABASE_URL"])) as registry:
        assert registry.execute("SELECT email FROM users").fetchall()
