"""Tidy the tables of one folder or view, in its turn. `maintain_lake` asks for these runs.

It compacts gold, rewrites manifests, expires snapshots, and removes orphans and staging data.
"""

from airflow.sdk import DAG

from dags.steps import JOB_DAG, chain_steps

with DAG("maintain_tables", doc_md=__doc__, **JOB_DAG):
    chain_steps("maintain")
