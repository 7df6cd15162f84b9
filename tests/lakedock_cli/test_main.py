import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from lakedock_cli.main import COMMANDS, main
from lakedock_client.tables import format_table

MANUAL = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()


@pytest.fixture
def run(tmp_path):
    def run(*arguments, **variables):
        unset = dict.fromkeys(("LAKEDOCK_URL", "LAKEDOCK_TOKEN", "LAKEDOCK_DATABASE_URL"))
        environment = {**unset, "LAKEDOCK_HOME": str(tmp_path / "home"), **variables}
        return CliRunner().invoke(main, arguments, env=environment)

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_loads_and_is_in_the_manual(run, command):
    assert run(command, "--help").exit_code == 0
    assert f"| `{command}" in MANUAL


@pytest.mark.parametrize("arguments", [("sql", "SELECT 1"), ("token",), ("restart", "web")])
def test_a_command_that_needs_the_stack_says_how_to_start_it(run, arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "is not running. Start it with `lakedock up`." in result.stderr


def test_status_of_a_stack_that_is_down(run):
    result = run("status", "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["services"]["web"]["healthy"] is False


def test_down_with_nothing_running_succeeds_and_creates_nothing(run, tmp_path):
    assert run("down").exit_code == 0
    assert not (tmp_path / "home").exists()


def test_another_address_needs_its_own_token(run):
    result = run("sql", "SELECT 1", LAKEDOCK_URL="https://lakedock.invalid")
    assert result.exit_code == 1
    assert "Set LAKEDOCK_TOKEN" in result.stderr


def test_logs_prints_the_last_lines(run, tmp_path):
    (tmp_path / "home" / "logs").mkdir(parents=True)
    (tmp_path / "home" / "logs" / "web.log").write_text("one\ntwo\nthree\n")
    assert run("logs", "web", "-n", "2").stdout == "two\nthree\n"
    assert run("logs", "-n", "1").stdout == "web           | three\n"


def test_a_table_is_aligned_and_cannot_steer_the_terminal():
    assert format_table(["n", "text"], [[10, "\x1b[2Ja\nb"], [None, "表"]]).splitlines() == [
        "   n | text",
        "-----+------------",
        "  10 | \\x1b[2Ja\\nb",
        "NULL | 表",
    ]
