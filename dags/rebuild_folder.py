"""Read a folder's originals again, under a new contract or new reading settings.

`check` changes nothing. It ends the job if this is a dry run, or if a processed file would fail.
Lakedock starts these runs, and starts another if one dies.
"""

from airflow.sdk import DAG

from dags.steps import JOB_DAG, chain_steps

with DAG("rebuild_folder", doc_md=__doc__, **JOB_DAG):
    chain_steps("check", "bronze", "silver", "gold")
