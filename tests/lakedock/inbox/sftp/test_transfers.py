import io
import random
import signal
from unittest import mock

import paramiko
import pytest
from sqlalchemy import select

from lakedock.inbox.sftp.spool import BLOCK, Upload
from lakedock.registry.db import transaction
from registry_schema.inbox import Delivery
from tests.support.pipeline import settings_with
from tests.support.waiting import wait_for

CSV = b"a,b\n1,2\n"


def names(vendor):
    return [file["name"] for file in vendor.files()]


def test_openssh_stores_queues_and_lists_a_file(site, vendor):
    content = random.Random(1).randbytes(3_000_000)
    (vendor.openssh.directory / "größe 1.csv").write_bytes(content)

    done = vendor.openssh.sftp("cd main/data", 'put -p "größe 1.csv"', "put -f a.csv", "ls -l")

    assert (done.returncode, done.stderr) == (0, "")
    assert " 3000000 " in done.stdout
    first, _ = vendor.files()
    assert (first["name"], first["status"]) == ("größe 1.csv", "uploaded")
    assert first["uploadedBy"] == vendor.person.email
    assert vendor.original(first) == content
    entries = site.audit(actor=vendor.person.email)
    assert [each["action"] for each in entries if each["detail"].get("via") == "SFTP"] == [
        "file:upload"
    ] * 2
    assert "sftp:sign_in" in [each["action"] for each in entries]
    assert vendor.person.api.get(vendor.keys).json["items"][0]["lastUsedAt"]


def test_scp_succeeds_only_if_the_file_is_stored(vendor):
    def scp(name):
        return vendor.openssh.run("scp", "-s", "a.csv", f"127.0.0.1:/main/data/{name}").returncode

    assert (scp("a.csv"), scp("a.exe")) == (0, 1)
    assert names(vendor) == ["a.csv"]


def test_a_temporary_name_counts_when_it_is_renamed(vendor):
    with vendor.connect() as sftp:
        for suffix in ("part", "filepart", "TMP"):
            sftp.putfo(io.BytesIO(CSV), f"/main/data/{suffix}.csv.{suffix}")
        sftp.remove("/main/data/TMP.csv.TMP")
        sftp.putfo(io.BytesIO(CSV), "/main/data/.dot.csv")
        sftp.remove("/main/data/.dot.csv")
        assert names(vendor) == []
        sftp.rename("/main/data/part.csv.part", "/main/data/part.csv")
    with vendor.connect() as sftp:
        sftp.posix_rename("/main/data/filepart.csv.filepart", "/main/data/other.csv")
        assert sftp.listdir("/main/data") == ["part.csv", "other.csv"]
    assert names(vendor) == ["part.csv", "other.csv"]
    assert list(map(vendor.original, vendor.files())) == [CSV, CSV]


def test_a_broken_off_transfer_loads_nothing(vendor, caplog):
    caplog.set_level("INFO", "lakedock.inbox.sftp")
    with vendor.connect() as sftp:
        file = sftp.open("/main/data/half.csv", "wb", bufsize=0)
        file.write(CSV)
    wait_for(lambda: "broke off" in caplog.text, 30)
    assert names(vendor) == []


def test_openssh_loads_nothing_after_ctrl_c(vendor):
    (vendor.openssh.directory / "long.csv").write_bytes(CSV * 5_000_000)
    (vendor.openssh.directory / "job").write_text("put long.csv /main/data/\n")
    with (
        mock.patch.object(Upload, "write", autospec=True, side_effect=Upload.write) as write,
        vendor.openssh.start("sftp", "-l", "4000", "-b", "job", "127.0.0.1") as slowly,
    ):
        wait_for(lambda: write.called, 60, 0.05)
        slowly.send_signal(signal.SIGINT)
        assert "interrupted" in slowly.communicate()[1]
    assert slowly.returncode == 1
    assert names(vendor) == []


def test_a_file_that_ends_with_a_block_can_be_sent_as_the_refusal_says(vendor):
    (vendor.openssh.directory / "a.csv").write_bytes(b"\n" * BLOCK)
    assert "sftp -B 32768" in vendor.openssh.sftp("put a.csv /main/data/").stderr
    vendor.openssh.run("sftp", "-B", "32768", "-b", "-", "127.0.0.1", input="put a.csv /main/data/")
    assert [each["size"] for each in vendor.files()] == [BLOCK]


def test_pieces_may_come_in_any_order_but_none_may_be_missing(vendor):
    with vendor.connect() as sftp:
        for name, offsets in {"whole.csv": (4, 0), "holed.csv": (4,)}.items():
            with sftp.open(f"/main/data/{name}", "wb", bufsize=0) as file:
                for offset in offsets:
                    file.seek(offset)
                    file.write(CSV[offset : offset + 4])
        with pytest.raises(OSError, match="did not come"):
            sftp.stat("/main/data/holed.csv")
    assert [(each["name"], vendor.original(each)) for each in vendor.files()] == [
        ("whole.csv", CSV)
    ]


