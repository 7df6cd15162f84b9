import re
import shlex
import tomllib

import pytest
import yaml

from lakedock_cli.stack import launch, services
from lakedock_cli.stack.environment import local_settings
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.ports import PORT_SETTINGS
from tests.support.compose import DOCKER, SERVICES, TEXT, interpolate, make_secrets

DOCKERFILE = (DOCKER / "Dockerfile").read_text()
PROJECT = tomllib.loads((DOCKER.parent / "pyproject.toml").read_text())
LAUNCH = "python -m lakedock_cli.stack.launch "
PUBLISHED = ("web", "sftp", "airflow-api")
each_service = pytest.mark.parametrize(("name", "service"), SERVICES.items(), ids=list(SERVICES))


def test_it_has_every_service_of_the_local_stack():
    assert set(services.SERVICES) <= set(SERVICES)


@each_service
def test_it_starts_as_in_the_local_stack(name, service):
    if name in launch._COMMANDS and name != "postgres":
        assert service["command"] == LAUNCH + name
    elif name != "store":
        assert service["command"] == f"python /opt/lakedock/docker/{name}.py"
        assert (DOCKER / f"{name}.py").exists()
    if local := services.SERVICES.get(name):
        assert service.get("stop_signal", "SIGTERM") == f"SIG{local.stop_signal}"
        assert service["healthcheck"]["test"].endswith(f"probe.py {name}")


@each_service
def test_it_waits_for_what_can_be_waited_for(name, service):
    assert ("healthcheck" in service) == (service["restart"] != "no")
    for other, wait in service.get("depends_on", {}).items():
        ends = SERVICES[other]["restart"] == "no"
        assert wait["condition"] == f"service_{'completed_successfully' if ends else 'healthy'}"


@each_service
def test_it_has_no_privileges_and_is_closed_to_other_machines(name, service):
    assert service["cap_drop"] == ["ALL"]
    assert not {"user", "privileged", "cap_add", "network_mode", "pid"} & set(service)
    assert all(interpolate(port, {}).startswith("127.0.0.1:") for port in service.get("ports", []))
    assert ("ports" in service) == (name in PUBLISHED)


def test_the_image_is_pinned_and_does_not_run_as_root():
    assert re.findall(r"^USER (.+)", DOCKERFILE.rpartition("\nFROM ")[2], re.M) == ["10001"]
    for base in re.findall(r"^FROM (\S+)", DOCKERFILE, re.M):
        assert base == "base" or re.fullmatch(r"python:\d+\.\d+\.\d+-slim-\w+", base)
    images = {(service["image"], service["pull_policy"]) for service in SERVICES.values()}
    assert images == {(f"lakedock:{PROJECT['project']['version']}", "never")}


def test_the_build_sees_every_package():
    let_in = re.findall(r"^!(.+)", (DOCKER.parent / ".dockerignore").read_text(), re.M)
    assert set(PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]) <= set(let_in)


def test_data_is_in_volumes_of_its_own():
    home = re.search(r"LAKEDOCK_HOME=(\S+)", DOCKERFILE)[1]
    mounts = [mount for service in SERVICES.values() for mount in service.get("volumes", [])]
    assert sorted(mounts) == [f"{name}:{home}" for name in sorted(yaml.safe_load(TEXT)["volumes"])]
    assert all(SERVICES[name]["volumes"] for name in ("postgres", "store"))


def test_the_store_sends_no_telemetry_and_opens_only_its_gateway():
    flags = shlex.split(SERVICES["store"]["command"])
    assert {"-master.telemetry=false", "-ip.bind=127.0.0.1"} <= set(flags)
    assert sum(name.startswith("WEED_JWT_") for name in SERVICES["store"]["environment"]) == 4


def test_the_settings_are_real_and_none_is_missing(tmp_path):
    local = local_settings(Home(tmp_path), dict.fromkeys(PORT_SETTINGS, "1"))
    given = {name for service in SERVICES.values() for name in service["environment"]}
    assert set(local) - given == {
        "LAKEDOCK_HOME",
        "LAKEDOCK_SCRATCH_DIR",
        "LAKEDOCK_SUPERVISOR_PORT",
    }
    # Another test holds the manual to the source.
    manual = "".join(page.read_text() for page in (DOCKER.parent / "docs").glob("*.md"))
    assert [name for name in given if name.startswith("LAKE") and f"`{name}`" not in manual] == []


def test_each_address_is_where_that_service_listens():
    environment = {**SERVICES["postgres"]["environment"], **SERVICES["web"]["environment"]}
    listening = {("store", re.search(r"-s3\.port=(\d+)", TEXT)[1])} | {
        (name, environment[service.port_setting])
        for name, service in services.SERVICES.items()
        if service.port_setting
    }
    assert set(re.findall(r"[@/]([a-z-]+):(\d+)", TEXT)) <= listening
    for name in PUBLISHED:
        assert (name, SERVICES[name]["ports"][0].rpartition(":")[2]) in listening


def test_no_secret_has_a_default(tmp_path):
    home = Home(tmp_path)
    local = local_settings(home, dict.fromkeys(PORT_SETTINGS, "1"))
    starts = [secret[:24] for secret in home.read("secrets").values()]
    secret = {name for name, value in local.items() if any(start in value for start in starts)}
    assert len(secret) > 8
    for service in SERVICES.values():
        for name, value in service["environment"].items():
            if name in secret or re.search("SECRET|PASSWORD|_KEY$", name):
                assert re.search(r"\$\{\w+:\?", value), name


def test_secrets_are_made_once_privately_and_all_differ(tmp_path):
    first = make_secrets(tmp_path)
    assert "${" not in interpolate(TEXT, first)
    assert len({value for value in first.values() if len(value) == 64}) == len(first)
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0

    (tmp_path / ".env").write_text("PII_KEY=mine")
    second = make_secrets(tmp_path)
    assert second.keys() == first.keys()
    assert second["PII_KEY"] == "mine"
    assert make_secrets(tmp_path) == second
