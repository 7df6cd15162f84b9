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


def test_amazons_variables_are_passed_on_only_with_a_bucket():
    amazon = {"AWS_REGION": "eu-west-1"}
    assert given_settings(amazon) == {}
    with_bucket = amazon | {"LAKEDOCK_RAW_URL": "s3://lake/raw"}
    assert given_settings(with_bucket) == with_bucket


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {}),
        ({"AWS_DEFAULT_REGION": "eu-west-1"}, {"s3.region": "eu-west-1"}),
        (
            {"LAKEDOCK_S3_ENDPOINT": "http://s3:1"},
            {
                "s3.region": "us-east-1",
                "s3.endpoint": "http://s3:1",
                "s3.path-style-access": "true",
            },
        ),
    ],
)
def test_s3_lines_appear_only_as_far_as_they_are_set(tmp_path, given, expected):
    def lines(**settings):
        render_folder("trino", tmp_path / "trino", settings_of(tmp_path) | given | settings)
        text = (tmp_path / "trino" / "catalog" / "lake.properties").read_text()
        return dict(line.split("=") for line in text.splitlines() if line[:3] in ("s3.", "fs."))

    assert lines() == {"fs.hadoop.enabled": "true"}
    native = {"fs.hadoop.enabled": "false", "fs.native-s3.enabled": "true"}
    assert lines(LAKEDOCK_WAREHOUSE_URL="s3://lake") == native | expected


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
        (
            ["LAKEDOCK_DATABASE_URL", "LAKEDOCK_CATALOG_URL", "LAKEDOCK_AIRFLOW_URL"],
            {"postgres", "airflow-api", "dag-processor", "scheduler"},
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


def test_a_value_is_never_read_as_a_template(tmp_path):
    options = "-Da={{ 7 * 7 }} -Db={% if x %}<&>${HOME}{# c #}"
    settings = settings_of(tmp_path) | {"LAKEDOCK_SPARK_JAVA_OPTIONS": options}
    render_folder("spark", tmp_path / "spark", settings)
    assert f" {options}\n" in (tmp_path / "spark" / "spark-defaults.conf").read_text()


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


def test_up_names_each_setting_that_is_not_valid(tmp_path):
    wrong = {"UPLOAD_MAX_MB": "lots", "LAKEDOCK_RAW_URL": "gs://a", "LAKEDOCK_S3_ENDPOINT": "a:1"}
    done = lakedock("up", home=tmp_path, check=False, **wrong)
    assert done.returncode == 1
    assert " UPLOAD_MAX_MB: Input should be a valid number" in done.stderr
    assert "LAKEDOCK_RAW_URL: give file:///PATH without # % ?, or s3://BUCKET" in done.stderr
    assert "LAKEDOCK_S3_ENDPOINT: give https://HOST" in done.stderr


def test_up_refuses_a_store_within_another(tmp_path):
    inside = f"file://{tmp_path}/warehouse/gold"
    done = lakedock("up", home=tmp_path, check=False, LAKEDOCK_RAW_URL=inside)
    assert "LAKEDOCK_RAW_URL lies within LAKEDOCK_WAREHOUSE_URL" in done.stderr


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("LAKEDOCK_RAW_URL", "file:///my%20lake", "give file:///PATH without"),
        ("LAKEDOCK_RAW_URL", "file://{tmp}/unmounted", "Check that the directory exists"),
        ("LAKEDOCK_BIND_ADDRESS", "127.0.0.2", "must be that or 0.0.0.0"),
    ],
)
def test_up_refuses_what_it_could_not_reach(tmp_path, setting, value, message):
    done = lakedock("up", home=tmp_path, check=False, **{setting: value.format(tmp=tmp_path)})
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.parametrize(("bound", "own"), [("0.0.0.0", "127.0.0.1"), ("127.0.0.2", "127.0.0.2")])
def test_trino_looks_for_itself_where_it_listens(tmp_path, bound, own):
    render_folder("trino", tmp_path, settings_of(tmp_path) | {"LAKEDOCK_BIND_ADDRESS": bound})
    assert f"discovery.uri=http://{own}:" in (tmp_path / "config.properties").read_text()