REFUSALS = {
    "program": ("run.exe", CSV, "programs are not accepted"),
    "empty": ("empty.csv", b"", "is empty"),
    "too large": ("large.csv", CSV * 2000, "larger than 0.01 MB"),
}


@pytest.mark.parametrize(("name", "content", "reason"), REFUSALS.values(), ids=list(REFUSALS))
def test_a_refusal_reaches_both_clients_with_its_reason(vendor, name, content, reason):
    (vendor.openssh.directory / name).write_bytes(content)
    with settings_with(UPLOAD_MAX_MB="0.01"), vendor.connect() as sftp:
        done = vendor.openssh.sftp(f"put {name} /main/data/")
        with pytest.raises(OSError, match=reason):
            sftp.putfo(io.BytesIO(content), f"/main/data/{name}")
    assert done.returncode == 1
    assert reason in done.stderr
    assert names(vendor) == []


def test_an_outage_fails_paramiko_without_its_check_and_is_logged(site, vendor, tmp_path):
    with (
        settings_with(LAKEDOCK_RAW_URL=f"file://{tmp_path}/missing"),
        vendor.connect() as sftp,
        pytest.raises(paramiko.SSHException),
    ):
        sftp.putfo(io.BytesIO(CSV), "/main/data/a.csv", confirm=False)
    (entry,) = site.audit(actor=vendor.person.email, action="file:upload")
    assert (entry["outcome"], entry["detail"]["folder"]) == ("refused", vendor.folder.path)


def test_only_a_directory_opens_as_one(vendor):
    with vendor.connect() as sftp:
        sftp.putfo(io.BytesIO(CSV), "/main/data/a.csv")
        for path in ("/main/misspelt", "/main/data/a.csv"):
            with pytest.raises(FileNotFoundError):
                sftp._request(paramiko.sftp.CMD_OPENDIR, path)


def test_a_file_in_a_projects_directory_goes_to_its_inbox(vendor):
    with vendor.connect() as sftp:
        sftp.putfo(io.BytesIO(CSV), "/main/mixed.csv")
        assert sorted(sftp.listdir("/main")) == ["data", "mixed.csv"]
    with transaction() as session:
        delivery = session.scalars(
            select(Delivery).filter_by(uploaded_by=vendor.person.email)
        ).one()
    assert (delivery.name, delivery.via, delivery.size) == ("mixed.csv", "SFTP", len(CSV))


def test_nothing_but_the_vendors_own_folders_shows(site, vendor):
    other = site.folder(project="theirs")
    site.upload(other, "secret.csv")
    with vendor.connect() as sftp:
        for root in ("/", "..", "/../..", "/main/data/../../../.."):
            assert sftp.listdir(root) == ["main"]
        for path in ("/theirs/data", f"/../{other.path}", f"/main/../../{other.vendor}", "/etc"):
            for ask in (sftp.listdir, sftp.stat, lambda at: sftp.open(f"{at}/a.csv", "wb")):
                with pytest.raises(FileNotFoundError, match="no such"):
                    ask(path)
    assert len(site.admin.api.get(f"{other.url}/files").json["items"]) == 1


def test_what_was_sent_cannot_be_read_moved_or_linked(vendor):
    path = "/main/data/a.csv"
    with vendor.connect() as sftp:
        sftp.putfo(io.BytesIO(CSV), path)
        sftp.mkdir("/main/data")
        for ask in (
            lambda: sftp.open(path),
            lambda: sftp.remove(path),
            lambda: sftp.rename(path, "/main/data/b.csv"),
            lambda: sftp.symlink(path, "/main/data/b.csv"),
            lambda: sftp.readlink(path),
            lambda: sftp.truncate(path, 1),
            lambda: sftp.mkdir("/main/new"),
            lambda: sftp.rmdir("/main/data"),
            lambda: sftp.open("/a.csv", "wb"),
        ):
            with pytest.raises(PermissionError):
                ask()
        with pytest.raises(OSError, match="cannot be resumed"):
            sftp.open(path, "ab")
    assert names(vendor) == ["a.csv"]


def test_there_is_no_shell_and_no_forwarding(vendor, port):
    command = vendor.openssh.run("ssh", "127.0.0.1", "true")
    forward = vendor.openssh.run("ssh", "-W", f"127.0.0.1:{port}", "127.0.0.1")
    assert "exec request failed" in command.stderr
    assert "forwarding failed" in forward.stderr
