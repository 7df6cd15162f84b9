"""The check of masked columns on a folder and its views, as far as it needs no Trino."""

import pyarrow as pa
import pytest
from sqlalchemy import update

from lakedock import intake
from lakedock.access import Actor, create_user
from lakedock.errors import InvalidError
from lakedock.registry.db import transaction
from lakedock.sql import checks
from lakedock.sql.errors import MaskedColumnError
from lakedock.views import plan_change, query
from registry_schema import Folder, Job, JobState
from tests.support.api import random_code
from tests.support.built_views import built_view
from tests.support.personal_queries import CONTRACT, EQUAL, REFUSED, ROWS
from tests.support.sql_world import write_table

HASH = "a" * 64


@pytest.fixture(scope="module")
def folder(registry):
    folder = registry.make_folder()
    with transaction() as session:
        intake.set_contract(session, folder, CONTRACT, actor="test")
        session.execute(update(Folder).values(contract_version=1))
        session.execute(update(Job).values(state=JobState.DONE))
    for layer in ("bronze", "silver", "gold"):
        write_table(
            layer, folder, pa.table({name: ["x"] for name in ROWS.split("\n")[0].split(",")})
        )
    return folder


def admin(*groups):
    with transaction() as session:
        email = f"{random_code()}@example.com"
        return Actor.of(create_user(session, email=email, role="admin", groups=groups))


@pytest.fixture(scope="module")
def member(folder):
    return admin("support")


def read(sql, folder):
    return checks.read_text(sql.format(t=folder.table), query.context_of(""))


def test_only_a_bare_key_of_a_views_order_goes_unchecked(folder, member):
    sql = "SELECT id FROM {t} ORDER BY CASE WHEN email = 'ann@x.org' THEN 0 END, email"
    protected = query.protect(read(sql, folder), member, member)
    assert "ann@" not in protected.sealed_text + protected.statement.text


@pytest.mark.parametrize(
    "sql",
    [
        *REFUSED["only with the column itself"].values(),
        *REFUSED["different types"].values(),
        f"SELECT CASE '1' WHEN tax_id THEN 1 WHEN '{HASH}' THEN 2 END FROM {{t}}",
        "SELECT 1 FROM {t} WHERE email = dob",
        "SELECT 1 FROM {t} WHERE substr(login, 1) = 'ann@a.no'",
        "SELECT count(DISTINCT substr(login, 1)) FROM {t}",
        "SELECT name, (SELECT count(*) FROM (SELECT DISTINCT name FROM {t})) FROM {t}",
        "WITH d AS (SELECT DISTINCT name FROM {t}) SELECT name, (SELECT count(*) FROM d) FROM {t}",
    ],
)
def test_no_guess_is_tested_and_no_mask_is_taken_for_a_value(folder, member, sql):
    with pytest.raises(MaskedColumnError):
        query.protect(read(sql, folder), member, member)


def test_what_is_right_passes(folder, member):
    more = [
        f"SELECT 1 FROM {{t}} WHERE tax_id IN ('1', '{HASH}')",
        "SELECT 1 FROM {t} WHERE split_part(login, '@', 2) = 'a.no' AND login LIKE '%*%'",
        "SELECT * FROM (SELECT name, substr(login, 1, 1), count(*) FROM {t} GROUP BY 1, 2)",
    ]
    for sql in (*(each for each in EQUAL.values() if "{v" not in each), *more):
        assert "x.org" not in query.protect(read(sql, folder), member, member).statement.text or (
            "UNION ALL" in sql or "THEN 'ann" in sql
        )


def test_the_values_of_a_refused_view_are_sealed(folder):
    sql = "SELECT id FROM {t} WHERE lower(email) LIKE 'ann%' AND pay IN (50) AND city = 'Oslo'"
    statement = read(sql, folder)
    kept = query.refused_sql(f"{statement.text} -- note", statement)
    assert kept.count("'sealed:") == 2
    assert "ann%" not in kept
    assert kept.endswith("city = 'Oslo' -- note")


def test_a_new_owner_must_be_able_to_compare_the_views_values(folder, member):
    sealed = query.protect(read(EQUAL["="], folder), member, member).sealed_text
    view = built_view(member.id, folder.table, sql=sealed)
    with pytest.raises(InvalidError, match="only members"):
        plan_change(member, view.name, owner=admin().email)
    assert plan_change(member, view.name, owner=admin("SUPPORT").email).owner_id
