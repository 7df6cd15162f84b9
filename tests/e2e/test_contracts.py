"""Contracts through the API, Spark and Trino."""

import csv
import io

import pytest

from tests.support.api import PATIENCE, checked
from tests.support.dispatching import jobs_in_process
from tests.support.pipeline import breaches_of
from tests.support.waiting import wait_for


def put_contract(admin, folder, text, **params):
    return admin.put(f"{folder.url}/contract", content=text, params=params)


def ended(admin, job):
    found = checked(admin.get(f"/api/jobs/{job['id']}"), 200)
    return found if found["finishedAt"] else None


def rebuild(admin, folder, text, **params):
    """The result of setting or trying a contract."""
    job = checked(put_contract(admin, folder, text, **params), 202)
    return wait_for(lambda: ended(admin, job), PATIENCE, what="the rebuild")["result"]


def folder_under(admin, text, **names):
    folder = admin.make_folder(**names)
    assert rebuild(admin, folder, text)["applied"]
    return folder


def act(admin, folder, action, *files):
    for file in files:
        checked(admin.post(f"/api/files/{file['id']}/{action}"), 202)
    admin.wait_idle(folder)


def select(admin, layer, folder, columns="*", order="1"):
    return admin.sql(f'SELECT {columns} FROM lake.{layer}."{folder.table}" ORDER BY {order}')


ORDERS = """
primary_key: [order_id]
lineage: {enabled: true}
model:
  fields:
    - {name: order_id, type: string, description: The shop's number, classification: public}
    - {name: status, type: string, accepted_values: [placed, shipped, delivered]}
    - {name: shipped_at, type: timestamp, milestone: true, generated: true}
"""


@jobs_in_process()
def test_an_order_over_three_days(admin):
    folder = folder_under(admin, ORDERS)
    files, gold = [], []
    for status in ("placed", "shipped", "delivered"):
        files.append(admin.upload(folder, f"{status}.csv", f"Order ID,Status\nA1,{status}\n"))
        gold += select(admin, "gold", folder)
    stamp = gold[1][2]
    assert stamp is not None
    assert gold == [["A1", "placed", None], ["A1", "shipped", stamp], ["A1", "delivered", stamp]]
    comment = admin.sql(f'DESCRIBE lake.gold."{folder.table}"')[0][-1]
    assert comment == "Order ID: The shop's number (public)"

    def silver():
        return select(
            admin, "silver", folder, "order_id, status, shipped_at", "_lakelogic_created_at"
        )

    assert silver() == gold
    act(admin, folder, "reprocess", files[1], files[2], files[0])
    assert (silver(), select(admin, "gold", folder)) == (gold, gold[2:])

    act(admin, folder, "archive", files[1])
    assert silver() == [["A1", "placed", None], ["A1", "delivered", None]]
    assert select(admin, "gold", folder) == [["A1", "delivered", None]]
    assert breaches_of(folder) == []


ROSTER = """
primary_key: [member]
materialization: %s
model: {fields: [{name: member, type: int}, {name: team, type: string}]}
"""


@jobs_in_process()
def test_a_weekly_roster_merged_and_then_overwritten(admin):
    folder = folder_under(admin, ROSTER % "{strategy: merge}")
    admin.upload(folder, "week1.csv", "member,team\n1,red\n2,red\n3,red\n")
    second = admin.upload(folder, "week2.csv", "member,team\n1,red\n2,blue\n")
    assert select(admin, "gold", folder) == [[1, "red"], [2, "blue"], [3, "red"]]

    assert rebuild(admin, folder, ROSTER % "{strategy: overwrite, max_delete_ratio: 0.4}")[
        "applied"
    ]
    assert select(admin, "gold", folder) == [[1, "red"], [2, "blue"]]

    cut_short = admin.upload(folder, "week3.csv", "member,team\n1,red\n")
    assert (cut_short["status"], "the 40% that the contract" in cut_short["error"]) == (
        "failed",
        True,
    )
    assert select(admin, "gold", folder) == [[1, "red"], [2, "blue"]]

    act(admin, folder, "archive", second)
    assert select(admin, "gold", folder) == [[1, "red"], [2, "red"], [3, "red"]]
    assert breaches_of(folder) == []


