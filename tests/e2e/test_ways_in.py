"""Files reach gold over SFTP and by pick-up, through the stack's own services."""

import io
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from hashlib import file_digest

import psutil
import pytest

from tests.support.api import checked
from tests.support.sftp import OpenSsh, VendorServer, paramiko_client
from tests.support.waiting import wait_for

MB = 1_000_000


@pytest.fixture
def folder(admin):
    return admin.make_folder()


@pytest.fixture
def vendor(admin, folder, tmp_path):
    """A client of the API, with the SFTP server's `port` and an `openssh` that has their key."""
    api = admin.make_user("vendor", vendor=folder.vendor)
    server = checked(api.get("/api/sftp"), 200)
    api.port = server["port"]
    api.openssh = OpenSsh(tmp_path, api.user["email"], api.port, server["hostKeys"])
    key = {"name": "job", "publicKey": api.openssh.public_key}
    checked(api.post(f"/api/users/{api.user['id']}/ssh-keys", json=key), 201)
    return api


def files_of(api, folder):
    return checked(api.get(f"{folder.url}/files"), 200)["items"]


def test_openssh_paramiko_and_a_source_deliver_to_gold(admin, vendor, folder, tmp_path):
    (tmp_path / "key.asc").write_text(vendor.get(f"/api/vendors/{folder.vendor}/pgp-key").text)
    (tmp_path / "a.csv").write_text("way,n\nopenssh,1\n")
    gpg = ["gpg", "--homedir", ".", "--batch", "--no-autostart", "--recipient-file", "key.asc"]
    subprocess.run([*gpg, "--encrypt", "a.csv"], cwd=tmp_path, check=True)
    assert vendor.openssh.sftp("put a.csv.gpg /main/data/").returncode == 0

    with paramiko_client(vendor.port, vendor.user["email"], vendor.token) as sftp:
        sftp.putfo(io.BytesIO(b"way,n\nparamiko,2\n"), "/main/data/b.csv")

    (tmp_path / "c.txt").write_text("way,n\nsource,3\n")
    with VendorServer(tmp_path).running() as server:
        body = server.source(folder, pattern="*.txt", settleSeconds=1)
        source = f"/api/sources/{checked(admin.post('/api/sources', json=body), 201)['id']}"
        try:
            wait_for(lambda: len(files_of(admin, folder)) == 3, what="the source's file")
        finally:
            admin.delete(source)

    admin.wait_idle(folder)
    gold = admin.sql(f"SELECT way, n FROM lake.gold.{folder.table} ORDER BY n")
    assert gold == [["openssh", 1], ["paramiko", 2], ["source", 3]]
    original = vendor.get(f"/api/files/{files_of(admin, folder)[0]['id']}/original")
    assert original.content == (tmp_path / "a.csv.gpg").read_bytes()


@pytest.mark.soak
def test_500_mb_stream_with_level_memory(stack, admin, vendor, folder, tmp_path):
    # A PDF is stored like any other file, and then costs the pipeline nothing.
    with (tmp_path / "large.pdf").open("w+b") as file:
        file.write(b"%PDF-1.7\n")
        file.truncate(500 * MB)
        file.seek(0)
        sha256 = file_digest(file, "sha256").hexdigest()
    server = psutil.Process(stack.pid("sftp"))
    sizes = [server.memory_info().rss]

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(vendor.openssh.sftp, "put large.pdf /main/data/")
        while wait([sending], timeout=0.05).not_done:
            sizes.append(server.memory_info().rss)

    assert (sending.result().returncode, sending.result().stderr) == (0, "")
    (stored,) = files_of(admin, folder)
    admin.wait_idle(folder)
    admin.delete(f"/api/files/{stored['id']}").raise_for_status()
    assert (stored["size"], stored["sha256"]) == (500 * MB, sha256)
    print(f"{sizes[0] // MB} MB before, {max(sizes) // MB} MB at most, in {len(sizes)} samples")
    assert max(sizes) - sizes[0] < 60 * MB
