"""The command line of `./run bench`."""

import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import click
import httpx
import psutil

from bench.memory import proportional_sizes
from bench.report import BenchError, show
from bench.scenarios import SCENARIOS, Bench
from bench.stack import running_stack
from lakedock.errors import LakedockError
from lakedock_cli.connecting import local_client
from lakedock_cli.stack.home import Home

_FAILURES = (BenchError, LakedockError, httpx.HTTPError)
_LIST = "\n".join(f"{name:<10}{scenario.__doc__}" for name, scenario in SCENARIOS.items())


@click.command(epilog=f"\b\n{_LIST}")
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)), metavar="[SCENARIO]...")
@click.option("--repeats", type=click.IntRange(min=1), help="By default, each scenario's own.")
def main(names: tuple[str, ...], repeats: int | None) -> None:
    """Time these scenarios, or all, on a stack in a temporary home.

    The exit status is 1 if work fails or row counts differ, but not for a missed target.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the stack is stopped.
    with tempfile.TemporaryDirectory(prefix="lakedock-bench-") as name:
        directory = Path(name).resolve()
        directory.chmod(0o711)  # Under root, PostgreSQL's own account must pass through.
        home = Home(directory / "home")
        try:
            with (
                running_stack(home),
                local_client(home) as client,
                closing(Bench(home, client, directory)) as bench,
            ):
                _describe_start(home)
                bench.warm_up()
                worked = [_run(bench, name, repeats) for name in dict.fromkeys(names or SCENARIOS)]
        except _FAILURES as error:
            raise click.ClickException(str(error)) from error
    sys.exit(0 if all(worked) else 1)


def _describe_start(home: Home) -> None:
    print(f"On {psutil.cpu_count()} cores and {psutil.virtual_memory().total / 1e9:.0f} GB")
    show("Memory just after `up`", f"{sum(proportional_sizes(home).values()) / 1e9:.2f} GB")


def _run(bench: Bench, name: str, repeats: int | None) -> bool:
    scenario = SCENARIOS[name]
    print(f"\n{name}: {scenario.__doc__}", flush=True)
    try:
        scenario(bench, **({"repeats": repeats} if repeats else {}))
    except _FAILURES as error:
        show("Failed", str(error))
        return False
    return True


if __name__ == "__main__":
    main(prog_name="./run bench")
