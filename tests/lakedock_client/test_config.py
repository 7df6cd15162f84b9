import re
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from lakedock.registry.db import transaction
from registry_schema import AuditEntry, File, Job
from tests.support.api import random_code

KEYED = """\
# One row for each SKU.
model:
  fields:
    - {name: sku, type: string}
    - {name: qty, type: long, min: 0}
primary_key: [sku]
materialization: {strategy: merge}
"""
FOLDER = """\
name: Orders
reading: {delimiter: tab, repeats: drop, types: {Order ID: string}, null_values: [no, 010]}
new_file_reading: {date_order: dmy}
expectation: {schedule: 0 6  * * 1-5, timezone: America/Chicago, rows_within: 0.5}
legal_hold: true
retention_days: 400
grants: [Ann@example.com]
"""


class Tree:
    """The files of one new vendor."""

    def __init__(self, directory, server):
        self.directory, self.server, self.vendor = directory, server, random_code()
        self.path = f"{self.vendor}/main/data"
        self.url = f"/api/folders/{self.path}"
        self.write(vendor="name: Acme", project="name: Sales", folder="name: Orders")

    def write(self, **texts):
        depths = {"analysts": 0, "vendor": 1, "project": 2, "folder": 3, "contract": 3}
        for name, text in texts.items():
            path = self.directory.joinpath(*self.path.split("/")[: depths[name]], f"{name}.yaml")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)

    def fill(self):
        self.write(
            analysts="- email: ann@example.com\n"
            "- {email: bot@example.com, service_account: true, active: false}",
            vendor="name: Acme\ngrants: [bot@example.com]",
            project="name: Sales\ngrants: [ann@example.com]\n"
            "routes: [{sheet: Notes, folder: null}, {file: '*.zip', folder: data}]",
            folder=FOLDER,
            contract=KEYED,
        )

    def apply(self, *options, status=0):
        """The output, without the lines about other tests' vendors."""
        output = self.server.run("config", "apply", self.directory, *options, status=status).output
        lines = output.replace(self.vendor, "acme").splitlines()
        return [line for line in lines if not line.startswith("Not in the files")]

    def exported(self, directory):
        self.server.run("config", "export", directory)
        return contents(directory / self.vendor)


@pytest.fixture
def tree(server, tmp_path):
    return Tree(tmp_path / "config", server)


def contents(directory):
    return {str(p.relative_to(directory)): p.read_text() for p in directory.rglob("*.yaml")}


def traces():
    with transaction() as session:
        return [session.scalar(select(func.count()).select_from(t)) for t in (AuditEntry, Job)]


def test_an_export_applied_to_an_empty_registry_gives_the_same_configuration(serving, tmp_path):
    with serving() as first:
        tree = Tree(tmp_path / "written", first)
        tree.fill()
        assert tree.apply()[-1] == "Changes made: 15. Refused: 0."
        before = traces()
        assert (tree.apply(), tree.apply("--prune")) == (["Nothing to change."],) * 2
        assert traces() == before
        exported = tree.exported(tmp_path / "first")
    assert exported["main/data/contract.yaml"] == KEYED
    assert exported["main/data/folder.yaml"].split("\n", 1)[0] == "name: Orders"

    with serving() as second:
        second.run("config", "apply", tmp_path / "first")
        second.run("config", "export", tmp_path / "second")
        folder = second.api.get(tree.url).json
        expectation = second.api.get(f"{tree.url}/expectation").json
        grants = second.api.get("/api/grants").json["items"]
        bot = second.api.get("/api/users?q=bot@").json["items"][0]
        routes = second.api.get(f"/api/projects/{tree.vendor}/main/routes").json["routes"]
    assert contents(tmp_path / "second") == contents(tmp_path / "first")
    assert folder["reading"] == {
        "delimiter": "\t",
        "types": {"order_id": "string"},
        "null_values": ["no", "010"],
    }
    assert folder["newFileReading"] == {"date_order": "dmy"}
    assert (folder["legalHold"], folder["retentionDays"]) == (True, 400)
    assert (expectation["words"], expectation["rowsWithin"]) == ("weekdays by 06:00, Chicago", 0.5)
    scopes = {(grant["project"], grant["folder"]) for grant in grants}
    assert scopes == {(None, None), ("main", None), ("main", "data")}
    assert (bot["serviceAccount"], bot["active"]) == (True, False)
    assert [route["folder"] for route in routes] == [None, "data"]


