"""The Amazon provider's hook, for a source whose keys the registry holds."""

from typing import Any

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.utils.connection_wrapper import AwsConnectionWrapper


def source_hook(login: str, password: str, extra: dict[str, Any]) -> Any:
    hook = S3Hook(aws_conn_id=None)
    # A stored connection would show the keys to Airflow's users, and could fall out of step.
    hook.conn_config = AwsConnectionWrapper.from_connection_metadata(
        "source", login, password, extra
    )
    return hook
