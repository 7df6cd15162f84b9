"""Messages are made by GnuPG itself."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from lakedock.errors import FileError
from lakedock.registry.db import transaction
from lakedock.registry.pgp_keys import readable_copy
from registry_schema import File
from tests.support.pipeline import settings_with
from tests.support.saving import as_zip
from tests.support.site import refusal, upload_of

CSV = b"id,city\n1,Rome\n"


@pytest.fixture(scope="module")
def gpg():
    # The path of its agent's socket must be short.
    with tempfile.TemporaryDirectory() as home:

        def run(*arguments, content=b"", to=None):
            if to:
                (key := Path(home, "to.asc")).write_text(to)
                arguments = ("--encrypt", "--recipient-file", key, *arguments)
            command = ["gpg", "--homedir", home, "--batch", "--passphrase", "", *arguments]
            return subprocess.run(command, input=content, capture_output=True, check=True).stdout

        try:
            for name in ("vendor", "stranger"):
                run("--quick-generate-key", f"{name}@example.com", "ed25519", "sign")
            yield run
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


@pytest.fixture
def folder(site):
    return site.folder()


@pytest.fixture
def key(site, folder):
    return site.admin.api.get(f"/api/vendors/{folder.vendor}/pgp-key").text


def content_of(file, scratch):
    with transaction() as session:
        vendor_id = session.get_one(File, file["id"]).folder.project.vendor_id
    with readable_copy(file["key"], vendor_id, scratch) as path:
        return path.read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--armor"],
        ["--sign"],
        ["--throw-keyids"],
        ["--compress-algo", "none"],
        ["--compress-algo", "zip"],
    ],
    ids=" ".join,
)
def test_an_encrypted_file_is_read_and_kept_as_it_was_sent(
    site, gpg, folder, key, tmp_path, options
):
    message = gpg(*options, content=CSV, to=key)
    file = site.upload(folder, "a.csv.gpg", message)

    assert content_of(file, tmp_path) == CSV
    assert site.admin.api.get(f"/api/files/{file['id']}/original").data == message


def test_a_message_for_another_vendor_or_one_that_was_cut_gives_no_rows(
    site, gpg, folder, key, tmp_path
):
    message = gpg("--compress-algo", "none", content=CSV * 50_000, to=key)
    with pytest.raises(FileError, match="encrypted to another key"):
        content_of(site.upload(site.folder(), "a.gpg", message), tmp_path)
    with pytest.raises(FileError, match="cut off or damaged"):
        content_of(site.upload(folder, "a.gpg", message[:-30]), tmp_path)
    with pytest.raises(FileError, match="several PGP messages"):
        content_of(site.upload(folder, "a.asc", gpg("--armor", content=CSV, to=key) * 2), tmp_path)


def test_a_message_that_unpacks_past_the_limit_is_refused(site, gpg, folder, key, tmp_path):
    file = site.upload(folder, "a.gpg", gpg(content=b"0" * 5_000_000, to=key))
    with (
        settings_with(UPLOAD_MAX_MB="1", LAKEDOCK_MAX_UNPACKED_RATIO="2"),
        pytest.raises(FileError, match="unpacked size"),
    ):
        content_of(file, tmp_path)


def test_an_encrypted_zip_is_split_by_the_inbox(site, gpg, folder, key):
    url = f"/api/projects/{folder.vendor}/main"
    routes = [{"file": "*.zip", "member": "a.csv", "folder": "data"}]
    site.admin.api.put(f"{url}/routes", json={"routes": routes})
    message = gpg("--armor", content=as_zip({"a.csv": CSV, "b.csv": CSV}), to=key)

    sent = site.admin.api.post(f"{url}/inbox", data=upload_of("x.zip.asc", message)).json

    assert (len(sent["files"]), sent["waiting"][0]["member"]) == (1, "b.csv")


@pytest.mark.parametrize(
    "way_in", ["/api/folders/{}/main/data/files", "/api/projects/{}/main/inbox"]
)
def test_a_required_signature_must_be_the_vendors(site, gpg, folder, key, way_in):
    api, signers = site.admin.api, f"/api/vendors/{folder.vendor}/pgp-signers"
    public = gpg("--armor", "--export", "vendor@example.com").decode()
    assert len(api.put(signers, json={"publicKey": public}).json["fingerprints"]) == 1

    def send(content):
        return api.post(way_in.format(folder.vendor), data=upload_of("a.csv", content))

    def signed(name, *options, to=key):
        return gpg("--sign", "--local-user", f"{name}@example.com", *options, content=CSV, to=to)

    for content in (CSV, gpg(content=CSV, to=key), signed("stranger"), signed("stranger", to=None)):
        assert refusal(send(content)) == (422, "pgp_signature")
    for content in (signed("vendor"), signed("vendor", "--armor"), signed("vendor", to=None)):
        assert send(content).status_code == 202
    api.delete(signers)
    assert send(CSV).status_code == 202
