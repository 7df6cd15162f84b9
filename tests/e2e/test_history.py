"""A health plan's rosters arrive out of order, and its analysts ask what held on a day."""

import io
import re
from datetime import date, datetime, timedelta
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest

from tests.support.api import checked
from tests.support.dispatching import jobs_in_process
from tests.support.personal import set_contract
from tests.support.pipeline import breaches_of
from tests.support.site import Html, Site, page_url

PAGE = (Path(__file__).parents[2] / "docs" / "history.md").read_text()
MONDAYS = [date(2025, 1, 6) + timedelta(weeks=week) for week in range(12)]
# Each member's plan in each week: basic, plus, gold, or none. The ninth is that of 3 March.
WEEKS = {
    "M1": "bbbbbbbbbbbb",
    "M2": "bbbbbbbb----",
    "M3": "pppppppp--pp",
    "M4": "bbbbbbbbpppp",
    "M5": "ggggggg-----",
    "M6": "----bbbbb---",
    "M7": "bbbbppgggbbb",
}
PLANS = {"b": "basic", "p": "plus", "g": "gold", "x": "mistyped"}
ARRIVALS = (5, 11, 0, 7, 2, 9, 4, 1, 10, 8, 3, 6)


def roster(week, **instead):
    plans = {member: weeks[week] for member, weeks in WEEKS.items()} | instead
    rows = (f"{member},{PLANS[plan]},none\n" for member, plan in plans.items() if plan != "-")
    return "member_id,plan,phone\n" + "".join(rows)


def send(admin, folder, day, content):
    files = {"file": (f"{day}.csv", content)}
    return checked(admin.post(f"{folder.url}/files?asOf={day}", files=files), 202)


def rows_on(api, folder, day, **query):
    return checked(api.get(f"{folder.url}/rows", params={"asOf": day, **query}), 200)


def page_text(url):
    page = Site().admin.browser().get(url)
    assert page.status_code == 200
    return Html(page).text


