"""Checks and set-up that precede every service. Without `up`, `launch prepare` runs them."""

import os
import secrets
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from itertools import permutations

from pydantic import ValidationError
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from lakedock import access
from lakedock.errors import LakedockError, NotSignedInError
from lakedock.registry import db, migrate
from lakedock.registry.store_locations import bind_stores, check_store_locations
from lakedock.settings import Settings, get_settings
from lakedock.storage import open_store
from lakedock.storage.base import StoreUnavailableError
from lakedock.storage.catalog import prepare_catalog
from lakedock_cli.console import say
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.keys import warn_of_missing_keys
from lakedock_cli.stack.placement import uses_spark_cluster
from lakedock_cli.stack.spark import master_address, require_cluster_secret

_FIRST_ADMIN = "admin@lakedock.example"
_S3_ADVICE = (
    "Check that the bucket exists, LAKEDOCK_S3_ENDPOINT, the AWS_* credentials, and that they may "
    "write, delete, and list objects, versions and multipart uploads."
)
_DIRECTORY_ADVICE = "Check that the directory exists, and its free space and permissions."


def check_settings() -> None:
    """Refuse invalid settings and unusable stores before any service meets them."""
    try:
        settings = get_settings()
    except ValidationError as error:
        problems = " ".join(f"{_variable(p['loc'][0])}: {p['msg']}." for p in error.errors())
        problems = problems.replace("Value error, ", "")
        raise StackError(f"A setting is not valid. {problems}") from None
    _check_stores(settings)


def _variable(field: int | str) -> str:
    """Pydantic names a setting by its field, or by its whole variable if that has an alias."""
    name = str(field)
    return name if name.isupper() else f"LAKEDOCK_{name.upper()}"


def check_spark_cluster(environment: Mapping[str, str]) -> None:
    """Fail at once if the master is unreachable. Spark itself would try for minutes."""
    if uses_spark_cluster(environment):
        require_cluster_secret(environment)
        try:
            socket.create_connection(master_address(environment), 10).close()
        except OSError:
            raise StackError(
                f"No Spark master answers at {environment['LAKEDOCK_SPARK_MASTER']}. Start it and "
                "its workers first, or correct LAKEDOCK_SPARK_MASTER."
            ) from None


def _check_stores(settings: Settings) -> None:
    urls = {"LAKEDOCK_RAW_URL": settings.raw_url, "LAKEDOCK_WAREHOUSE_URL": settings.warehouse_url}
    if settings.task_log_url:
        urls["LAKEDOCK_TASK_LOG_URL"] = settings.task_log_url
    stores = {name: open_store(url) for name, url in urls.items()}
    # Erasing a table would otherwise reach the originals of a vendor named `gold`.
    for inner, outer in permutations(urls, 2):
        if f"{urls[inner]}/".startswith(f"{urls[outer].rstrip('/')}/"):
            raise StackError(f"{inner} lies within {outer}. Give each a place of its own.")
    for name, store in stores.items():
        try:
            store.check()
            store.purge(".nothing")  # This tests the permissions that an erasure will need.
        except StoreUnavailableError as error:
            advice = _S3_ADVICE if urls[name].startswith("s3:") else _DIRECTORY_ADVICE
            raise StackError(
                f"{name}, {urls[name]}, cannot be used ({error.cause}). {advice}"
            ) from error


def check_change_of_stores() -> None:
    """Refuse a change of stores now, before a running stack is stopped for the restart."""
    with suppress(SQLAlchemyError), db.transaction() as session:  # It may be a new database.
        check_store_locations(session)


def prepare(home: Home) -> None:
    migrate.upgrade()
    with db.transaction() as session:
        bind_stores(session)
    prepare_catalog()
    _ensure_admin(home)
    warn_of_missing_keys()


def _ensure_admin(home: Home) -> None:
    """Make the first admin if there is none, and keep a working token for the client commands."""
    with db.transaction() as session:
        admin = access.first_admin(session)
        if admin is None:
            password = secrets.token_urlsafe(15)
            admin = access.create_user(session, email=_FIRST_ADMIN, password=password, role="admin")
            home.update("sign-ins", {_FIRST_ADMIN: password})
            say(f"Created {_FIRST_ADMIN}. Its password is in {home.record_path('sign-ins')}")
        with suppress(NotSignedInError):
            access.authenticate_token(session, home.read("secrets").get("token", ""))
            return
        home.update("secrets", {"token": access.issue_token(session, admin, "local commands")})


def _main() -> None:
    for name in ("LAKEDOCK_DATABASE_URL", "LAKEDOCK_CATALOG_URL"):
        if name not in os.environ:
            sys.exit(f"prepare needs {name}, which is not set.")
    try:
        check_settings()
        prepare(Home.current())
    except LakedockError as error:
        sys.exit(error.message)
    except OperationalError as error:
        sys.exit(f"A database cannot be reached: {error.orig}")


if __name__ == "__main__":
    _main()
