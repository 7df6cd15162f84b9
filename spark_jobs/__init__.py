"""Spark transforms, and the steps that write their results to Iceberg."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spark_jobs.standalone.frames import apply_contract

__all__ = ["apply_contract"]


def __getattr__(name: str) -> object:
    # Airflow parses the DAGs often, and must not pay for importing Spark each time.
    if name == "apply_contract":
        from spark_jobs.standalone.frames import apply_contract

        return apply_contract
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
