"""Pick up the new files of one source: an S3 prefix, or a directory on a vendor's SFTP server.

The dispatcher triggers a run whenever a source's schedule falls due. The source's page, under
Admin, has its last error. A run is safe to repeat, since no version of a file is taken twice.
"""

import uuid
from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, Param, task
from airflow.sdk.exceptions import AirflowFailException


def _s3_hook(login: str, password: str, extra: dict[str, Any]) -> Any:
    from dags.s3_hook import source_hook  # This is slow to import, and SFTP does not need it.

    return source_hook(login, password, extra)


@task(retries=2, retry_delay=timedelta(seconds=2), execution_timeout=timedelta(hours=1))
def poll(params: Any = None) -> None:
    from lakedock.inbox.sources import polling  # Here, so that parsing stays quick.

    if error := polling.poll(uuid.UUID(params["source_id"]), _s3_hook):
        # The message may name a file, and task logs cannot be erased.
        raise AirflowFailException(f"The poll failed ({error.code}). The source's page says why.")


with DAG(
    "poll_source",
    doc_md=__doc__,
    schedule=None,
    params={"source_id": Param("", type="string", description="As in its page's address")},
    is_paused_upon_creation=False,
    max_active_runs=2,  # Slow sources must leave workers for the loads.
    tags=["lakedock"],
):
    poll()
