"""Take a file's rows out of the lake: archive, delete, or clean up after a failed load.

For a delete, `finish` also erases old snapshots and the original. The same two tasks erase a
removed folder's tables and originals. Lakedock starts these runs, and starts another if one dies.
"""

from airflow.sdk import DAG

from dags.steps import JOB_DAG, chain_steps

with DAG("remove_file", doc_md=__doc__, **JOB_DAG):
    chain_steps("remove_rows", "finish")
