import os
from datetime import UTC, datetime, timedelta

import asyncssh
import pytest
from sqlalchemy import select

from lakedock import intake
from lakedock.inbox.sources import polling
from lakedock.registry.db import transaction
from registry_schema.inbox import Delivery
from tests.support.pipeline import settings_with
from tests.support.sources import AddedSource


@pytest.fixture
def add(site, server):
    def add(**changes):
        folder = site.folder()
        return AddedSource(site, folder, server.source(folder, schedule="0 0 1 1 *") | changes)

    return add


def write(server, name, text, day=1):
    (server.directory / name).write_text(text)
    os.utime(server.directory / name, (day * 86400, day * 86400))


def time_to_next_poll(state):
    return datetime.fromisoformat(state["nextPollAt"]) - datetime.now(UTC)


def test_each_version_is_taken_once_and_the_oldest_first(server, add):
    source = add(pattern="*.csv")
    for name, day in {"a.csv": 3, "B.CSV": 1, "c.csv": 2, ".d.csv": 1, "e.txt": 1}.items():
        write(server, name, f"day\n{day}\n", day)
    (server.directory / "directory.csv").mkdir()
    first = [("B.CSV", "day\n1\n"), ("c.csv", "day\n2\n"), ("a.csv", "day\n3\n")]

    state = source.poll_twice()
    assert (state["status"], state["lastError"]) == ("working", None)
    assert source.loaded() == first

    write(server, "c.csv", "day\n4\n", 4)
    source.poll_twice()
    source.poll_twice()
    assert source.loaded() == [*first, ("c.csv", "day\n4\n")]


def test_a_growing_file_waits_and_is_looked_at_again_soon(server, add):
    source = add()
    write(server, "a.csv", "n\n1\n")
    source.poll()
    assert timedelta(0) < time_to_next_poll(source.poll()) <= timedelta(seconds=60)
    source.let_settle()
    write(server, "a.csv", "n\n1\n2\n")
    source.poll()
    assert (source.loaded(), source.seen()) == ([], {"a.csv": "waiting"})

    source.let_settle()
    assert source.poll()["nextPollAt"].endswith("-01-01T00:00:00Z")
    assert source.loaded() == [("a.csv", "n\n1\n2\n")]


def test_a_newer_file_waits_for_an_older_one_that_came_later(server, add):
    source = add()
    write(server, "new.csv", "n\n2\n", 2)
    source.poll()
    source.let_settle()
    write(server, "old.csv", "n\n1\n", 1)
    source.poll_twice()
    assert [name for name, _ in source.loaded()] == ["old.csv", "new.csv"]


def test_a_file_that_keeps_growing_holds_up_no_other(server, add):
    source = add()
    write(server, "whole.csv", "n\n1\n", 2)
    for day in (1, 3):
        source.let_settle()
        write(server, "growing.csv", "n\n" * day, day)
        source.poll()
    assert source.seen() == {"whole.csv": "taken", "growing.csv": "waiting"}


def test_a_file_that_grows_while_it_is_read_is_left(server, add):
    source = add()
    write(server, "a.csv", "n\n1\n")
    server.on_read = lambda file: write(server, "a.csv", "n\n1\n2\n")
    assert source.poll_twice()["lastError"] is None
    assert source.loaded() == []

    server.on_read = lambda file: None
    source.poll_twice()
    assert source.loaded() == [("a.csv", "n\n1\n2\n")]


def test_a_poll_that_dies_just_after_storing_a_file_doubles_nothing(server, add, monkeypatch):
    source, receive = add(), intake.receive
    for day in (1, 2):
        write(server, f"{day}.csv", f"n\n{day}\n", day)

    def receive_and_die(*arguments, **options):
        receive(*arguments, **options)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(intake, "receive", receive_and_die)
        with pytest.raises(SystemExit):
            source.poll_twice()
    assert source.seen() == {"1.csv": "waiting", "2.csv": "waiting"}

    source.poll()
    assert source.loaded() == [("1.csv", "n\n1\n"), ("2.csv", "n\n2\n")]


def test_a_refused_file_is_reported_once_and_can_be_tried_again(site, server, add):
    source = add()
    write(server, "large.csv", "n\n" * 1000, 1)
    write(server, "small.csv", "n\n1\n", 2)
    with settings_with(UPLOAD_MAX_MB="0.001"):
        assert "large.csv: The file is larger" in source.poll_twice()["lastError"]
        source.poll_twice()
    assert source.seen() == {"large.csv": "refused", "small.csv": "taken"}
    assert source.failures() == [("source.failed", "file_refused")]

    assert site.admin.api.post(f"{source.url}/poll").json["status"] == "polling"
    source.poll_twice()
    assert [name for name, _ in source.loaded()] == ["small.csv", "large.csv"]


