"""Erase one person from a folder: a copy without their rows replaces each file that held them.

`search` changes no table. It ends the job if this is a dry run, or if no file held the person.
`finish` erases old snapshots and the originals. Lakedock starts these runs, and starts another if
one dies.
"""

from airflow.sdk import DAG

from dags.steps import JOB_DAG, chain_steps

with DAG("erase_person", doc_md=__doc__, **JOB_DAG):
    chain_steps("search", "replace_rows", "finish")
