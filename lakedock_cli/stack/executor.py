"""Airflow's LocalExecutor, made quick to start a task and cheap to leave idle."""

import time
from importlib import import_module

from airflow.executors.local_executor import LocalExecutor
from airflow.utils.session import create_session
from sqlalchemy import text

from lakedock.readers.text import encodings
from registry_schema import Base

# Each forked task would spend seconds importing these.
_PRELOADED = (
    "airflow.providers.standard.decorators.python",
    "airflow.sdk.definitions.decorators",
    "airflow.sdk.execution_time.task_runner",
    "psycopg",
    "pyiceberg.io.pyarrow",
    "pyspark.sql.connect.session",
    "spark_jobs.steps",
)

_LONGEST_WAIT_SECONDS = 2  # A retry or a schedule can become due without any change of state.
_POLL_SECONDS = 0.05
_OPEN_WORK = text(
    "SELECT run.id, run.state, task.id, task.state FROM dag_run AS run "
    "LEFT JOIN task_instance AS task USING (dag_id, run_id) "
    "WHERE run.state = 'queued' OR run.state = 'running' ORDER BY 1, 3"
)


class PipelineExecutor(LocalExecutor):
    """Pauses the scheduler's loop until the state of a run or a task changes.

    One pass of that loop costs far more than a query of the states. Without this, the scheduler
    either keeps a tenth of a core busy or notices each finished task late.
    """

    _seen: object = None

    def start(self) -> None:
        for module in _PRELOADED:
            import_module(module)
        Base.registry.configure()
        encodings.detect([b"a"])  # chardet loads its models on first use.
        super().start()

    def sync(self) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        with create_session(scoped=False) as session:
            while (states := session.execute(_OPEN_WORK).all()) == self._seen:
                if time.monotonic() > deadline or not self.result_queue.empty():
                    break
                time.sleep(_POLL_SECONDS)
        self._seen = states
        super().sync()
