"""The services of a stack."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Service:
    name: str
    port_setting: str | None = None
    conf: str | None = None  # Its folder of templates under conf/.
    replaced_by: tuple[str, ...] = ()  # When all of these are given, it runs somewhere else.
    stop_signal: str = "TERM"
    stop_seconds: int = 8


_DATABASES = ("LAKEDOCK_DATABASE_URL", "LAKEDOCK_CATALOG_URL", "LAKEDOCK_AIRFLOW_DATABASE_URL")
_AIRFLOW = ("LAKEDOCK_AIRFLOW_URL",)

SERVICES = {
    service.name: service
    for service in (
        # On TERM, PostgreSQL would wait for its clients to leave.
        Service("postgres", "LAKEDOCK_POSTGRES_PORT", "postgres", _DATABASES, "INT", 60),
        Service("spark", "LAKEDOCK_SPARK_PORT", "spark", ("LAKEDOCK_SPARK_URL",)),
        Service("trino-rules", "LAKEDOCK_TRINO_RULES_PORT"),
        Service("trino", "LAKEDOCK_TRINO_PORT", "trino", ("LAKEDOCK_TRINO_URL",)),
        Service("airflow-api", "LAKEDOCK_AIRFLOW_PORT", "airflow", _AIRFLOW),
        Service("dag-processor", None, "airflow", _AIRFLOW),
        Service("scheduler", None, "airflow", _AIRFLOW),
        Service("dispatcher"),
        Service("alerts"),
        Service("sftp", "LAKEDOCK_SFTP_PORT"),
        Service("web", "LAKEDOCK_WEB_PORT"),
    )
}


def bundled_services(given: Mapping[str, str]) -> list[Service]:
    """The services that these settings leave for the stack itself to run."""
    elsewhere = set(given)
    if elsewhere.issuperset(_AIRFLOW):  # Another Airflow has a database already.
        elsewhere.add("LAKEDOCK_AIRFLOW_DATABASE_URL")
    return [
        service
        for service in SERVICES.values()
        if not (service.replaced_by and elsewhere.issuperset(service.replaced_by))
    ]