def test_newer_files_wait_for_one_that_cannot_be_read(server, add):
    def refuse_old(file):
        if b"old" in os.fsencode(file.name):
            raise asyncssh.SFTPPermissionDenied("No")

    source, server.on_read = add(), refuse_old
    write(server, "old.csv", "n\n1\n", 1)
    write(server, "new.csv", "n\n2\n", 2)
    assert "did not let Lakedock read old.csv" in source.poll_twice()["lastError"]
    assert source.loaded() == []


def test_an_outage_is_reported_once_and_a_success_ends_it(server, add):
    source = add(credentials={"password": "wrong"})
    state = source.poll_twice()
    assert (state["status"], state["lastSuccessAt"]) == ("failing", None)
    assert "Check the user name" in state["lastError"]
    assert source.failures() == [("source.failed", "remote_refused")]

    source.change(credentials={"privateKey": server.client_key.export_private_key().decode()})
    assert source.poll()["status"] == "working"

    source.change(location=server.location(directory="missing"))
    assert "does not exist" in source.poll()["lastError"]
    assert len(source.failures()) == 2


def test_a_server_with_another_host_key_gets_no_password(server, add):
    same_type, other_type = map(
        asyncssh.generate_private_key, ("ssh-ed25519", "ecdsa-sha2-nistp384")
    )
    pins = [key.export_public_key().decode() for key in (same_type, other_type)]
    for pin in (*pins, same_type.get_fingerprint()):
        state = add(location=server.location(hostKey=pin)).poll()
        assert state["lastErrorCode"] == "wrong_host_key"
    assert server.passwords_seen == []

    for key in (server.host_key, server.second_host_key):
        pinned = add(location=server.location(hostKey=key.get_fingerprint()))
        assert pinned.poll()["status"] == "working"


def test_a_listing_may_differ_from_stat_in_time_but_not_in_size(server, add):
    source = add()
    write(server, "a.csv", "n\n1\n")
    server.on_stat = lambda attributes: setattr(attributes, "size", 9)
    assert "two sizes for a.csv" in source.poll_twice()["lastError"]
    server.on_stat = lambda attributes: setattr(attributes, "mtime", 9)
    source.poll_twice()
    assert source.loaded() == [("a.csv", "n\n1\n")]


def test_the_guard_is_asked_again_at_each_poll(server, add):
    source = add()
    with settings_with(LAKEDOCK_OUTBOUND_ALLOW=""):
        assert source.poll()["lastErrorCode"] == "address_refused"
    assert server.passwords_seen == []


def test_a_pause_stops_the_poll_under_way(server, add):
    source = add()
    for day in (1, 2):
        write(server, f"{day}.csv", "n\n1\n", day)
    server.on_read = lambda file: source.change(paused=True)
    assert source.poll_twice()["status"] == "paused"
    assert source.seen() == {"1.csv": "taken", "2.csv": "waiting"}


def test_a_long_poll_gives_way_and_is_due_again_at_once(server, add, monkeypatch):
    source = add()
    write(server, "a.csv", "n\n1\n")
    monkeypatch.setattr(polling, "TURN_SECONDS", -1)
    assert source.poll_twice()["status"] == "polling"
    assert source.seen() == {"a.csv": "waiting"}


def test_a_projects_source_fills_its_inbox(server, add):
    source = add(folder=None, name="For the inbox")
    write(server, "a.csv", "n\n1\n")
    source.poll_twice()
    with transaction() as session:
        ours = select(Delivery.name, Delivery.via).filter_by(uploaded_by="source:For the inbox")
        assert session.execute(ours).all() == [("a.csv", "pick-up")]


@pytest.mark.parametrize(
    ("pattern", "name", "is_taken"),
    [
        ("orders_*.csv", "2024/01/Orders_1.CSV", True),
        ("2024/*", "2024/01/a.csv", True),
        ("2024/*", "2023/a.csv", False),
        ("*", "a.csv.filepart", False),
        ("*", "day=1/_SUCCESS", False),
        ("*.csv", "_temporary/0/part-0.csv", False),
        ("*", "_delta_log/0.json", False),
        ("*", "a.csv._COPYING_", False),
        ("*", "_orders.csv", True),
    ],
)
def test_patterns(pattern, name, is_taken):
    assert polling.matches(pattern, name) is is_taken
