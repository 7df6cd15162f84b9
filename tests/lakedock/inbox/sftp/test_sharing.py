"""One vendor cannot use up the server."""

import io
from contextlib import ExitStack

import pytest

from lakedock.inbox.sftp import spool
from tests.support.pipeline import settings_with
from tests.support.sftp import paramiko_client
from tests.support.waiting import wait_for

PUT = "put a.csv /main/data/a.csv"


@pytest.fixture
def connect(port):
    with ExitStack() as opened:
        yield lambda person: opened.enter_context(paramiko_client(port, person.email, person.token))


def test_connections_are_limited_for_a_user_and_a_vendor(site, vendor, connect):
    colleague = site.person("vendor", vendor=vendor.folder.vendor)
    other = site.person("vendor", vendor=site.folder().vendor)
    with settings_with(LAKEDOCK_MAX_TRANSFERS_PER_USER="2", LAKEDOCK_MAX_TRANSFERS_PER_VENDOR="3"):
        connect(vendor.person)
        with vendor.connect():
            assert "You have 2 SFTP connections open" in vendor.openssh.sftp(PUT).stderr
            assert connect(colleague).listdir("/") == ["main"]
        wait_for(lambda: vendor.openssh.sftp(PUT).returncode == 0, 30)
    with settings_with(LAKEDOCK_MAX_TRANSFERS_PER_VENDOR="2"):
        assert "Your vendor has 2 SFTP connections open" in vendor.openssh.sftp(PUT).stderr
        assert connect(other).listdir("/") == ["main"]
    assert len(vendor.files()) == 1


def test_a_vendors_users_share_a_limit_on_open_files(site, vendor, connect, monkeypatch):
    monkeypatch.setattr(spool, "MAX_UNFINISHED", 1)
    clients = [connect(site.person("vendor", vendor=vendor.folder.vendor)) for _ in range(3)]
    held = [client.open("/main/data/a.csv", "w") for client in clients[:2]]
    with pytest.raises(OSError, match="Too many of your vendor's files are open"):
        clients[2].open("/main/data/b.csv", "w")
    other = site.person("vendor", vendor=site.folder().vendor)
    connect(other).putfo(io.BytesIO(b"a\n1\n"), "/main/data/a.csv")
    held[0].close()
    clients[2].putfo(io.BytesIO(b"a\n1\n"), "/main/data/b.csv")


def test_a_trickle_is_ended_and_a_slow_line_beside_it_finishes(vendor, connect):
    trickle, slow = connect(vendor.person), connect(vendor.person)
    with settings_with(LAKEDOCK_TRANSFER_STALL_SECONDS="0.6"):
        stalled = trickle.open("/main/data/stalled.csv", "w")
        with (
            slow.open("/main/data/slow.csv", "w") as steady,
            pytest.raises(OSError, match="stalled, so"),
        ):
            wait_for(lambda: steady.write(b"1\n" * 2048) or stalled.write(b"1\n"), 30)
        stalled.close()
    assert [file["name"] for file in vendor.files()] == ["slow.csv"]
