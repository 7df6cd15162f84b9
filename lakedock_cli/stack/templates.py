"""Fills in the Jinja templates under conf/ from the environment."""

import base64
import hmac
import json
import os
import re
import sys
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote, urlsplit

import jinja2

from lakedock.settings import s3_region
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import write_private
from lakedock_cli.stack.native import runs_natively
from lakedock_cli.stack.placement import own_address, uses_s3_warehouse, uses_spark_cluster

CONF = Path(str(files("conf")))

_CORES = os.cpu_count() or 2
DEFAULTS = {
    "LAKEDOCK_BIND_ADDRESS": "127.0.0.1",
    "LAKEDOCK_AIRFLOW_PARALLELISM": "6",
    # More slots than cores, so that a small job need not wait for a large one's task to end.
    "LAKEDOCK_SPARK_MASTER": f"local[{_CORES + 2}]",
    "LAKEDOCK_SPARK_JAVA_OPTIONS": "",
    "LAKEDOCK_SPARK_MEMORY": "4g",
    "LAKEDOCK_SPARK_PARTITIONS": str(_CORES),
    "LAKEDOCK_TRINO_JAVA_OPTIONS": "",
    "LAKEDOCK_TRINO_MEMORY": "2g",
    "LAKEDOCK_WEB_WORKERS": "2",
    "LAKEDOCK_WEB_THREADS": "16",
}
# A template fails on any other setting that is missing, even in a condition.
_OPTIONAL = {"LAKEDOCK_S3_ENDPOINT": "", "LAKEDOCK_TASK_LOG_URL": ""}

# Huge pages make it cheap to take back a heap that was handed to the system. VFORK is for the
# `chmod` that Hadoop runs on every local file. Java refuses both on other systems.
_ON_LINUX = "-XX:+UseTransparentHugePages -Djdk.lang.Process.launchMechanism=VFORK"


def escape_percent(value: str) -> str:
    return value.replace("%", "%%")


def _escape_backslash(value: str) -> str:
    return value.replace("\\", "\\\\")


_ESCAPES: dict[str, Callable[[str], str]] = {
    ".cfg": escape_percent,
    ".conf": _escape_backslash,
    ".json": lambda value: json.dumps(value)[1:-1],
    ".properties": _escape_backslash,
}


def render(source: Path, values: Mapping[str, object], escape: Callable[[str], str]) -> str:
    """Fill in one template, passing each value that it prints through `escape`."""
    engine = jinja2.Environment(
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: escape(str(value)),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    try:
        return engine.from_string(source.read_text()).render(values)
    except jinja2.UndefinedError as error:
        name = str(error).removesuffix(" is undefined").strip("'")
        raise StackError(f"{source} needs {name}, which is not set.") from None


def render_folder(name: str, target: Path, environment: Mapping[str, str]) -> None:
    """Write conf/<name>/ to `target`, filled in."""
    values = _OPTIONAL | {**environment, **_derived(environment), "SERVICE_DIR": target.parent}
    for source in sorted(path for path in (CONF / name).rglob("*") if path.is_file()):
        rendered = target / source.relative_to(CONF / name)
        rendered.parent.mkdir(parents=True, exist_ok=True)
        write_private(rendered, render(source, values, _ESCAPES.get(source.suffix, str)))


def _derived(environment: Mapping[str, str]) -> dict[str, object]:
    """Compute the values that Java and Airflow need in another form than the settings have."""
    values: dict[str, object] = {
        "CORES": _CORES,
        "DAGS_DIR": files("dags"),
        "OWN_ADDRESS": own_address(environment),
        "SELF_ADDRESS": environment["LAKEDOCK_BIND_ADDRESS"].replace("0.0.0.0", "127.0.0.1"),
        "LINUX_JAVA_OPTIONS": _ON_LINUX if sys.platform == "linux" else "",
        "S3_WAREHOUSE": uses_s3_warehouse(environment),
        "S3_REGION": s3_region(environment, environment.get("LAKEDOCK_S3_ENDPOINT", "")),
        "COMET": "comet" in environment.get("LAKEDOCK_SPARK_JARS", "")
        and runs_natively(environment),
        "SPARK_CLUSTER": uses_spark_cluster(environment),
    }
    if heap := re.fullmatch(r"(\d+)([kmgt]?)", environment["LAKEDOCK_TRINO_MEMORY"].lower()):
        values["TRINO_HEAP_MB"] = int(heap[1]) * 1024 ** " kmgt".index(heap[2] or " ") // 2**20
    else:
        raise StackError("Give LAKEDOCK_TRINO_MEMORY as a whole number and a unit, such as 4g.")
    if secret := environment.get("LAKEDOCK_SPARK_SECRET"):
        values["SPARK_PAGES_KEY"] = base64.urlsafe_b64encode(_subkey(secret, "pages")).decode()
    if url := environment.get("LAKEDOCK_CATALOG_URL"):
        parts = urlsplit(url)
        address = parts.netloc.rpartition("@")[2] + parts.path
        values["CATALOG_JDBC_URL"] = f"jdbc:postgresql://{address}?{parts.query}".rstrip("?")
        values["CATALOG_USER"] = unquote(parts.username or "")
        values["CATALOG_PASSWORD"] = unquote(parts.password or "")
    if secret := environment.get("LAKEDOCK_TRINO_SECRET"):
        values["TRINO_JWT_KEY"] = base64.b64encode(secret.encode()).decode()
        values["TRINO_INTERNAL_SECRET"] = _subkey(secret, "internal").hex()
    if secret := environment.get("LAKEDOCK_AIRFLOW_SECRET"):
        values["AIRFLOW_FERNET_KEY"] = base64.urlsafe_b64encode(_subkey(secret, "fernet")).decode()
        values["AIRFLOW_JWT_SECRET"] = _subkey(secret, "jwt").hex()
        values["AIRFLOW_SESSION_SECRET"] = _subkey(secret, "session").hex()
    return values


def _subkey(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), purpose.encode(), "sha256")
