"""The Services page and the health checks, while something is wrong."""

import os
import signal
from contextlib import closing

import psutil
import psycopg
import pytest
from playwright.sync_api import expect

from lakedock.dispatcher.airflow import Airflow
from lakedock.health import CHECKS
from lakedock.settings import get_settings
from lakedock_cli.stack.databases import plain_url
from tests.support.waiting import wait_for


def test_an_open_page_notices_a_paused_dag_and_a_site_that_is_away(visit, admin):
    page = visit(admin.make_user("admin").user, expected_errors=["ERR_INTERNET_DISCONNECTED"])
    page.goto("/admin/services")
    expect(page.locator("#health").get_by_text("Works")).to_have_count(len(CHECKS))
    with closing(Airflow(get_settings())) as airflow:
        airflow.call("PATCH", "/api/v2/dags/maintain_lake", {"is_paused": True})
        try:
            assert admin.get("/healthz?only=dags").status_code == 503
            expect(page.locator("#health")).to_contain_text("Paused: maintain_lake")
        finally:
            airflow.call("PATCH", "/api/v2/dags/maintain_lake", {"is_paused": False})
    page.context.set_offline(True)
    expect(page.get_by_text("may be out of date")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("may be out of date")).to_be_hidden()


@pytest.mark.deployment
@pytest.mark.disruptive
def test_a_frozen_dispatcher_is_unhealthy(stack, admin):
    wait_for(lambda: admin.get("/healthz?only=dispatcher").status_code == 200)
    os.kill(pid := stack.pid("dispatcher"), signal.SIGSTOP)
    try:
        wait_for(lambda: admin.get("/healthz?only=dispatcher").status_code == 503, interval=1)
    finally:
        os.kill(pid, signal.SIGCONT)
    wait_for(lambda: admin.get("/healthz?only=dispatcher").status_code == 200)


@pytest.mark.deployment
@pytest.mark.disruptive
def test_trino_recovers_when_only_its_own_idle_connections_are_dropped(stack):
    stack.wait_healthy()
    pid = stack.pid("trino")
    ports = [link.laddr.port for link in psutil.Process(pid).net_connections("tcp")]
    drop = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE client_port = ANY(%s)"
    with psycopg.connect(plain_url(stack.env["LAKEDOCK_CATALOG_URL"])) as catalog:
        assert catalog.execute(drop, [ports]).rowcount >= 2  # One or more for each catalog.
    wait_for(lambda: stack.pid("trino") != pid, what="Trino to be restarted")
    stack.wait_healthy()
