import io
from datetime import UTC, datetime

import asyncssh
import paramiko
import pytest
from sqlalchemy import update

from lakedock.access.sign_in import TRIES_FROM_ONE_ADDRESS
from lakedock.inbox.sftp.server import listen
from lakedock.registry.db import transaction
from registry_schema import Token
from tests.support.sftp import new_key, paramiko_client, serving
from tests.support.site import PASSWORD, Html, refusal

CSV = b"a,b\n1,2\n"


def is_let_in(port, email, token):
    try:
        with paramiko_client(port, email, token):
            return True
    except paramiko.AuthenticationException:
        return False


def new_token(vendor, **limits):
    tokens = f"/api/users/{vendor.person.id}/tokens"
    return vendor.person.api.post(tokens, json={"name": "job", **limits}).json


def test_only_a_vendors_own_token_is_a_password(site, port, vendor):
    me, colleague = vendor.person, site.person("vendor", vendor=vendor.folder.vendor)
    assert is_let_in(port, me.email.upper(), me.token)
    assert not is_let_in(port, me.email, PASSWORD)
    assert not is_let_in(port, me.email, colleague.token)
    assert not is_let_in(port, site.admin.email, site.admin.token)


def test_wrong_tokens_are_throttled_but_a_key_still_works(site, port, vendor):
    me = vendor.person
    for _ in range(TRIES_FROM_ONE_ADDRESS):
        assert not is_let_in(port, me.email, "wrong")
    assert not is_let_in(port, me.email, me.token)
    assert site.audit(actor=me.email, action="sftp:sign_in")[0]["outcome"] == "throttled"
    assert vendor.openssh.sftp("ls").returncode == 0


@pytest.mark.parametrize("end", ["revoked_at", "expires_at"])
def test_a_tokens_end_reaches_a_file_that_is_open(port, vendor, end):
    token = new_token(vendor)
    with vendor.connect(token["token"]) as sftp:
        with sftp.open("/main/data/a.csv", "wb", bufsize=0) as file, transaction() as session:
            file.write(CSV)
            session.execute(
                update(Token).filter_by(id=token["id"]).values({end: datetime.now(UTC)})
            )
        with pytest.raises(PermissionError):
            sftp.listdir("/")
    assert vendor.files() == []
    for _ in range(TRIES_FROM_ONE_ADDRESS):
        assert not is_let_in(port, vendor.person.email, token["token"])
    assert is_let_in(port, vendor.person.email, vendor.person.token)


def test_a_scoped_token_reaches_only_its_folder(site, vendor):
    site.folder(vendor.folder.vendor, code="other")
    with vendor.connect() as sftp:
        sftp.putfo(io.BytesIO(CSV), "/main/for_the_inbox.csv")
    with vendor.connect(
        new_token(vendor, scopes=[f"upload:{vendor.folder.path}"])["token"]
    ) as sftp:
        assert sftp.listdir("/main") == ["data"]
        sftp.putfo(io.BytesIO(CSV), "/main/data/a.csv")
        with pytest.raises(FileNotFoundError):
            sftp.open("/main/other/a.csv", "wb")
        with pytest.raises(PermissionError, match="scopes"):
            sftp.open("/main/a.csv", "wb")
    assert len(vendor.files()) == 1


def test_a_key_stops_working_with_its_user_or_when_revoked(site, vendor):
    user = f"/api/users/{vendor.person.id}"
    for active in (False, True):
        site.admin.api.patch(user, json={"active": active})
        assert (vendor.openssh.sftp("ls").returncode == 0) is active
    assert site.admin.api.delete(f"{vendor.keys}/{vendor.key['id']}").status_code == 204
    assert "Permission denied" in vendor.openssh.sftp("ls").stderr


def test_paramiko_is_cut_off_with_its_key_and_then_falls_back_on_a_token(site, port, vendor):
    def connect(ssh, **more):
        directory = vendor.openssh.directory
        ssh.load_system_host_keys(directory / "known_hosts")
        key = paramiko.Ed25519Key(filename=directory / "id")
        only_these = {"allow_agent": False, "look_for_keys": False}
        ssh.connect("127.0.0.1", port, vendor.person.email, pkey=key, **only_these, **more)
        return ssh.open_sftp()

    with paramiko.SSHClient() as ssh:
        sftp = connect(ssh)
        assert sftp.listdir("/") == ["main"]
        site.admin.api.delete(f"{vendor.keys}/{vendor.key['id']}")
        with pytest.raises(PermissionError, match="no longer"):
            sftp.open("/main/data/a.csv", "wb")
    with paramiko.SSHClient() as ssh:
        assert connect(ssh, password=vendor.person.token).listdir("/") == ["main"]


def test_the_host_key_outlives_a_restart(site, vendor):
    before = site.admin.api.get("/api/sftp").json["hostKeys"]
    with (
        serving(lambda: listen("127.0.0.1", 0)) as again,
        paramiko.Transport(("127.0.0.1", again)) as transport,
    ):
        transport.connect()
        shown = transport.get_remote_server_key().fingerprint
    assert shown in [key["fingerprint"] for key in before]
    assert site.admin.api.get("/api/sftp").json["hostKeys"] == before


def test_only_one_strong_public_key_is_taken(vendor, tmp_path):
    def add(text):
        return vendor.person.api.post(vendor.keys, json={"name": "more", "publicKey": text})

    good = new_key(tmp_path / "good")
    weak = new_key(tmp_path / "weak", "ssh-rsa", key_size=1024)
    for text in ("", "ssh-ed25519 AAAA", good + weak, weak, (tmp_path / "good").read_text()):
        assert refusal(add(text)) == (422, "invalid_public_key")
    as_putty_saves_it = asyncssh.import_public_key(good).export_public_key("rfc4716").decode()
    assert add(as_putty_saves_it).json["publicKey"] == good.strip()
    assert refusal(add(good)) == (409, "duplicate_key")


def test_the_pages_show_the_host_key_and_manage_keys(site, vendor, tmp_path):
    browser, url = vendor.person.browser(), f"/users/{vendor.person.id}/ssh-keys"
    public = new_key(tmp_path / "new")
    private = (tmp_path / "new").read_text()

    refused = browser.submit(url, "SshKeyForm", key_name="Billing", public_key=private)
    browser.submit(url, "SshKeyForm", key_name="Billing", public_key=public)
    browser.submit(f"{url}/{vendor.key['id']}/revoke")

    assert "This is a private key" in refused.text
    assert private.splitlines()[1] not in refused.text
    host_key = site.admin.api.get("/api/sftp").json["hostKeys"][0]["fingerprint"]
    admins_page = site.admin.browser().get(f"/admin/people/{vendor.person.id}")
    for text in (Html(browser.get("/account")).text, Html(admins_page).text):
        assert host_key in text
        assert asyncssh.import_public_key(public).get_fingerprint() in text
        assert vendor.key["fingerprint"] not in text