def test_nothing_is_removed_unasked(server, tree, tmp_path):
    tree.fill()
    tree.apply()
    server.site.folder(tree.vendor, code="other")
    full = tree.exported(tmp_path / "full")
    tree.write(vendor="name: Acme\ngrants: []", project="name: Sales\nroutes: []", contract=None)
    tree.write(folder="name: Orders\nreading: {types: {}}")

    printed = tree.apply()
    assert printed[-1] == "Nothing to change."
    assert "Only with --prune: acme: revoke the grant of bot@example.com" in printed
    assert "Only with --prune: acme/main/data: remove the contract" in printed
    assert tree.exported(tmp_path / "kept") == full

    tree.apply("--prune")
    assert tree.exported(tmp_path / "pruned") == {
        "vendor.yaml": "name: Acme\n",
        "main/project.yaml": "name: Sales\n",
        "main/data/folder.yaml": "name: Orders\nlegal_hold: true\n",
        "main/other/folder.yaml": "name: Folder\n",
    }
    tree.write(folder="name: Orders\nlegal_hold: false")
    assert tree.apply()[-1] == "Nothing to change."
    assert tree.apply("--prune")[0] == "acme/main/data: lift the legal hold"
    assert not server.api.get(tree.url).json["legalHold"]


def test_an_edit_keeps_what_was_set_on_the_site_meanwhile(server, tree):
    tree.write(
        project="name: Sales\nroutes: [{sheet: Notes, folder: null}, {file: a*, folder: data}]",
        folder="name: Orders\nreading: {repeats: keep, aliases: {Amt: qty}, date_order: dmy}\n"
        "new_file_reading: {date_order: mdy}\n"
        "expectation: {schedule: 0 6 * * *, timezone: Asia/Tokyo, grace_minutes: 30}",
    )
    tree.apply()
    tree.write(
        project="name: Sales\nroutes: [{file: b*, folder: data}, {file: a*, folder: null}]",
        folder="name: Orders\nreading: {repeats: drop, aliases: {No: sku}, date_order: null}\n"
        "expectation: {schedule: 0 7 * * *, grace_minutes: 0}",
    )
    tree.apply()
    folder = server.api.get(tree.url).json
    assert folder["reading"] == {"aliases": {"Amt": "qty", "No": "sku"}}
    assert folder["newFileReading"] == {"date_order": "mdy"}
    expectation = server.api.get(f"{tree.url}/expectation").json
    assert (expectation["words"], expectation["graceMinutes"]) == ("every day by 07:00, Tokyo", 0)
    routes = server.api.get(f"/api/projects/{tree.vendor}/main/routes").json["routes"]
    assert [(each["sheet"] or each["file"], each["folder"]) for each in routes] == [
        ("Notes", None),
        ("b*", "data"),
        ("a*", None),
    ]
    assert tree.apply()[-1] == "Nothing to change."


