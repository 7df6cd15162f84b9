"""What `backup` and `restore` refuse before they touch anything."""

import os

import pytest
from click.testing import CliRunner

from lakedock_cli.main import main
from lakedock_cli.stack.environment import given_settings
from lakedock_cli.stack.home import Home
from tests.support.backups import KEY, manifest_of, sign, write_sample


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def backup(tmp_path, home):
    return write_sample(tmp_path / "backup", home.path)


@pytest.fixture
def refusal(home):
    def refusal(command, directory, **variables):
        unset = dict.fromkeys(given_settings(os.environ))
        environment = {**unset, "LAKEDOCK_HOME": str(home.path), **variables}
        result = CliRunner().invoke(main, [command, str(directory)], env=environment)
        assert (result.exit_code, result.stdout) == (1, ""), result.output
        return result.stderr

    return refusal


def restate(**changes):
    return lambda backup: sign(backup, manifest_of(backup) | changes)


def rewrite(name, change):
    return lambda backup: (backup / name).write_bytes(change((backup / name).read_bytes()))


def remove(name):
    return lambda backup: (backup / name).unlink()


def list_file(name):
    def change(backup):
        files = manifest_of(backup)["files"]
        restate(files=files | {name: files[f"raw/{KEY}"]})(backup)

    return change


FAULTS = {
    "no manifest": (remove("manifest.json"), "There is no backup in"),
    "unfinished": (lambda backup: (backup / "UNFINISHED").touch(), "was never finished"),
    "manifest cut short": (rewrite("manifest.json", lambda c: c[:99]), "cannot be read"),
    "manifest of something else": (rewrite("manifest.json", lambda c: b"[]"), "cannot be read"),
    "manifest changed": (
        rewrite("manifest.json", lambda c: c.replace(b'"0001"', b'"0002"')),
        "manifest.json does not match its checksum",
    ),
    "no checksum": (remove("manifest.sha256"), "manifest.sha256 is missing"),
    "later format": (
        rewrite("manifest.json", lambda c: b'{"format": 2}'),
        "format 2, which a later Lakedock wrote",
    ),
    "later registry": (restate(revision="9999", lakedock="9.1"), "Lakedock 9.1, a later release"),
    "another home": (restate(home="/srv/lake"), "Set LAKEDOCK_HOME=/srv/lake"),
    "original missing": (remove(f"raw/{KEY}"), "a.csv is missing"),
    "original changed": (rewrite(f"raw/{KEY}", bytes.upper), "a.csv does not match"),
    "rows cut short": (rewrite("registry/files.tsv", lambda c: b""), "files.tsv does not match"),
    "rows without a checksum": (restate(files={}), "is not valid"),
    "path that leads out": (list_file("raw/../../outside"), "is not valid"),
    "path beside the stores": (list_file("secrets.json"), "is not valid"),
}


@pytest.mark.parametrize(("spoil", "message"), FAULTS.values(), ids=list(FAULTS))
def test_a_bad_backup_is_refused_and_no_home_is_made(refusal, home, backup, spoil, message):
    spoil(backup)
    assert message in refusal("restore", backup)
    assert not home.path.exists()


@pytest.mark.parametrize("name", ["postgres/PG_VERSION", "raw/a.csv", "notes.txt"])
def test_a_home_that_is_not_empty_is_left_alone(refusal, home, backup, name):
    (home.path / name).parent.mkdir(parents=True)
    (home.path / name).write_text("15")
    before = sorted(home.path.rglob("*"))

    assert "takes only an empty home" in refusal("restore", backup)
    assert sorted(home.path.rglob("*")) == before


def test_a_directory_without_a_stack_is_not_backed_up(refusal, tmp_path):
    assert "holds no stack" in refusal("backup", tmp_path / "new")
    assert list(tmp_path.iterdir()) == []


def test_a_backup_goes_neither_over_other_files_nor_into_the_home(refusal, home, backup):
    home.database.mkdir(parents=True)
    assert "is not empty" in refusal("backup", backup)
    assert manifest_of(backup)["revision"] == "0001"
    assert "inside the home" in refusal("backup", home.path / "warehouse" / "copy")


@pytest.mark.parametrize("command", ["backup", "restore"])
@pytest.mark.parametrize("data", ["DATABASE", "CATALOG", "RAW", "WAREHOUSE"])
def test_data_outside_the_home_is_refused(refusal, backup, command, data):
    setting = f"LAKEDOCK_{data}_URL"
    message = refusal(command, backup, **{setting: "elsewhere"})
    assert f"outside its home ({setting})" in message
    assert "point-in-time recovery" in message


def test_a_stack_that_is_down_remembers_that_its_data_is_outside(refusal, home, tmp_path):
    home.database.mkdir(parents=True)
    home.write("elsewhere", home.elsewhere({"LAKEDOCK_RAW_URL": "s3://raw", "UPLOAD_MAX_MB": "1"}))
    assert "outside its home (LAKEDOCK_RAW_URL)" in refusal("backup", tmp_path / "new")
