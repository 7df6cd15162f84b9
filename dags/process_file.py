"""Load an uploaded file into bronze, silver and gold, with any that wait behind it.

To run a file again, clear this run, or trigger the DAG with its `file_id`.
If its folder is busy, the run is skipped and the file is queued for a run of its own. A run fails
at once on a fault in the file, which the file's page explains.
"""

from airflow.sdk import DAG

from dags.steps import FILE_ID, JOB_DAG, step

with DAG("process_file", doc_md=__doc__, params=FILE_ID, **JOB_DAG):
    # One task, since starting another takes longer than a small file's step.
    step.override(task_id="load")(None)
