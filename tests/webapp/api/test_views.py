"""Saving views over one that is not built, which needs no Trino."""

import pytest

from lakedock.registry.db import transaction
from registry_schema import View
from tests.support.api import random_code
from tests.support.site import refusal


@pytest.fixture(scope="module")
def save(site):
    with transaction() as session:
        fields = {"sql": "SELECT 1 AS a", "sources": [], "auto_refresh": True}
        session.add(View(name="unbuilt", owner_id=site.admin.id, **fields))

    def save(columns):
        body = {"name": random_code("view"), "sql": f"SELECT {columns} FROM view__unbuilt v"}
        return site.admin.api.post("/api/views", json=body)

    return save


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ("a, count(*)", "Column 2 has no name"),
        ("CAST(a AS int)", "Column 1 has no name"),
        ("'a'", "Column 1 has no name"),
        ('v.a, 1 AS "A"', "More than one column is named a"),
        ("1 UNION SELECT a", "Column 1 has no name"),
        ("a AS _run_id", "named _run_id"),
    ],
)
def test_names_are_checked_before_the_source_is_built(save, columns, said):
    response = save(columns)
    assert refusal(response) == (422, "view_columns")
    assert said in response.json["error"]["message"]


@pytest.mark.parametrize(
    "columns",
    ["*", "v.*, (b), count(*) n", "r.x.y, m[1].z, (r).*", "1 AS a UNION SELECT 2", "date, limit"],
)
def test_named_columns_pass(save, columns):
    assert save(columns).status_code == 201


def test_a_change_may_repeat_the_name_but_not_change_it(site, save):
    view = save("a").json
    url, api = f"/api/views/{view['name']}", site.admin.api
    body = {"name": view["name"], "sql": view["sql"], "autoRefresh": False}
    assert api.patch(url, json=body).json["autoRefresh"] is False
    assert api.patch(url, json=body | {"name": "other"}).status_code == 422
