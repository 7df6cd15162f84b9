"""Who read a dataset, and who changed access to it."""

import csv
import io
import re
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from lakedock.access import Action, audit
from lakedock.access.audit_words import SENTENCES
from lakedock.registry.db import transaction
from registry_schema import RunningQuery, View
from tests.support.api import random_code
from tests.support.site import Html, refusal
from tests.support.tokens import issue

ROOT = Path(__file__).parents[3]


def summaries(site, folder, **filters):
    """Oldest first, without the entries about admins, which concern every dataset."""
    entries = site.audit(dataset=folder.table, **filters)
    return [entry["summary"] for entry in entries[::-1] if entry["datasets"] != ["*"]]


def record(actor, action, **detail):
    with transaction() as session:
        audit.record(session, actor, action, audit.OK, **detail)


def test_changes_of_access_count_from_the_vendor_down_and_for_no_neighbour(site):
    folder, ann, bob = site.folder(), site.person("analyst"), site.person("analyst")
    site.folder(folder.vendor, "other")
    site.grant(ann, folder.vendor)
    site.grant(bob, folder.vendor, "other")
    site.grant(bob, site.folder(f"{folder.vendor}_eu").vendor)
    for person in (ann, bob):
        site.admin.api.patch(f"/api/users/{person.id}", json={"active": False})
    elsewhere = site.folder().vendor
    site.admin.api.patch(f"/api/users/{ann.id}", json={"role": "vendor", "vendor": elsewhere})

    assert summaries(site, folder, kind="access") == [
        f"Gave {ann.email} access to {folder.vendor}",
        f"Changed {ann.email}: switched off",
        f"Took access to {folder.vendor} from {ann.email}",
        f"Changed {ann.email}: role from analyst to vendor; vendor from none to {elsewhere}",
    ]


def test_a_readers_new_credentials_concern_what_they_open(site):
    folder, other, ann = site.folder(), site.folder(), site.person("analyst")
    for each in (folder, other):
        site.grant(ann, each.vendor)
    issue(ann, scopes=[f"read:{other.table}"])
    issue(ann, expiresAt="2999-01-02T03:04:05Z")
    site.admin.api.post(f"/api/users/{ann.id}/invitation")

    assert summaries(site, folder, kind="access")[1:] == [
        f"Made a token for {ann.email}",
        f"Made a link that sets the password of {ann.email}",
    ]
    assert "Expires 2 Jan 2999, 03:04:05 UTC" in Html(site.admin.browser().get("/admin/audit")).text


def test_a_query_that_was_left_half_read_counts(site):
    folder, long_ago = site.folder(), datetime.now(UTC) - timedelta(hours=1)
    query = RunningQuery(user_id=site.admin.id, actor="ann", action="query", sql="SELECT ?")
    query.id, query.tables, query.seen_at = uuid.uuid4(), [f"lake.gold.{folder.table}"], long_ago
    with transaction() as session:
        session.add(query)
    [entry] = site.audit(dataset=folder.table, kind="read")
    assert (entry["actor"], entry["outcome"]) == ("ann", "abandoned")


def test_a_new_admin_concerns_every_dataset(site):
    folder, admin = site.folder(), site.person("admin")
    latest = site.audit(dataset=folder.path, action="user:create")[0]
    assert latest["summary"] == f"Added {admin.email} with the admin role"


def test_reads_count_through_originals_and_through_the_views_of_the_time(site):
    folder, name = site.folder(), random_code()
    file = site.upload(folder)
    site.admin.api.get(f"/api/files/{file['id']}/original", buffered=True)
    with transaction() as session:
        view = View(
            name=name, owner_id=site.admin.id, sql="SELECT 1", sources=[], auto_refresh=False
        )
        view.holds = [folder.table]
        session.add(view)
    record("ann", "query", tables=[f"lake.gold.view__{name}"])
    record("ann", "query", tables=[f"lake.gold.{folder.table}_two"])
    with transaction() as session:
        session.get_one(View, view.id).holds = []

    assert summaries(site, folder, kind="read") == [
        f"Downloaded an original from {folder.path}",
        f"Query of gold.view__{name}",
    ]


