"""dbt, ibis and Trino's newest clients, set up as docs/analysts.md says."""

import json
import os
import re
import subprocess
from contextlib import closing

import pytest
import yaml
from sqlalchemy import select

from lakedock.registry.db import transaction
from lakedock_cli.stack.install import jars, java_home
from registry_schema import RunningQuery
from tests.support.java_clients import CLI, NEWEST_JDBC, jvm_with
from tests.support.sql_world import make_analyst
from tests.support.stack import ROOT
from tests.support.waiting import wait_for

pytestmark = pytest.mark.clients

TOOLS = ROOT / ".venv-clients" / "bin"  # `./run test -m clients` builds it.


def example(heading):
    """The first block of code under this heading of the manual."""
    page = (ROOT / "docs" / "analysts.md").read_text()
    return re.search(rf"### {heading}\n.*?```\w+\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture
def run(world, tls_site, tmp_path):
    environment = os.environ | {
        "LAKEDOCK_TOKEN": world.analyst.token,
        "REQUESTS_CA_BUNDLE": tls_site.certificate,
        "NO_PROXY": "localhost",
        "DO_NOT_TRACK": "1",
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    }

    def run(*command, status=0):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run


def for_this_site(text, world, tls_site):
    text = text.replace("lakedock.example.com", "localhost").replace("443", str(tls_site.port))
    text = text.replace("ann@example.com", world.analyst.user["email"])
    return text.replace("acme__sales__orders", world.mine.table)


def test_dbt_checks_freshness_runs_tests_and_shows_rows(world, tls_site, run, tmp_path):
    (tmp_path / "profiles.yml").write_text(for_this_site(example("dbt"), world, tls_site))
    project = {"name": "checks", "profile": "lakedock"}
    (tmp_path / "dbt_project.yml").write_text(yaml.dump(project))
    orders = {
        "name": "orders",
        "identifier": world.mine.table,
        "config": {
            "loaded_at_field": "CAST(day AS timestamp)",
            "freshness": {"warn_after": {"count": 1, "period": "day"}},
        },
        "columns": [{"name": name, "data_tests": ["unique"]} for name in ("id", "city")],
    }
    (tmp_path / "models").mkdir()
    sources = {"sources": [{"name": "gold", "tables": [orders]}]}
    (tmp_path / "models" / "sources.yml").write_text(yaml.dump(sources))

    def results(name):
        return json.loads((tmp_path / "target" / name).read_text())["results"]

    run(TOOLS / "dbt", "source", "freshness")
    [freshness] = results("sources.json")
    assert (freshness["status"], freshness["max_loaded_at"][:10]) == ("warn", "2024-01-03")
    run(TOOLS / "dbt", "test", status=1)
    assert sorted(test["status"] for test in results("run_results.json")) == ["fail", "pass"]
    inline = "SELECT city FROM {{ source('gold', 'orders') }} WHERE id = 3"
    shown = run(TOOLS / "dbt", "show", "--quiet", "--output", "json", "--inline", inline)
    assert json.loads(shown)["show"] == [{"city": "Rome"}]


def test_ibis_lists_tables_and_runs_expressions_and_sql(world, tls_site, run):
    script = for_this_site(example("ibis"), world, tls_site) + world.fill(
        "print(*connection.list_tables())\n"
        "print(orders.filter(orders.city == 'Oslo').amount.sum().execute())\n"
        "print(connection.sql('SELECT max(id) AS n FROM {mine}').to_pyarrow()['n'][0])\n"
    )
    assert run(TOOLS / "python", "-c", script).split()[-3:] == [world.mine.table, "4.0", "3"]


def test_trinos_command_line_keeps_a_session_and_reads_many_pages(world, run, tmp_path):
    sql = world.fill(
        "SET TIME ZONE 'Asia/Tokyo'; START TRANSACTION READ ONLY; SELECT current_timezone(); "
        "EXPLAIN (TYPE VALIDATE) TABLE {mine}; COMMIT; "
        "SELECT rpad(city, 1000, 'y') FROM {mine}, UNNEST(sequence(1, 2000))"
    )
    home, user = java_home(), world.analyst.user["email"]
    lines = run(
        *(home / "bin" / "java", f"-Duser.home={tmp_path}", "-jar", jars.fetch(CLI, home)),
        f"{world.analyst.base_url}/lake/gold",
        *("--user", user, "--extra-credential", f"token={world.analyst.token}", "--execute", sql),
    ).splitlines()
    assert (lines[:2], len(lines)) == (['"Asia/Tokyo"', '"true"'], 6002)


def test_the_newest_driver_sends_heartbeats_while_its_reader_is_slow(world, admin):
    analyst = make_analyst(admin, world.mine.vendor)
    address = f"jdbc:trino://127.0.0.1:{analyst.base_url.port}/lake/gold"
    sql = "SELECT a FROM UNNEST(sequence(1, 300)) s(a), UNNEST(sequence(1, 180)) t(b)"

    def last_seen():
        with transaction() as session:
            found = select(RunningQuery.seen_at).filter_by(actor=analyst.user["email"])
            return session.scalar(found)

    with jvm_with(NEWEST_JDBC) as java:
        properties = java.java.util.Properties()
        properties.setProperty("user", analyst.user["email"])
        properties.setProperty("extraCredentials", f"token:{analyst.token}")
        with closing(java.io.trino.jdbc.TrinoDriver().connect(address, properties)) as connection:
            results = connection.createStatement().executeQuery(sql)
            first, read = last_seen(), []

            def read_slowly():
                read.append(results.next())
                return (last_seen() - first).total_seconds() > 20

            # The driver buffers 50,000 rows. It then needs no page, and beats after 30 seconds.
            wait_for(read_slowly, timeout=60, interval=0.5)
            assert sum(read) + sum(iter(results.next, False)) == 54_000
