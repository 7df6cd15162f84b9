"""Taking a home's stack down."""

from contextlib import suppress

from lakedock_cli.stack.home import Home, locked
from lakedock_cli.stack.processes import end_processes
from lakedock_cli.stack.supervisor import Supervisor


def down(home: Home) -> None:
    if home.path.exists():
        with locked(home.path):
            stop_everything(home)


def stop_everything(home: Home) -> None:
    supervisor = Supervisor(home)
    if supervisor.is_running():
        with suppress(OSError):  # If it does not answer, it is killed with the rest.
            supervisor.shut_down()
    end_processes(home)
    home.delete("environment")  # These two may hold keys that the operator keeps elsewhere.
    home.delete("given")
