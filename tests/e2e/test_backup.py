"""A backup taken while a stack works, and the stack that is restored from it."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from pyiceberg.table import StaticTable

from lakedock_cli.stack.home import Home
from tests.support.api import Api, checked, random_code
from tests.support.backups import files_holding, rows_of
from tests.support.personal import set_contract
from tests.support.stack import Stack, lakedock
from tests.support.views import SavedView, grant
from tests.support.waiting import wait_for

pytestmark = pytest.mark.deployment

CONTRACT = """
model:
  fields:
    - {name: email, type: string, pii: true, masking: encrypt, security_groups: [support]}
"""


@pytest.fixture
def home(tmp_path):
    yield tmp_path / "home"
    lakedock("down", home=tmp_path / "home")


@contextmanager
def uploading(api, folders):
    """Keep each folder busy. Yields the accepted files, and fails if one is refused."""
    accepted, stop = [], threading.Event()

    def send():
        for number in itertools.count(100):
            folder = folders[number % len(folders)]
            accepted.append(api.upload(folder, f"{number}.csv", f"id\n{number}\n", wait=False))
            if stop.wait(2):
                return

    with ThreadPoolExecutor() as pool:
        sender = pool.submit(send)
        try:
            yield accepted
        finally:
            stop.set()
        sender.result()


def files_of_tables(backup):
    """Every file that a query of the backed-up tables would open. They must be in their home."""
    for row in rows_of(backup, "iceberg_tables"):
        table = StaticTable.from_metadata(row["metadata_location"])
        for snapshot in table.snapshots():
            for manifest in snapshot.manifests(table.io):
                entries = manifest.fetch_manifest_entry(table.io, discard_deleted=True)
                yield from (entry.data_file.file_path for entry in entries)


def test_a_backup_taken_during_uploads_restores_into_a_working_stack(home, tmp_path):
    stack = Stack.start(home)
    admin = Api(stack.url, stack.token)
    orders = admin.make_folder(code="orders")
    stock, people, keyless = (
        admin.make_folder(orders.vendor, code=code) for code in ("stock", "people", "keyless")
    )
    analyst = admin.make_user("analyst", groups=["support"])
    grant(admin, analyst, orders)
    marker = random_code("erased")
    admin.upload(orders, "first.csv", "id\n1\n", wait=False)
    doomed = admin.upload(stock, "doomed.csv", f"id\n{marker}\n", wait=False)
    set_contract(admin, people, CONTRACT)
    admin.upload(people, "people.csv", "email\nann@example.com\n")
    set_contract(admin, keyless, f"pii_key: test_other{CONTRACT}")
    admin.upload(keyless, "people.csv", "email\nbob@example.com\n")
    admin.wait_idle(orders)
    admin.wait_idle(stock)
    view = SavedView(analyst, f"SELECT count(*) AS n FROM gold.{orders.table}").settle()

    backups = {}

    def back_up_in_mid_load():
        backup = tmp_path / f"backup_{len(backups)}"
        backups[backup] = list(accepted)
        stack.run("backup", backup)
        running = [job for job in rows_of(backup, "jobs") if job["state"] == "running"]
        loading = any(job["kind"] == "process" and job["steps_done"] != "0" for job in running)
        return loading and backup

    checked(admin.delete(f"/api/files/{doomed['id']}"), 202)
    view.rebuild()
    with uploading(admin, [orders, stock]) as accepted:
        wait_for(lambda: accepted)
        backup = wait_for(back_up_in_mid_load, what="a backup that cuts through a load")
    stack.run("down")

    secrets = Home(home).read("secrets")
    keys = [value for name, value in stack.env.items() if name.startswith("LAKELOGIC_PII_")]
    assert files_holding(backup, *keys, *secrets.values()) == []
    assert "takes only an empty home" in stack.run("restore", backup, check=False).stderr

    shutil.rmtree(home)
    home.mkdir()
    Home(home).write("secrets", {name: secrets[name] for name in ("pii_key", "pii_salt")})
    assert "earlier value of LAKELOGIC_PII_KEY_TEST_OTHER." in stack.run("restore", backup).stderr
    needed = {path.partition(f"{home}/")[2] for path in files_of_tables(backup)}
    assert needed
    assert [name for name in needed if not (home / name).is_file()] == []

    stack = Stack.start(home)
    admin.base_url = analyst.base_url = stack.url  # With the tokens that they had before.
    for folder in (orders, stock):
        admin.wait_idle(folder)
    known = {row["id"] for row in rows_of(backup, "files")}
    assert {file["id"] for file in backups[backup]} <= known
    kept = [file for file in accepted if file["id"] in known]
    assert {admin.file(file)["status"] for file in kept} == {"processed"}
    assert admin.file(doomed)["status"] == "deleted"
    assert files_holding(home / "raw", marker) + files_holding(home / "warehouse", marker) == []
    assert analyst.sql(f"SELECT email FROM gold.{people.table}") == [["ann@example.com"]]

    assert admin.upload(orders, "new.csv", "id\n2\n")["status"] == "processed"
    numbers = [int(file["name"].removesuffix(".csv")) for file in kept]
    expected = [1, 2, *(number for number in numbers if number % 2 == 0)]
    assert analyst.sql(f"SELECT id FROM gold.{orders.table} ORDER BY id") == [[n] for n in expected]
    assert view.rebuild().settle().rows() == [[len(expected)]]

    # Each start draws that folder's key anew, so the old one is lost.
    assert analyst.sql(f"SELECT email FROM gold.{keyless.table}")[0][0].startswith("enc:")
    assert "has changed" in admin.upload(keyless, "more.csv", "email\ncat@example.com\n")["error"]
    set_contract(admin, keyless, CONTRACT)
    assert analyst.sql(f"SELECT email FROM gold.{keyless.table}") == [["bob@example.com"]]

    assert "Checked 4 of 4 folders, and found 0 breaches." in stack.run("verify").stdout
