import hashlib
import io
import re
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select

from lakedock.errors import InvalidError, TooLargeError
from lakedock.intake.pending import discard_stale
from lakedock.registry.db import transaction
from lakedock.storage import raw_store
from registry_schema import File, PendingUpload
from tests.support.pipeline import events_of, settings_with


@pytest.fixture
def folder(registry):
    return registry.make_folder()


def assert_nothing_stored(folder):
    assert list(raw_store().list(folder.path)) == []
    with transaction() as session:
        assert session.scalar(select(func.count()).where(File.folder_id == folder.id)) == 0
        assert session.scalars(select(PendingUpload)).all() == []


def test_original_is_stored_under_its_key_and_its_job_is_queued(registry, folder):
    file = registry.receive(folder, b"a\n1\n", "März/Übersicht 1.csv")
    assert re.fullmatch(rf"{folder.path}/\d{{4}}/\d\d/\d\d/{file.id}/Ubersicht 1\.csv", file.key)
    assert (file.name, file.size) == ("März/Übersicht 1.csv", 4)
    assert file.sha256 == hashlib.sha256(b"a\n1\n").hexdigest()
    with raw_store().open(file.key) as original:
        assert original.read() == b"a\n1\n"
    assert registry.next_job(folder).file_id == file.id


@pytest.mark.parametrize(
    "name", ["setup.EXE", "a.csv.Sh", "run.bat. . ", "dir/x.jar", ".exe", "a.ps1\t", "a.ｅｘｅ"]
)
def test_program_is_refused(registry, folder, name):
    with pytest.raises(InvalidError, match="program"):
        registry.receive(folder, b"x", name)
    assert_nothing_stored(folder)


@pytest.mark.parametrize("name", ["exe", "example.com.csv", "a\0b.csv", ""])
def test_odd_name_is_no_program(registry, folder, name):
    assert registry.receive(folder, b"x", name).status == "uploaded"


def test_empty_file_is_refused(registry, folder):
    with pytest.raises(InvalidError, match="is empty"):
        registry.receive(folder, b"")
    assert_nothing_stored(folder)


def test_limit_is_counted_to_the_byte(registry, folder):
    with settings_with(UPLOAD_MAX_MB="1"):
        with pytest.raises(TooLargeError, match="larger than 1 MB"):
            registry.receive(folder, b"x" * (2**20 + 1))
        assert_nothing_stored(folder)
        assert registry.receive(folder, b"x" * 2**20).size == 2**20


def test_duplicate_names_the_earliest_living_file_of_its_own_folder(registry, folder):
    first, second, third = (registry.receive(folder, b"a\n1\n") for _ in range(3))
    assert [file.duplicate_of for file in (first, second, third)] == [None, first.id, first.id]
    assert registry.receive(registry.make_folder(), b"a\n1\n").duplicate_of is None
    with transaction() as session:
        assert str(first.id) in events_of(session, second)[0].note
        session.get_one(File, first.id).status = "deleted"
    assert registry.receive(folder, b"a\n1\n").duplicate_of == second.id


def test_original_of_a_killed_upload_is_discarded_in_time(registry, folder):
    kept = registry.receive(folder, b"a\n1\n")
    ages = {f"{folder.path}/old": timedelta(days=1), f"{folder.path}/new": timedelta()}
    with transaction() as session:
        for key, age in ages.items():
            raw_store().put(key, io.BytesIO(b"x"))
            session.add(PendingUpload(key=key, started_at=datetime.now(UTC) - age))
    discard_stale()
    assert set(raw_store().list(folder.path)) == {kept.key, f"{folder.path}/new"}
    with transaction() as session:
        session.delete(session.get_one(PendingUpload, f"{folder.path}/new"))
