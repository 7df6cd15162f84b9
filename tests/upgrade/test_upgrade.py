"""The present code opens the home that each release filled, and the backup that it took."""

import shutil
from functools import cache
from itertools import product
from types import SimpleNamespace

import pytest

from tests.support.api import Api, checked
from tests.support.saving import as_xlsx
from tests.upgrade import sample_lake
from tests.upgrade.checkout import REPOSITORY, Checkout, extract
from tests.upgrade.sample_lake import (
    CLAIMS,
    FILES,
    FOLDERS,
    LOADING,
    ORDERS,
    PAYMENTS,
    PEOPLE,
    PRICES,
    REBUILDING,
    SHEETS,
    VIEW,
)

# The first test also waits for a release to be installed, and for two stacks to start.
pytestmark = [pytest.mark.upgrade, pytest.mark.timeout(1800)]

# Each release and its commit.
RELEASES = {
    "0.1.0": "439c40a",
}

ALL_VERIFIED = f"Checked {len(FOLDERS)} of {len(FOLDERS)} folders, and found 0 breaches."


def sign_in(url, sample):
    return {name: Api(url, token) for name, token in sample.tokens.items()}


def store_with(commit, tmp_path_factory):
    """Have a release fill a home and back it up."""
    code, data = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("upgrade")
    extract(commit, code)
    release = Checkout(code, data / "home")
    try:
        status = release.start()
        admin = Api(status["url"], release.run("token").strip())
        sample = sample_lake.fill(admin)
        seen = sample_lake.observe(sign_in(status["url"], sample), sample)
        scheduler = status["services"]["scheduler"]["pid"]
        file_id, job_id = sample_lake.leave_jobs_unfinished(admin, scheduler)
    finally:
        release.run("down")
    release.run("backup", data / "backup")
    shutil.rmtree(code)  # Nothing that was stored may depend on the old installation.
    shutil.copy(release.home / "secrets.json", data)
    release.home.rename(data / "stopped")
    return SimpleNamespace(
        data=data, sample=sample, seen=seen, unfinished_file=file_id, unfinished_job=job_id
    )


@pytest.fixture(scope="module", params=list(product(RELEASES, ["home", "backup"])), ids="-".join)
def case(request):
    release, source = request.param
    return SimpleNamespace(commit=RELEASES[release], source=source)


@pytest.fixture(scope="module")
def stored_by(tmp_path_factory):
    """Run each release only once, for both of its cases."""
    return cache(lambda commit: store_with(commit, tmp_path_factory))


@pytest.fixture(scope="module")
def released(case, stored_by):
    """A release's stopped home, its backup, and what its API showed of them."""
    return stored_by(case.commit)


@pytest.fixture(scope="module")
def upgraded(case, released):
    """The present code, running on that home or on the restored backup, at the same path."""
    data = released.data
    present = Checkout(REPOSITORY, data / "home")
    try:
        if case.source == "home":
            (data / "stopped").rename(present.home)
        else:
            present.home.mkdir()
            shutil.copy(data / "secrets.json", present.home)
            present.run("restore", data / "backup")
        users = sign_in(present.start()["url"], released.sample)
        for folder in FOLDERS:
            users["admin"].wait_idle(folder)
        # These are recorded before any test changes the lake.
        seen = sample_lake.observe(users, released.sample)
        yield SimpleNamespace(**users, run=present.run, seen=seen, verified=present.run("verify"))
    finally:
        present.run("down")
        present.home.rename(data / f"upgraded-{case.source}")  # Its logs explain a failure.


def without_new_keys(value, earlier):
    """Drop the keys that `earlier` lacks, at any depth, since a release may add to an answer."""
    if isinstance(value, dict) and isinstance(earlier, dict):
        return {key: without_new_keys(value[key], earlier[key]) for key in earlier if key in value}
    if isinstance(value, list) and isinstance(earlier, list) and len(value) == len(earlier):
        return list(map(without_new_keys, value, earlier))
    return value


def test_the_release_stored_each_case(released):
    seen = released.seen
    files = {
        file["name"]: file
        for folder in sample_lake.SETTLED_FOLDERS
        for file in seen[f"{folder.url}/files"]["items"]
    }
    statuses = {name: file["status"] for name, file in files.items()}
    special = {"archived.csv": "archived", "failed.csv": "failed"}
    assert statuses == dict.fromkeys(files, "processed") | special
    assert files["march.csv"]["warnings"]
    assert any("qty" in warning for warning in files["april.csv"]["warnings"])
    assert files["stock.csv"]["counts"] == {"read": 5, "silver": 3, "duplicates": 0, "rejected": 2}
    assert seen[f"gold.{ORDERS.table}"]["rows"][0] == [1, "2024-03-13", 1234.5, "1", "02134"]
    [change] = seen[f"/api/jobs/{released.sample.job_ids['dry run']}"]["result"]["changes"]
    assert (change["before"]["rejected"], change["after"]["rejected"]) == (2, 3)


def test_rows_files_jobs_and_users_are_the_same(released, upgraded):
    # A folder with personal data has its silver and gold written again.
    upgraded.seen[PEOPLE.url]["refreshedAt"] = released.seen[PEOPLE.url]["refreshedAt"]
    for asked, earlier in released.seen.items():
        assert without_new_keys(upgraded.seen[asked], earlier) == earlier, asked


