import configparser
import json
import stat

import pytest

from lakedock_cli.stack.environment import given_settings, local_settings
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.ports import choose_ports
from lakedock_cli.stack.processes import marked_environment
from lakedock_cli.stack.services import SERVICES, bundled_services
from lakedock_cli.stack.templates import DEFAULTS, render_folder
from tests.support.stack import lakedock


def settings_of(path):
    home = Home(path)
    home.create()
    return {**DEFAULTS, **local_settings(home, choose_ports(home, {})), "LAKEDOCK_SPARK_JARS": "a"}


def test_secrets_are_private_lasting_and_each_homes_own(tmp_path):
    first, other = settings_of(tmp_path / "a"), settings_of(tmp_path / "b")

    assert settings_of(tmp_path / "a") == first
    for name in ("LAKELOGIC_PII_KEY", "LAKELOGIC_PII_SALT", "LAKEDOCK_SECRET_KEY"):
        assert first[name] != other[name]
    for path in (tmp_path / "a").iterdir():
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_only_settings_are_passed_on():
    passed = {"UPLOAD_MAX_MB": "1", "LAKELOGIC_PII_KEY_A": "k", "LAKEDOCK_MAX_RUNNING_JOBS": "2"}
    others = {"LAKEDOCK_TOKEN": "t", "LAKEDOCK_TEST_HOME": "h", "LAKELOGIC_PII_KEY": "", "A": "b"}
    assert given_settings(passed | others) == passed


def test_another_airflows_settings_do_not_reach_the_services(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", "sqlite:///theirs.db")
    monkeypatch.setenv("AWS_PROFILE", "lake")
    environment = marked_environment(Home(tmp_path), "scheduler")
    assert "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN" not in environment
    assert environment["AWS_PROFILE"] == "lake"


@pytest.mark.parametrize(
    ("given", "left_out"),
    [
        (["LAKEDOCK_SPARK_URL"], {"spark"}),
        (["LAKEDOCK_AIRFLOW_URL"], {"airflow-api", "dag-processor", "scheduler"}),
        (["LAKEDOCK_DATABASE_URL"], set()),
        (
            ["LAKEDOCK_DATABASE_URL", "LAKEDOCK_CATALOG_URL", "LAKEDOCK_AIRFLOW_DATABASE_URL"],
            {"postgres"},
        ),
    ],
)
def test_an_address_replaces_the_bundled_service(given, left_out):
    bundled = {service.name for service in bundled_services(dict.fromkeys(given, "elsewhere"))}
    assert set(SERVICES) - bundled == left_out


def test_awkward_passwords_survive_each_format(tmp_path):
    url = "postgresql+psycopg://me:a%40b%5C$c@db.example:5/cat?sslmode=require"
    settings = settings_of(tmp_path) | {
        "LAKEDOCK_CATALOG_URL": url,
        "LAKEDOCK_AIRFLOW_DATABASE_URL": url,
        "LAKEDOCK_AIRFLOW_PASSWORD": 'say "hi"',
    }
    for folder in ("airflow", "trino"):
        render_folder(folder, tmp_path / folder, settings)

    airflow = configparser.ConfigParser()
    airflow.read(tmp_path / "airflow" / "airflow.cfg")
    assert airflow["database"]["sql_alchemy_conn"] == url
    assert json.loads((tmp_path / "airflow" / "passwords.json").read_text()) == {
        "admin": 'say "hi"'
    }
    lake = (tmp_path / "trino" / "catalog" / "lake.properties").read_text()
    assert "connection-url=jdbc:postgresql://db.example:5/cat?sslmode=require\n" in lake
    assert "connection-password=a@b\\\\$c\n" in lake


def test_a_missing_setting_is_named(tmp_path):
    with pytest.raises(StackError, match="needs LAKEDOCK_POSTGRES_PORT"):
        render_folder("postgres", tmp_path, DEFAULTS)


def test_a_home_that_file_urls_cannot_name_is_refused(tmp_path):
    with pytest.raises(StackError, match="may not contain #"):
        Home(tmp_path / "lake#2").create()


def test_a_relative_path_is_taken_from_the_callers_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = given_settings({"LAKEDOCK_SYSTEM_FILE": "system.yaml"})
    assert given == {"LAKEDOCK_SYSTEM_FILE": str(tmp_path / "system.yaml")}


def test_up_names_a_setting_that_is_not_valid(tmp_path):
    done = lakedock("up", home=tmp_path, check=False, UPLOAD_MAX_MB="lots")
    assert done.returncode == 1
    assert "UPLOAD_MAX_MB: Input should be a valid number" in done.stderr
