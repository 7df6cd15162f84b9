"""Views as their sources and their owner's access change."""

from types import SimpleNamespace

import pytest

from lakedock.sql import trino, trino_rules
from lakedock.sql.errors import RefusedError
from lakedock.sql.trino import Context
from tests.support.api import checked, random_code
from tests.support.dispatching import jobs_in_process
from tests.support.markers import find_marker
from tests.support.views import SavedView, grant, revoke
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
@jobs_in_process()
def world(admin):
    folder, analyst = admin.make_folder(), admin.make_user("analyst")
    admin.upload(folder, "first.csv", b"id,word\n1,one\n")
    grant(admin, analyst, folder)
    return SimpleNamespace(folder=folder, analyst=analyst, gold=f"gold.{folder.table}")


def test_diamond_follows_an_upload_and_forgets_a_deleted_file(stack, admin, world):
    analyst, marker = world.analyst, random_code("marker")
    left = SavedView(analyst, f"SELECT id, word FROM {world.gold}")
    right = SavedView(analyst, f"SELECT id, upper(word) AS loud FROM {world.gold}")
    last = SavedView(analyst, f"SELECT * FROM {left.table} FULL JOIN {right.table} USING (id)")
    assert last.settle().rows() == [[1, "one", "ONE"]]
    assert last.get()["sources"] == sorted([left.table, right.table])

    cycle = checked(analyst.patch(left.url, json={"sql": f"SELECT * FROM {last.table}"}), 422)
    assert f"{left.table} -> {last.table} -> {left.table}" in cycle["error"]["message"]
    assert last.name in checked(analyst.delete(left.url), 409)["error"]["message"]

    file = admin.upload(world.folder, "second.csv", f"id,word\n2,{marker}\n".encode())
    for view in (left, right, last):
        view.settle()
    assert last.rows() == [[1, "one", "ONE"], [2, marker, marker.upper()]]
    assert len(last.builds()) == 2

    # One is told not to follow, and another is building with the rows when the delete comes.
    checked(analyst.patch(right.url, json={"autoRefresh": False}), 200)
    slow = SavedView(
        analyst,
        f"SELECT word, count(*) AS n FROM {world.gold}, UNNEST(sequence(1, 1000)) AS x(a), "
        "UNNEST(sequence(1, IF(id = 2, 9999, 1))) AS y(b), "
        "UNNEST(sequence(1, IF(id = 2, 9999, 1))) AS z(c) WHERE a + b + c > id GROUP BY word",
    )
    builder = trino_rules.builder_user(slow.table)
    wait_for(lambda: any("CREATE" in query["query"] for query in trino.queries_of(builder)))
    checked(admin.delete(f"/api/files/{file['id']}"), 202)
    assert admin.wait_settled(file)["status"] == "deleted"
    assert find_marker(stack, marker) == []
    assert last.settle().rows("bronze", "word, loud") == [["one", "ONE"]]
    assert slow.settle().rows() == [["one", 1000]]
    for view in (slow, last, left, right):
        assert analyst.delete(view.url).status_code == 204


@jobs_in_process()
def test_ten_uploads_cause_few_builds_and_archiving_removes_rows(admin, world):
    view = SavedView(world.analyst, f"SELECT id FROM {world.gold} WHERE id >= 10").settle()
    files = [
        admin.upload(world.folder, f"{n}.csv", f"id,word\n{n},many\n".encode(), wait=False)
        for n in range(10, 20)
    ]
    admin.wait_idle(world.folder, timeout=800)
    assert view.settle().rows() == [[n] for n in range(10, 20)]
    assert len(view.builds()) <= 4

    checked(admin.post(f"/api/files/{files[0]['id']}/archive"), 202)
    admin.wait_settled(files[0])
    assert view.settle().rows() == [[n] for n in range(11, 20)]
    assert world.analyst.delete(view.url).status_code == 204


@jobs_in_process()
def test_access_follows_the_owners_grant(admin, world):
    owner, stranger = admin.make_user("analyst"), world.analyst
    granted = grant(admin, owner, world.folder)
    view = SavedView(owner, f"SELECT n, word FROM {world.gold}, (VALUES 1, 2) t(n) WHERE id = 1")
    on_top = SavedView(owner, f"SELECT word FROM {view.table}", autoRefresh=False).settle()

    def may_query(api, table):
        answer = api.post("/api/query", json={"sql": f"SELECT * FROM bronze.{table}"})
        assert answer.status_code in (200, 403)
        is_listed = [table] in api.sql(f"SHOW TABLES FROM bronze LIKE '{table}'")
        assert is_listed == answer.is_success
        return is_listed

    assert may_query(owner, view.table)
    assert not may_query(stranger, view.table)
    for path in ("", "/rows", "/builds", "/export"):
        assert stranger.get(view.url + path).status_code == 404
    assert checked(stranger.get("/api/views", params={"q": view.name}), 200)["items"] == []

    revoke(admin, granted)
    for each in (view, on_top):
        assert owner.get(f"{each.url}/rows").status_code == 503
        assert admin.get(f"{each.url}/export").status_code == 503
        assert each.get()["status"] == "blocked"
        assert not may_query(owner, each.table)
    assert not may_query(admin, view.table)
    with pytest.raises(RefusedError):  # Trino's own rules, with no proxy before them.
        trino.run(f"SELECT * FROM gold.{view.table}", Context(owner.user["email"]))

    granted = grant(admin, owner, world.folder)
    assert on_top.settle().rows() == [["one"]]
    assert len(view.builds()) == 2
    assert view.events() == ["view.built", "view.blocked", "view.built"]
    cursor = checked(owner.get(f"{view.url}/rows", params={"limit": 1}), 200)["next"]

    revoke(admin, granted)
    view.edit("SELECT 1 AS n, 'other' AS word")
    for each in (view, on_top):
        answer = owner.get(f"{each.url}/rows", params={"layer": "bronze"})
        assert answer.status_code == 503 or '"one"' not in answer.text
    assert on_top.settle().rows("bronze", "word") == [["other"]]
    assert view.rows("bronze", "word") == [["other"]]
    assert owner.get(f"{view.url}/rows", params={"cursor": cursor}).status_code == 409