SALES = """
model:
  fields:
    - {name: sale, type: string, required: true}
    - {name: quantity, type: int, min: 1}
    - {name: agent, type: long, foreign_key: {contract: %s, column: agent_id}}
"""


@jobs_in_process()
def test_the_rejects_report_and_a_parent_key_that_comes_late(admin):
    agents = admin.make_folder(code="agents")
    admin.upload(agents, "agents.csv", "Agent ID,Name\n1,North\n")
    sales = folder_under(admin, SALES % agents.table, vendor=agents.vendor, code="sales")
    text = "sale,quantity,agent\na,1,1\na,1,1\n, 0,1\nb,some,1\nc,2,2\nd,1,1,surplus\n"
    with admin.make_user("vendor", vendor=agents.vendor) as vendor:
        file = vendor.upload(sales, "sales.csv", text)
        report = list(csv.reader(io.StringIO(vendor.get(f"/api/files/{file['id']}/rejects").text)))
    assert file["counts"] == {"read": 6, "silver": 1, "duplicates": 1, "rejected": 4}
    assert [line[:3] for line in report] == [
        ["row", "column", "value"],
        ["4", "sale", ""],
        ["4", "quantity", " 0"],
        ["5", "quantity", "some"],
        ["6", "agent", "2"],
        ["7", "", "d,1,1,surplus"],
    ]
    for line, words in zip(report[1:5], ("sale", "1", "whole number", agents.table), strict=True):
        assert words in line[3]

    admin.upload(agents, "more.csv", "Agent ID,Name\n2,South\n")
    act(admin, sales, "reprocess", file)
    assert admin.file(file)["counts"] == {"read": 6, "silver": 2, "duplicates": 1, "rejected": 3}
    assert select(admin, "gold", sales) == [["a", 1, 1], ["c", 2, 2]]


PRICES = """
quarantine: {fail_on_quarantine: %s}
model: {fields: [{name: item, type: string}, {name: price, type: "decimal(5,2)", min: 0}]}
"""


@jobs_in_process()
def test_a_contract_takes_effect_whole_or_not_at_all(admin):
    folder = admin.make_folder()
    admin.upload(folder, "good.csv", "item,price\na,1.5\n")
    bad = admin.upload(folder, "bad.csv", "item,price\nb,2.5\nc,-1\n")
    before, after = [["a", 1.5], ["b", 2.5], ["c", -1.0]], [["a", "1.50"], ["b", "2.50"]]

    refused = rebuild(admin, folder, PRICES % "true")
    assert (refused["applied"], [each["name"] for each in refused["problems"]]) == (
        False,
        ["bad.csv"],
    )
    tried = rebuild(admin, folder, PRICES % "false", dryRun="true")
    (change,) = tried["changes"]
    assert (tried["applied"], change["file"], change["after"]["rejected"]) == (False, bad["id"], 1)
    assert admin.get(f"{folder.url}/contract").status_code == 404
    assert (admin.file(bad), select(admin, "gold", folder)) == (bad, before)

    job = checked(put_contract(admin, folder, PRICES % "false"), 202)

    def ended_with_whole_tables():
        for layer in ("silver", "gold"):
            assert select(admin, layer, folder, "item, price") in (before, after)
        return ended(admin, job)

    assert wait_for(ended_with_whole_tables, PATIENCE, what="the rebuild")["result"]["applied"]
    assert select(admin, "gold", folder) == after
    assert admin.file(bad)["counts"] == change["after"]


def with_rule(sql):
    return f"model: {{fields: [{{name: n, type: int, rules: [{{name: r, sql: '{sql}'}}]}}]}}"


REFUSED = {
    "not boolean": with_rule("n + 1"),
    "a subquery": with_rule("n IN (SELECT 1)"),
    "an aggregate": with_rule("n < max(n)"),
    "outside the row": with_rule('reflect("java.lang.Math", "random") > 0'),
    "YAML that expands enormously": "x-0: &a0 [1, 1]\n"
    + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(20)),
}


@pytest.mark.parametrize("text", REFUSED.values(), ids=list(REFUSED))
def test_refused_when_it_is_set(admin, text):
    folder = admin.make_folder()
    assert checked(put_contract(admin, folder, text), 422)["error"]["problems"]
    assert not checked(admin.get(folder.url), 200)["busy"]
