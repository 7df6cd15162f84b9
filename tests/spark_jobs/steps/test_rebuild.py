"""What a dry run foretells, what a rebuild then does, and the way back to no contract."""

import pytest

from lakedock.registry.db import transaction
from registry_schema import View
from tests.support.pipeline import values
from tests.support.site import Html, Site, page_url

FIELDS = """
primary_key: [id]
links: []
model: {fields: [{name: id, type: int}, {name: price, type: "decimal(5,2)", min: 0}]}
"""


@pytest.fixture(scope="module")
def site(pipeline):
    return Site()


@pytest.fixture(scope="module")
def prices(pipeline, site):
    """Gold has five rows. Key 2 has two prices, and the latest one of key 3 is negative."""
    folder = pipeline.make_folder()
    pipeline.upload(folder, "id,price\n1,1.5\n2,2.5\n3,3.5\n")
    pipeline.upload(folder, "id,price\n2,2.6\n3,-1\n")
    with transaction() as session:
        for name, source in (("totals", folder.table), ("report", "view__totals")):
            about = {"owner_id": site.admin.id, "sql": "", "auto_refresh": False}
            session.add(View(name=name, sources=[source], **about))
    return folder


def result_of(pipeline, site, folder, response):
    assert response.status_code == 202, response.text
    pipeline.drain(folder)
    return site.admin.api.get(response.location).json["result"]


def test_a_dry_run_counts_the_row_that_stands_in_for_a_rejected_one(pipeline, prices):
    text = FIELDS + "materialization: {strategy: overwrite}"
    result = pipeline.set_contract(prices, text, dry_run=True).result
    assert result["gold"] == {"before": 5, "after": 2}


def test_a_contract_is_tried_refused_applied_repeated_and_removed(pipeline, site, prices):
    api, url = site.admin.api, f"/api/folders/{prices.path}/contract"
    merge = FIELDS + "materialization: {strategy: merge}"

    response = api.put(f"{url}?dryRun=true", data=merge)
    tried = result_of(pipeline, site, prices, response)
    assert (tried["gold"], tried["views"]) == ({"before": 5, "after": 3}, ["report", "totals"])
    assert tried["columns"] == [
        {"name": "id", "before": "bigint", "after": "int"},
        {"name": "price", "before": "double", "after": "decimal(5,2)"},
    ]
    assert "links" in tried["warnings"][0]
    browser, page = site.admin.browser(), f"/rebuilds/{response.json['id']}"
    for words in ("5 → 3 rows 2 fewer", "price double decimal(5,2)", "report, totals", "links"):
        assert words in Html(browser.get(page)).text
    vendor = site.person("vendor", vendor=prices.codes[0])
    assert "totals" not in vendor.api.get(response.location).text + vendor.browser().get(page).text

    strict = api.put(url, data=merge + "\nquarantine: {fail_on_quarantine: true}")
    assert not result_of(pipeline, site, prices, strict)["applied"]
    assert result_of(pipeline, site, prices, api.put(url, data=merge)) == tried | {"applied": True}
    assert (api.put(url, data=merge).json["version"], pipeline.next_job(prices)) == (2, None)
    assert [v["state"] for v in api.get(f"{url}/versions").json["items"]] == [
        "in_effect",
        "refused",
    ]
    assert "Version 1 Refused" in Html(browser.get(page_url(prices, "contract"))).text
    entries = site.audit(action="contract:set")
    assert [(e["detail"]["version"], e["outcome"]) for e in entries] == [(2, "ok"), (1, "refused")]

    assert result_of(pipeline, site, prices, api.delete(url))["gold"] == {"before": 3, "after": 5}
    assert values("gold", prices, "id", "price")[-2:] == [(3, -1.0), (3, 3.5)]
    assert api.get(url).status_code == 404
    assert site.audit(action="contract:remove")[0]["detail"]["version"] == 2
