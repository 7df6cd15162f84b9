"""The steps of each kind of job. Airflow's tasks call `run_step`."""

from spark_jobs.steps.claim import DagRun, NothingToDo
from spark_jobs.steps.maintain import queue_maintenance
from spark_jobs.steps.runner import StepError, StepFailedForGood, run_step
from spark_jobs.steps.warm_up import warm_up
