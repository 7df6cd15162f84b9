"""What `lakedock status` reports."""

from typing import TypedDict

from lakedock_cli.stack.environment import site_url
from lakedock_cli.stack.health import problem_of
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.running import RunningStack
from lakedock_cli.stack.services import SERVICES
from lakedock_cli.stack.supervisor import Supervisor


class ServiceStatus(TypedDict):
    pid: int | None
    port: int | None
    healthy: bool
    problem: str | None


class StackStatus(TypedDict):
    url: str | None
    airflowUrl: str | None
    services: dict[str, ServiceStatus]


def status_of(home: Home) -> StackStatus:
    if not Supervisor(home).is_running():
        services = {name: _service(name, None, {}) for name in SERVICES}
        return StackStatus(url=None, airflowUrl=None, services=services)
    stack = RunningStack.attach(home)
    pids = stack.supervisor.pids()
    return StackStatus(
        url=site_url(stack.environment),
        airflowUrl=stack.environment["LAKEDOCK_AIRFLOW_URL"],
        services={name: _service(name, pids[name], stack.environment) for name in stack.services},
    )


def _service(name: str, pid: int | None, environment: dict[str, str]) -> ServiceStatus:
    problem = problem_of(name, pid, environment)
    port = environment.get(SERVICES[name].port_setting or "")
    return ServiceStatus(
        pid=pid, port=int(port) if port else None, healthy=problem is None, problem=problem
    )
