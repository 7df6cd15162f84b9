"""Commands that run the local stack."""

import json
import sys
from itertools import chain

import click

from lakedock_cli.console import say
from lakedock_cli.stack import shutdown
from lakedock_cli.stack.environment import site_url
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.logs import follow, last_lines
from lakedock_cli.stack.running import RunningStack
from lakedock_cli.stack.services import SERVICES
from lakedock_cli.stack.status import status_of


@click.command()
def up() -> None:
    """Install what is missing, and start the local stack."""
    from lakedock_cli.stack import startup  # A late import keeps the other commands quick.

    stack = startup.up(Home.current())
    click.echo(f"Lakedock is at {site_url(stack.environment)}")
    click.echo(f"Airflow is at  {stack.environment['LAKEDOCK_AIRFLOW_URL']}")


@click.command()
def down() -> None:
    """Stop the local stack. Its data stays."""
    shutdown.down(Home.current())
    say("The stack is down.")


@click.command()
@click.argument(
    "services", nargs=-1, required=True, type=click.Choice(list(SERVICES)), metavar="SERVICE..."
)
def restart(services: tuple[str, ...]) -> None:
    """Restart services, and wait until they answer."""
    stack = RunningStack.attach(Home.current())
    if elsewhere := [name for name in services if name not in stack.services]:
        raise click.ClickException(f"This stack does not run {', '.join(elsewhere)} itself.")
    if "postgres" in services and "trino" in stack.services and "trino" not in services:
        services += ("trino",)  # It cannot reconnect, so it would restart a moment later anyway.
    stack.stop(services)
    stack.start(*services)
    for name in services:
        stack.wait_until_healthy(name)
        say(f"{name} is ready")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(as_json: bool) -> None:
    """Show each service. Exits 1 unless all are healthy."""
    report = status_of(Home.current())
    if as_json:
        click.echo(json.dumps(report))
    else:
        click.echo(f"{'SERVICE':<15}{'PID':>8}{'PORT':>7}  STATE")
        for name, service in report["services"].items():
            pid, port = service["pid"] or "-", service["port"] or "-"
            click.echo(f"{name:<15}{pid:>8}{port:>7}  {service['problem'] or 'healthy'}")
        if report["url"]:
            click.echo(f"\nLakedock: {report['url']}\nAirflow:  {report['airflowUrl']}")
    sys.exit(0 if all(service["healthy"] for service in report["services"].values()) else 1)


@click.command()
@click.argument(
    "service",
    required=False,
    type=click.Choice([*SERVICES, "supervisor", "up"]),
    metavar="[SERVICE]",
)
@click.option(
    "-n",
    "--lines",
    type=click.IntRange(0),
    help="Lines of each log: by default 200 of one, 20 of all.",
)
@click.option("-f", "--follow", "following", is_flag=True, help="Go on printing new lines.")
def logs(service: str | None, lines: int | None, following: bool) -> None:
    """Print the end of one service's log, or of all."""
    home = Home.current()
    paths = [home.log(name) for name in ([service] if service else SERVICES)]
    if not any(path.exists() for path in paths):
        raise click.ClickException(f"{home.path} has no log of {service or 'any service'} yet.")
    count = lines if lines is not None else 200 if service else 20
    recent = [(path, line) for path in paths for line in last_lines(path, count)]
    for path, line in chain(recent, follow(paths) if following else ()):
        click.echo(line if service else f"{path.stem:<13} | {line}")
