"""The environment that tells every service where the others are."""

import os
from collections.abc import Mapping

from lakedock.settings import get_settings
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.supervisor import Supervisor

_PASSED_ON = ("LAKEDOCK_", "LAKELOGIC_PII_", "UPLOAD_MAX_MB")
_STORES = ("LAKEDOCK_RAW_URL", "LAKEDOCK_WAREHOUSE_URL", "LAKEDOCK_TASK_LOG_URL")
# These control a command or a test run, and mean nothing to a service.
_NOT_SETTINGS = (
    "LAKEDOCK_HOME",
    "LAKEDOCK_CACHE",
    "LAKEDOCK_SERVICE",
    "LAKEDOCK_SERVICES",
    "LAKEDOCK_SYSTEM_TOOLS",
    "LAKEDOCK_TOKEN",
    "LAKEDOCK_TRACEBACK",
    "LAKEDOCK_URL",
)


def given_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """The operator's own settings, which win over the stack's."""
    # The shell's AWS_* variables count as settings only if a store is in S3.
    uses_s3 = any(environ.get(name, "").startswith("s3://") for name in _STORES)
    passed_on = (*_PASSED_ON, "AWS_") if uses_s3 else _PASSED_ON
    return {
        # Paths are made absolute, since each service has its own working directory.
        name: os.path.abspath(value) if name.endswith(("_FILE", "_DIR")) else value
        for name, value in environ.items()
        if value
        and name.startswith(passed_on)
        and name not in _NOT_SETTINGS
        and not name.startswith("LAKEDOCK_TEST_")
    }


def local_settings(home: Home, ports: Mapping[str, str]) -> dict[str, str]:
    """Addresses and secrets of the services that run from this home."""

    def address(service: str) -> str:
        return f"127.0.0.1:{ports[f'LAKEDOCK_{service}_PORT']}"

    def database(name: str, driver: str = "psycopg") -> str:
        password = home.secret(f"{name}_database")
        return f"postgresql+{driver}://{name}:{password}@{address('POSTGRES')}/{name}"

    # Spark's client insists on TLS with a token unless the host is spelt `localhost`.
    spark = f"sc://localhost:{ports['LAKEDOCK_SPARK_PORT']}/;token={home.secret('spark')}"
    return {
        **ports,
        "LAKEDOCK_HOME": str(home.path),
        "LAKEDOCK_DATABASE_URL": database("registry"),
        "LAKEDOCK_CATALOG_URL": database("catalog"),
        # These are not percent-encoded, because Hadoop takes the path literally.
        "LAKEDOCK_RAW_URL": f"file://{home.path}/raw",
        "LAKEDOCK_WAREHOUSE_URL": f"file://{home.path}/warehouse",
        "LAKEDOCK_SCRATCH_DIR": str(home.path / "scratch"),
        "LAKEDOCK_SITE_URL": site_url(ports),
        "LAKEDOCK_SPARK_URL": spark,
        "LAKEDOCK_TRINO_URL": f"http://{address('TRINO')}",
        "LAKEDOCK_TRINO_SECRET": home.secret("trino"),
        "LAKEDOCK_TRINO_RULES_URL": f"http://{address('TRINO_RULES')}/{home.secret('trino_rules')}",
        "LAKEDOCK_AIRFLOW_URL": f"http://{address('AIRFLOW')}",
        "LAKEDOCK_AIRFLOW_USER": "admin",
        "LAKEDOCK_AIRFLOW_PASSWORD": home.secret("airflow_admin")[:24],
        "LAKEDOCK_AIRFLOW_SECRET": home.secret("airflow"),
        "LAKEDOCK_AIRFLOW_DATABASE_URL": database("airflow", "psycopg2"),
        "LAKEDOCK_SECRET_KEY": home.secret("web"),
        "LAKEDOCK_ENCRYPTION_KEY": home.secret("encryption_key"),
        "LAKELOGIC_PII_KEY": home.secret("pii_key"),
        "LAKELOGIC_PII_SALT": home.secret("pii_salt"),
    }


def running_environment(home: Home) -> dict[str, str]:
    if Supervisor(home).is_running():
        return home.read("environment")
    raise StackError(f"The stack in {home.path} is not running. Start it with `lakedock up`.")


def site_url(environment: Mapping[str, str]) -> str:
    return f"http://127.0.0.1:{environment['LAKEDOCK_WEB_PORT']}"


def sftp_listener(environment: Mapping[str, str]) -> tuple[str, str]:
    """The address and port on which the SFTP server listens."""
    address = environment.get("LAKEDOCK_SFTP_BIND_ADDRESS") or environment.get(
        "LAKEDOCK_BIND_ADDRESS", "127.0.0.1"
    )
    return address, environment["LAKEDOCK_SFTP_PORT"]


def sftp_url(environment: Mapping[str, str]) -> str:
    """Where this machine reaches the SFTP server."""
    address, port = sftp_listener(environment)
    host = "127.0.0.1" if address == "0.0.0.0" else f"[{address}]" if ":" in address else address
    return f"sftp://{host}:{port}"


def apply_settings(environment: Mapping[str, str]) -> None:
    """Make this process see these settings."""
    os.environ.update(environment)
    # The stack's own addresses must not go to a proxy. The services inherit this.
    hosts = (os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")).split(",")
    if hosts != ["*"]:
        direct = ",".join(dict.fromkeys(filter(None, [*hosts, "127.0.0.1", "localhost"])))
        os.environ.update(no_proxy=direct, NO_PROXY=direct)
    get_settings.cache_clear()


def use_local_settings() -> None:
    """Point this process at the running local stack, unless it has been given a registry."""
    given = given_settings(os.environ)
    if "LAKEDOCK_DATABASE_URL" not in given:
        apply_settings({**running_environment(Home.current()), **given})
