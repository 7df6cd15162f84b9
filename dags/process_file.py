"""Load one uploaded file into bronze, silver and gold.

To run a file again, clear this run or any of its tasks, or trigger the DAG with its `file_id`.
If its folder is busy, the run is skipped and the file is queued for a run of its own. A run fails
at once on a fault in the file, which the file's page explains.
"""

from airflow.sdk import DAG

from dags.steps import FILE_ID, JOB_DAG, chain_steps

with DAG("process_file", doc_md=__doc__, params=FILE_ID, **JOB_DAG):
    chain_steps("bronze", "silver", "gold")
