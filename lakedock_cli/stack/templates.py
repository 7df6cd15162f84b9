"""Fills in the templates under conf/ from the environment.

`${NAME}` is replaced. The lines between `#if NAME...` and `#end` stay only if each is set.
"""

import base64
import hmac
import json
import os
import re
import sys
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from urllib.parse import unquote, urlsplit

from lakedock.settings import s3_region
from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import write_private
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
    "LAKEDOCK_TRINO_MEMORY": "2g",
    "LAKEDOCK_WEB_WORKERS": "2",
    "LAKEDOCK_WEB_THREADS": "16",
}

# Huge pages make it cheap to take back a heap that was handed to the system. VFORK is for the
# `chmod` that Hadoop runs on every local file. Java refuses both on other systems.
_ON_LINUX = "-XX:+UseTransparentHugePages -Djdk.lang.Process.launchMechanism=VFORK"

_OPTIONAL = re.compile(r"^#if (.+)\n((?:.*\n)*?)#end\n", re.MULTILINE)


def _escape_property(value: str) -> str:
    return value.replace("\\", "\\\\")


_ESCAPES: dict[str, Callable[[str], str]] = {
    ".cfg": lambda value: value.replace("%", "%%"),
    ".conf": _escape_property,
    ".json": lambda value: json.dumps(value)[1:-1],
    ".properties": _escape_property,
}


def render_folder(name: str, target: Path, environment: Mapping[str, str]) -> None:
    """Write conf/<name>/ to `target`, filled in."""
    values = {**environment, **_derived(environment), "SERVICE_DIR": str(target.parent)}
    for source in sorted(path for path in (CONF / name).rglob("*") if path.is_file()):
        escape = _ESCAPES.get(source.suffix, str)
        template = _OPTIONAL.sub(
            lambda block: block[2] if all(map(values.get, block[1].split())) else "",
            source.read_text(),
        )
        try:
            text = Template(template).substitute({key: escape(v) for key, v in values.items()})
        except KeyError as error:
            raise StackError(f"{source} needs {error.args[0]}, which is not set.") from None
        rendered = target / source.relative_to(CONF / name)
        rendered.parent.mkdir(parents=True, exist_ok=True)
        write_private(rendered, text)


def _derived(environment: Mapping[str, str]) -> dict[str, str]:
    """Other spellings of the settings, as Java and Airflow want them."""
    values = {"DAGS_DIR": str(files("dags")), "OWN_ADDRESS": own_address(environment)}
    values["LINUX_JAVA_OPTIONS"] = _ON_LINUX if sys.platform == "linux" else ""
    values["SELF_ADDRESS"] = environment["LAKEDOCK_BIND_ADDRESS"].replace("0.0.0.0", "127.0.0.1")
    if uses_s3_warehouse(environment):
        values["S3_WAREHOUSE"] = "yes"
    if region := s3_region(environment, environment.get("LAKEDOCK_S3_ENDPOINT", "")):
        values["S3_REGION"] = region
    if uses_spark_cluster(environment):
        values["SPARK_CLUSTER"] = "yes"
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
