import os
import subprocess

import pytest

from lakedock_cli.stack.home import Home
from lakedock_cli.stack.processes import end_processes, marked_environment
from lakedock_cli.stack.supervisor import Supervisor


@pytest.fixture
def spawn():
    started = []

    def spawn(environment):
        started.append(subprocess.Popen(["sleep", "600"], env=environment, start_new_session=True))
        return started[-1]

    yield spawn
    for process in started:
        process.kill()
        process.wait()


def test_only_the_named_service_of_the_named_home_is_ended(tmp_path, spawn):
    home = Home(tmp_path / "home")
    web = spawn(marked_environment(home, "web"))
    spark = spawn(marked_environment(home, "spark"))
    neighbour = spawn(marked_environment(Home(tmp_path / "home2"), "web"))
    users_shell = spawn({**os.environ, "LAKEDOCK_HOME": str(home.path)})

    def alive():
        return [p for p in (web, spark, neighbour, users_shell) if p.poll() is None]

    end_processes(home, "web")
    assert alive() == [spark, neighbour, users_shell]
    end_processes(home)
    assert alive() == [neighbour, users_shell]


def test_a_stale_process_id_is_not_taken_for_the_supervisor(tmp_path, spawn):
    home = Home(tmp_path)
    home.create()
    (tmp_path / "run" / "supervisord.pid").write_text(str(spawn(os.environ).pid))
    assert not Supervisor(home).is_running()
