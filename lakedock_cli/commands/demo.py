"""`lakedock demo`."""

import hashlib
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click

from lakedock.names import FolderPath
from lakedock_cli.connecting import local_client
from lakedock_cli.console import say
from lakedock_cli.stack.environment import apply_settings, sftp_url
from lakedock_cli.stack.home import Home
from lakedock_client import Client, ConflictError, Json
from lakedock_client.tables import format_table
from lakedock_client.uploading import describe, ensure_destination, follow, send

_SAMPLES = Path(__file__).parents[1] / "samples"
_VENDOR, _PROJECT = "demo_orchards", "wholesale"
_DELIVERIES = FolderPath(_VENDOR, _PROJECT, "deliveries")
_STORES = FolderPath(_VENDOR, _PROJECT, "stores")
_STOCK = FolderPath(_VENDOR, _PROJECT, "stock")
_FILES = {
    _DELIVERIES: ("deliveries_march.csv", "deliveries_april.csv"),
    _STORES: ("stores.tsv",),
    _STOCK: (),  # Its files never come, so it is late.
}
_PEOPLE = {"vendor": "vendor@lakedock.example", "analyst": "analyst@lakedock.example"}
_QUERIES = (
    f"SELECT * FROM lake.gold.{_DELIVERIES.table} ORDER BY delivery_no",
    f"SELECT city, sum(crates) AS crates FROM lake.gold.{_DELIVERIES.table}\n"
    f"JOIN lake.gold.{_STORES.table} ON store_zip = zip GROUP BY city ORDER BY crates DESC",
)


@click.command()
def demo() -> None:
    """Start the local stack, load sample files, and query them."""
    from lakedock_cli.stack import startup  # A late import keeps `--help` quick.

    home = Home.current()
    environment = startup.up(home).environment
    with local_client(home) as client:
        files = _send_samples(client)
        _add_people(client, home)
        _add_history(environment)  # While the files load.
        _await_samples(client, files)
        for query in _QUERIES:
            pages = list(client.query(query))
            names = [column["name"] for column in pages[0].columns]
            rows = [row for page in pages for row in page.rows]
            click.echo(f"\n{query}\n\n{format_table(names, rows)}")
        _show_lateness(client)

    click.echo(f"\nLakedock: {client.url}")
    for email, password in home.read("sign-ins").items():
        click.echo(f"  {email:<26} {password}")
    click.echo(f"SFTP:     {sftp_url(environment)}")
    click.echo("  A vendor signs in with their email address and an SSH key, added on the site.")
    click.echo(f"Airflow:  {environment['LAKEDOCK_AIRFLOW_URL']}")
    user, password = environment["LAKEDOCK_AIRFLOW_USER"], environment["LAKEDOCK_AIRFLOW_PASSWORD"]
    click.echo(f"  {user:<26} {password}")
    click.echo("\nThe stack is still running. Stop it with `./run down` or `lakedock down`.")


def _send_samples(client: Client) -> list[Json]:
    say("\nLoading the sample files")
    files = []
    for path, names in _FILES.items():
        ensure_destination(client, str(path), ("Demo Orchards", "Wholesale", path.folder.title()))
        files += [_send_once(client, path, _SAMPLES / name) for name in names]
    return files


def _await_samples(client: Client, files: list[Json]) -> None:
    for file in follow(client, files):
        if file["status"] != "processed":
            raise click.ClickException(f"{describe(file)}\nSee `lakedock logs`.")
        click.echo(describe(file))


def _send_once(client: Client, path: FolderPath, source: Path) -> Json:
    sha256 = hashlib.sha256(source.read_bytes()).hexdigest()
    for file in client.items(f"/api/folders/{path}/files"):
        if file["sha256"] == sha256 and file["status"] in ("uploaded", "processing", "processed"):
            return file
    return send(client, str(path), source)


def _add_history(environment: Mapping[str, str]) -> None:
    from lakedock_cli.demo_history import add_history

    apply_settings(environment)
    add_history(_DELIVERIES, _STOCK, datetime.now(UTC))


def _show_lateness(client: Client) -> None:
    click.echo()
    for folder in client.get(f"/api/vendors/{_VENDOR}/scorecard")["folders"]:
        if folder["lateSince"]:
            click.echo(f"{folder['folder']} is late: a file is expected {folder['expects']}.")
    click.echo(f"The scorecard, with a made-up past: {client.url}/vendors/{_VENDOR}/scorecard")


def _add_people(client: Client, home: Home) -> None:
    for role, email in _PEOPLE.items():
        password = secrets.token_urlsafe(15)
        vendor = _VENDOR if role == "vendor" else None
        with suppress(ConflictError):  # An earlier demo has made them.
            person = {"email": email, "password": password, "role": role, "vendor": vendor}
            user = client.post("/api/users", person)
            home.update("sign-ins", {email: password})
            if role == "analyst":
                client.post("/api/grants", {"user": user["id"], "vendor": _VENDOR})
