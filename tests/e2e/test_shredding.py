"""`lakedock pii shred`, and what a frozen folder still does."""

from types import SimpleNamespace

import pytest
from sqlalchemy import delete

from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import PiiKey
from tests.support.api import checked
from tests.support.dispatching import jobs_in_process
from tests.support.personal import set_contract

KEY = "LAKELOGIC_PII_KEY_TEST_SHRED"
CONTRACT = """
pii_key: test_shred
model:
  fields:
    - {name: email, type: string, pii: true, masking: encrypt, security_groups: [support]}
    - {name: phone, type: string, pii: true, masking: partial, security_groups: [support]}
"""
FIRST = "id,email,phone\n1,ann@example.com,555-010-0001\n2,bob@example.com,555-010-0002,surplus\n"
SECOND = "id,email,phone\n3,cat@example.com,555-010-0003\n"


@pytest.fixture(scope="module")
def shredded(admin, stack):
    folder = admin.make_folder()
    neighbour = admin.make_folder(folder.vendor, code=f"{folder.code}_2")
    member = admin.make_user("admin", groups=["support"])
    with jobs_in_process():
        kept = admin.upload(neighbour, "kept.csv", "id\n1\n", wait=False)
        set_contract(admin, folder, CONTRACT)
        first = admin.upload(folder, "first.csv", FIRST + "4,,\n", wait=False)
        second = admin.upload(folder, "second.csv", SECOND)
    assert member.sql(f"SELECT email FROM gold.{folder.table} WHERE id = 1") == [
        ["ann@example.com"]
    ]

    unconfirmed = stack.run("pii", "shred", "test_shred", check=False)
    assert (unconfirmed.returncode, "Add --yes" in unconfirmed.stderr) == (1, True)
    output = stack.run("pii", "shred", "test_shred", "--yes").stdout
    yield SimpleNamespace(
        folder=folder, member=member, first=first, second=second, kept=kept, output=output
    )
    with transaction() as session:  # So that a stack which outlives this run can do it again.
        session.execute(delete(PiiKey).where(PiiKey.name == KEY))


def test_only_the_originals_under_the_key_are_erased(shredded, admin):
    assert f"Frozen: {shredded.folder.path}\n" in shredded.output
    assert "Originals erased: 2\n" in shredded.output
    left = list(raw_store().list(shredded.folder.vendor))
    assert left == [shredded.kept["key"]]
    events = checked(admin.get(f"/api/files/{shredded.first['id']}/events"), 200)["items"]
    assert "shredded" in events[-1]["note"]


def test_the_tables_answer_and_nothing_opens(shredded):
    member, table = shredded.member, shredded.folder.table
    [[email, phone]] = member.sql(f"SELECT email, phone FROM gold.{table} WHERE id = 1")
    assert (email[:4], phone) == ("enc:", "***-***-0001")
    answers = [
        repr(member.sql(f"SELECT * FROM bronze.{table}")),
        member.get(f"{shredded.folder.url}/rows").text,
        member.get(f"/api/files/{shredded.first['id']}/rejects").text,
    ]
    for answer in answers:
        assert "enc:" in answer
        assert "@example.com" not in answer


def test_all_else_answers_409(shredded, admin):
    folder, file = shredded.folder.url, f"/api/files/{shredded.first['id']}"
    answers = {
        "upload": admin.post(f"{folder}/files", files={"file": ("more.csv", SECOND)}),
        "contract": admin.put(f"{folder}/contract", content="dataset: no_personal_fields"),
        "dry run": admin.put(f"{folder}/contract?dryRun=true", content=CONTRACT),
        "reading": admin.patch(folder, json={"reading": {"delimiter": ";"}}),
        "reprocess": admin.post(f"{file}/reprocess"),
        "archive": admin.post(f"{file}/archive"),
        "original": admin.get(f"{file}/original"),
    }
    assert {name: each.status_code for name, each in answers.items()} == dict.fromkeys(answers, 409)


@jobs_in_process()
def test_a_file_can_still_be_deleted(shredded, admin):
    checked(admin.delete(f"/api/files/{shredded.second['id']}"), 202)
    assert admin.wait_settled(shredded.second)["status"] == "deleted"
    assert admin.sql(f"SELECT id FROM gold.{shredded.folder.table} ORDER BY id") == [[1], [4]]


def test_the_key_is_listed_as_shredded(shredded, stack):
    listed = stack.run("pii", "keys").stdout
    assert f"{KEY}: shredded since" in listed
    assert f"  {shredded.folder.path}\n" in listed
    assert stack.env[KEY] not in listed