def test_verify_passes(upgraded):
    assert ALL_VERIFIED in upgraded.verified


def test_originals_are_unchanged(released, upgraded):
    for name, (_, content) in FILES.items():
        original = upgraded.vendor.get(f"/api/files/{released.sample.file_ids[name]}/original")
        assert original.content == (content if isinstance(content, bytes) else content.encode())


def test_an_encrypted_field_opens_only_for_its_group(upgraded):
    query = f"SELECT email FROM gold.{PEOPLE.table} WHERE id = 1"
    assert upgraded.member.sql(query) == [["ann@example.com"]]
    assert upgraded.analyst.sql(query)[0][0].startswith("enc:")


def test_rows_that_a_mask_had_merged_are_back(upgraded):
    assert upgraded.admin.sql(f"SELECT count(*), sum(paid) FROM gold.{PAYMENTS.table}") == [
        [3, 150]
    ]


def test_a_folder_that_was_read_as_windows_1252_stays_so(released, upgraded):
    admin = upgraded.admin
    assert checked(admin.get(PRICES.url), 200)["reading"]["encoding"] == "windows-1252"
    assert admin.upload(PRICES, "unicode.csv", "item,n\nŁódź,2\n")["status"] == "processed"
    checked(admin.post(f"/api/files/{released.sample.file_ids['western.csv']}/reprocess"), 202)
    admin.wait_idle(PRICES)
    assert admin.sql(f"SELECT item FROM gold.{PRICES.table} ORDER BY n") == [["£5"], ["Łódź"]]


def test_unfinished_jobs_finish(released, upgraded):
    admin = upgraded.admin
    file = admin.file(released.unfinished_file)
    assert (file["status"], file["counts"]["silver"]) == ("processed", 1)
    assert admin.sql(f"SELECT id FROM gold.{LOADING.table} ORDER BY id") == [[1.0], [2.5]]

    job = checked(admin.get(f"/api/jobs/{released.unfinished_job}"), 200)
    assert (job["state"], job["result"]["applied"]) == ("done", True)
    [change] = job["result"]["changes"]
    assert (change["before"]["rejected"], change["after"]["rejected"]) == (0, 1)
    assert admin.sql(f"SELECT id FROM gold.{REBUILDING.table} ORDER BY id") == [[2], [3]]


def test_reading_a_file_again_retypes_no_column(released, upgraded):
    admin, table = upgraded.admin, f"gold.{CLAIMS.table}"
    before = released.seen[table]
    assert before["rows"][0] == [4.1, "$1,200.50", 850.0, 4.00638e12, "Jan 5, 2024"]

    checked(admin.post(f"/api/files/{released.sample.file_ids['claims.csv']}/reprocess"), 202)
    admin.wait_idle(CLAIMS)

    file = admin.file(released.sample.file_ids["claims.csv"])
    assert not any(notice["code"] in ("other", "not_reprocessed") for notice in file["notices"])
    after = checked(admin.post("/api/query", json={"sql": f"SELECT * FROM {table}"}), 200)
    assert {"columns": after["columns"], "rows": sorted(after["rows"], key=repr)} == before


def test_a_stored_workbook_gains_no_sheet_but_a_new_one_loads_them_all(released, upgraded):
    admin, ids = upgraded.admin, f"SELECT id FROM gold.{SHEETS.table} ORDER BY id"
    checked(admin.post(f"/api/files/{released.sample.file_ids['months.xlsx']}/reprocess"), 202)
    admin.wait_idle(SHEETS)
    assert admin.sql(ids) == [[1]]

    workbook = as_xlsx([["id", "n"], [3, 30]], April=[["id", "n"], [4, 40]])
    assert admin.upload(SHEETS, "spring.xlsx", workbook)["status"] == "processed"
    assert admin.sql(ids) == [[1], [3], [4]]


def test_an_earlier_vendor_gets_a_pgp_key(upgraded):
    key = upgraded.vendor.get("/api/vendors/acme/pgp-key").raise_for_status().text
    assert key.startswith("-----BEGIN PGP PUBLIC KEY BLOCK-----")


def test_new_work_builds_on_what_was_stored(released, upgraded):
    vendor, member = upgraded.vendor, upgraded.member
    archived = released.sample.file_ids["archived.csv"]
    checked(vendor.post(f"/api/files/{archived}/restore"), 202)
    # Ann's row comes again, and gold holds it once only if her token and hash are as before.
    people = "id,email,tax_id\n1,ann@example.com,T-1\n3,cat@example.com,T-3\n"
    assert vendor.upload(PEOPLE, "more.csv", people)["status"] == "processed"
    assert member.sql(f"SELECT id, email FROM gold.{PEOPLE.table} ORDER BY id") == [
        [1, "ann@example.com"],
        [2, "bob@example.com"],
        [3, "cat@example.com"],
    ]

    vendor.wait_idle(ORDERS)
    assert vendor.file(archived)["status"] == "processed"
    checked(member.post(f"{sample_lake.VIEW_URL}/rebuild"), 202)
    sample_lake.wait_for_view(member)
    assert member.sql(f"SELECT n FROM gold.view__{VIEW}") == [[4]]
    assert ALL_VERIFIED in upgraded.run("verify")