@pytest.fixture(scope="module")
@jobs_in_process()
def rosters(admin, stack, tmp_path_factory):
    folder = admin.make_folder()
    set_contract(admin, folder, re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    contents = [*map(roster, range(12))]
    contents[7] = roster(7, M1="-", M7="x")
    sent = {week: send(admin, folder, MONDAYS[week], contents[week]) for week in ARRIVALS}
    (path := tmp_path_factory.mktemp("rosters") / "fixed.csv").write_text(roster(7))
    stack.run("upload", folder.path, path, "--replaces", sent[7]["id"], "--as-of", MONDAYS[7])
    admin.wait_idle(folder)
    return folder, sent


def test_the_documented_queries_answer_for_shuffled_and_corrected_rosters(admin, rosters):
    folder, sent = rosters
    had, left = (
        admin.sql(query.replace("acme__hr__roster", folder.table))
        for query in re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
    )
    assert (had, sorted(left)) == ([["gold"]], [["M2"], ["M3"]])
    versions = f"SELECT member_id, max(version) FROM gold.{folder.table} GROUP BY 1 ORDER BY 1"
    assert [count for _, count in admin.sql(versions)] == [1, 1, 2, 2, 1, 1, 4]
    wrong = admin.file(sent[7])
    assert (wrong["status"], admin.file(wrong["replacedBy"])["asOf"]) == ("archived", "2025-02-24")
    assert breaches_of(folder) == []


def test_a_file_lists_what_it_changed(admin, rosters):
    _, sent = rosters
    url = f"/api/files/{sent[8]['id']}/changes"
    first = checked(admin.get(url, params={"limit": 2}), 200)
    rest = checked(admin.get(url, params={"limit": 2, "cursor": first["next"]}), 200)

    assert first["counts"] == {"added": 0, "changed": 1, "removed": 2}
    assert (first["against"], first["capped"]) == (admin.file(sent[7])["replacedBy"], False)
    assert [
        (each["key"]["member_id"], each["old"]["plan"], each["new"] and each["new"]["plan"])
        for each in first["items"] + rest["items"]
    ] == [("M4", "basic", "plus"), ("M2", "basic", None), ("M3", "plus", None)]
    assert rest["next"] is None
    assert (
        admin.get(f"/api/files/{sent[7]['id']}/changes").json()["error"]["code"] == "wrong_status"
    )
    assert "M4planbasicplus" in page_text(f"/files/{sent[8]['id']}").replace(" ", "")


def test_a_history_is_read_as_of_a_day_and_downloaded(admin, rosters):
    folder, _ = rosters
    for day, members in (("2025-03-02", "123467"), ("2025-03-03", "1467"), ("2024-01-01", "")):
        found = rows_on(admin, folder, day)
        assert [row[0] for row in found["rows"]] == [f"M{number}" for number in members]
        assert found["caveats"][-1].endswith("phone.")
    ended = rows_on(admin, folder, "2025-03-01", filter="effective_to:eq:2025-03-03")
    assert [row[0] for row in ended["rows"]] == ["M2", "M3", "M4"]

    def download(format):
        query = {"asOf": "2025-03-01", "format": format, "filter": "member_id:eq:M1"}
        return io.BytesIO(admin.get(f"{folder.url}/rows", params=query).content)

    expected = ("M1", "basic", "none", datetime(2025, 1, 6), datetime(9999, 12, 31), True, 1)
    assert [tuple(row.values()) for row in pq.read_table(download("parquet")).to_pylist()] == [
        expected
    ]
    assert list(openpyxl.load_workbook(download("xlsx")).active.values)[1] == expected
    assert b"M1,basic,none,2025-01-06" in download("csv").read()
    assert admin.get(f"{folder.url}/export").status_code == 200
    assert "6 rows as of 2025-03-01" in page_text(page_url(folder, "rows?asOf=2025-03-01"))
    assert "Gold rows" in page_text(page_url(folder))


FIELDS = """
primary_key: [id]
model:
  fields:
    - {name: id, type: string, pii: true, masking: encrypt, security_groups: [care]}
    - {name: fee, type: integer}
    - {name: note, type: string, pii: true, masking: redact}
"""
# In the second, a's note changes, b is rejected and c is absent. In the third, a is void.
LISTS = {
    "2025-01-01": "id,fee,note\na,1,x\nb,2,x\nc,3,x\n",
    "2025-02-01": "id,fee,note\na,1,y\nb,two,x\nd,4,x\n",
    "2025-03-01": "id,fee,note\na,0,y\nb,two,x\nd,5,x\nd,6,x\n",
}
STRATEGIES = (
    "merge, snapshot: true",
    pytest.param("merge, delete_when: fee = 0", marks=pytest.mark.soak),
    pytest.param("overwrite", marks=pytest.mark.soak),
)


@pytest.fixture(scope="module")
def carer(admin):
    return admin.make_user("admin", groups=["care"])


@pytest.mark.parametrize("strategy", STRATEGIES)
@jobs_in_process()
def test_rows_as_of_a_day_are_what_gold_held_after_that_days_file(admin, carer, strategy):
    folder, held, sent = admin.make_folder(), {}, []
    set_contract(admin, folder, FIELDS + f"materialization: {{strategy: {strategy}}}")
    for day, content in LISTS.items():
        sent.append(send(admin, folder, day, content))
        admin.wait_idle(folder)
        held[day] = sorted(carer.sql(f"SELECT * FROM gold.{folder.table}"))

    assert ["b", 2, "***REDACTED***"] in held["2025-03-01"]
    for day, rows in held.items():
        found = rows_on(carer, folder, day)
        assert (sorted(found["rows"]), found["caveats"]) == (rows, [])
    assert rows_on(carer, folder, "2024-12-31")["rows"] == []
    assert rows_on(carer, folder, "2025-02-15", filter="id:eq:d")["rows"][0][1] == 4
    assert len(checked(admin.get(f"{folder.url}/rows?layer=silver"), 200)["rows"]) == 8

    url = f"/api/files/{sent[1]['id']}/changes?kind=changed"
    [opened], [closed] = (checked(api.get(url), 200)["items"] for api in (carer, admin))
    assert (opened["key"], opened["differs"], opened["underMask"]) == ({"id": "a"}, [], True)
    assert closed["key"]["id"].startswith("enc:")
    assert "The change lies under a mask" in page_text(f"/files/{sent[1]['id']}")


OTHERS = {
    "milestones": ("{name: seen, type: string, milestone: true}", [["a", "jan"], ["b", None]]),
    "append": ("{name: seen, type: string}", [["a", None], ["a", "jan"], ["b", None]]),
}


@pytest.mark.parametrize(("field", "expected"), OTHERS.values(), ids=list(OTHERS))
@jobs_in_process()
def test_a_later_file_leaves_an_earlier_day_as_it_was(admin, field, expected):
    folder = admin.make_folder()
    fields = f"[{{name: id, type: string}}, {field}]"
    set_contract(admin, folder, f"primary_key: [id]\nmodel: {{fields: {fields}}}")
    send(admin, folder, "2025-01-01", "id,seen\na,\na,jan\na,\nb,\n")
    admin.upload(folder, "undated.csv", "id,seen\na,later\nb,later\n")

    found = rows_on(admin, folder, "2025-02-01")

    assert sorted(found["rows"], key=lambda row: (row[0], row[1] or "")) == expected
    assert "1 file with no date" in found["caveats"][0]