def test_each_change_and_removal_is_recorded(site):
    folder, api = site.folder(), site.admin.api
    for _ in "12":  # The second time changes nothing.
        api.patch(folder.url, json={"name": "Orders"})
    for status, move in (("processed", "archive"), ("archived", "restore")):
        api.post(f"/api/files/{site.upload(folder, status=status)['id']}/{move}")
    api.delete(f"/api/files/{site.upload(folder, status='processed')['id']}")

    assert [each for each in summaries(site, folder) if not each.startswith("Upload")] == [
        f"Added the vendor {folder.vendor}",
        f"Added the project {folder.vendor}/main",
        f"Added the folder {folder.path}",
        f"Renamed the folder {folder.path}",
        f"Archived a file in {folder.path}",
        f"Restored a file in {folder.path}",
        f"Deleted a file from {folder.path}",
    ]
    assert summaries(site, folder, q="deleted") == [f"Deleted a file from {folder.path}"]


def test_a_range_of_days_includes_both_ends(site):
    actor = random_code()
    record(actor, "query")
    at = datetime.fromisoformat(site.audit(actor=actor)[0]["at"]).astimezone(UTC)
    day = timedelta(days=1)

    def count(start, end):
        return len(site.audit(actor=actor, **{"from": start.isoformat(), "to": end.isoformat()}))

    assert count(at.date(), at.date()) == count(at, at) == 1
    assert count(at.date() - day, at.date() - day) == count(at.date() + day, at + day) == 0


@pytest.mark.parametrize(
    "query", ["dataset=acme", "from=2026", "to=31/01/2026", "from=2026-02-01&to=2026-01-01"]
)
def test_a_faulty_filter_is_refused_and_not_ignored(site, query):
    assert refusal(site.admin.api.get(f"/api/audit?{query}"))[0] == 422
    assert site.admin.browser().get(f"/admin/audit?{query}").status_code == 422


def test_the_download_has_every_entry_and_no_formula(site):
    folder = site.folder()
    with transaction() as session:
        for _ in range(1001):
            audit.record(session, "=cmd@example.com", "rows:read", audit.OK, tables=[folder.table])
    page = site.admin.browser().get(f"/admin/audit?dataset={folder.table}&kind=read&from=")
    [link] = [a["href"] for a in Html(page).all("a") if a["href"].startswith("/api/audit")]

    rows = list(csv.DictReader(io.StringIO(site.admin.api.get(link).data.decode("utf-8-sig"))))

    assert f"Reading rows of {folder.table}" in Html(page).text
    assert len({row["id"] for row in rows}) == len(rows) == 1001
    assert {row["actor"] for row in rows} == {"'=cmd@example.com"}
    assert site.audit()[0]["action"] == "download:audit"


def test_each_action_in_the_code_has_its_words():
    sources = (path for part in ("lakedock", "webapp") for path in (ROOT / part).rglob("*.py"))
    texts = [text for text in map(Path.read_text, sources) if "audit" in text]
    found = {name for text in texts for name in re.findall(r'"([a-z_]+:[a-z_]+)"', text)}
    assert found - set(Action).union(*SENTENCES.values()) == set()


def test_the_manual_lists_each_action_under_its_kind():
    manual = (ROOT / "docs/audit.md").read_text()
    sections = re.findall(r"(?ms)^### .*?\(`(\w+)`\)$(.*?)(?=^#|\Z)", manual)
    first_cells = {kind: " ".join(re.findall(r"(?m)^\|(.*?)\|", text)) for kind, text in sections}
    listed = {kind: set(re.findall(r"`(.+?)`", cells)) for kind, cells in first_cells.items()}
    assert listed == {kind: set(actions) for kind, actions in SENTENCES.items()}