def test_a_dry_run_shows_real_rows_and_a_refused_contract_opens_nothing(server, tree, tmp_path):
    tree.apply()
    (tmp_path / "march.csv").write_text("sku,qty\nA,1\nA,2\nB,3\nC,-4\n")
    server.run("upload", tree.path, tmp_path / "march.csv", "--wait")
    before = tree.exported(tmp_path / "before")
    tree.write(contract=KEYED, folder="name: Purchases")

    printed = tree.apply("--dry-run")
    assert printed[:4] == [
        'acme/main/data: set name to "Purchases", from "Orders"',
        "acme/main/data: add the contract",
        "  march.csv: kept 4 -> 3, rejected 0 -> 1",
        "  Gold rows: 4 -> 2",
    ]
    assert printed[-1] == "Dry run. Changes to make: 2. Would be refused: 0."
    assert tree.exported(tmp_path / "after") == before

    analyst = server.site.person("analyst")
    needs_more = "model: {fields: [{name: price, type: long}]}\nschema_policy: {evolution: strict}"
    tree.write(contract=needs_more, vendor=f"name: Acme\ngrants: [{analyst.email}]")
    printed = tree.apply(status=1)
    assert any(line.startswith("  Refused: march.csv: ") for line in printed)
    assert printed[-1] == "Changes made: 1. Refused: 2."
    assert analyst.api.get(tree.url).status_code == 404


def test_a_retention_period_that_files_have_passed_is_refused(server, tree, tmp_path):
    tree.apply()
    (tmp_path / "march.csv").write_text("sku,qty\nA,1\n")
    server.run("upload", tree.path, tmp_path / "march.csv", "--wait")
    with transaction() as session:
        session.execute(update(File).values(uploaded_at=File.uploaded_at - timedelta(days=40)))
    tree.write(folder="name: Orders\nretention_days: 30")
    for options in (["--dry-run"], ["--prune"]):
        assert "would delete 1 file for good" in tree.apply(*options, status=1)[1]
    assert server.api.get(tree.url).json["retentionDays"] is None
    tree.write(folder="name: Orders\nretention_days: 50")
    assert tree.apply()[0] == "acme/main/data: set retention_days to 50"


def test_an_export_has_no_secret(server, tree, tmp_path):
    analyst = server.site.person("analyst")
    tree.write(vendor=f"name: Acme\ngrants: [{analyst.email}]")
    tree.apply()
    assert "PGP" in server.api.get(f"/api/vendors/{tree.vendor}/pgp-key").text
    assert tree.exported(tmp_path / "out") == {
        "vendor.yaml": f"name: Acme\ngrants:\n- {analyst.email}\n",
        "main/project.yaml": "name: Sales\n",
        "main/data/folder.yaml": "name: Orders\n",
    }
    assert f"- email: {analyst.email}\n" in (people := (tmp_path / "out/analysts.yaml").read_text())
    assert set(re.findall(r"(\w+):", people)) <= {"email", "active", "service_account"}


INVALID = {
    "setting": ({"folder": "name: A\nreading: {date_ordr: dmy}"}, "date_ordr"),
    "setting for new files": ({"folder": "name: A\nnew_file_reading: {repeats: keep}"}, "repeats"),
    "schedule": ({"folder": "name: A\nexpectation: {schedule: daily}"}, "cron"),
    "retention": ({"folder": "name: A\nretention_days: 0"}, "retention"),
    "contract": ({"contract": "model: {fields: [{name: a, type: lung}]}"}, "lung"),
    "user": ({"vendor": "name: A\ngrants: [who@example.com]"}, "use analysts.yaml"),
    "route": ({"project": "name: A\nroutes: [{file: a, folder: typo}]"}, "not a folder here"),
}


@pytest.mark.parametrize(("texts", "words"), INVALID.values(), ids=list(INVALID))
def test_an_invalid_value_stops_all_changes(server, tree, texts, words):
    tree.write(**texts)
    printed = "\n".join(tree.apply(status=1))
    assert printed.startswith("Error: Nothing was changed.\nacme")
    assert words in printed
    assert server.api.get(f"/api/vendors?q={tree.vendor}").json["items"] == []


def test_only_an_admin_may_export(server, tmp_path):
    token = server.site.person("analyst").token
    server.run("config", "export", tmp_path / "out", token=token, status=1)
    assert not (tmp_path / "out").exists()
