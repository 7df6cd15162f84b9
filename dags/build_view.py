"""Build a saved view: Trino runs its query into staging, and Spark writes the three layers.

Lakedock starts these runs, and starts another if one dies. A run also drops the tables of a
deleted view. To build a view again, use Rebuild on its page.
"""

from airflow.sdk import DAG

from dags.steps import JOB_DAG, chain_steps

with DAG("build_view", doc_md=__doc__, **JOB_DAG):
    # One task, so that a retry always takes the newest SQL, rights and data.
    chain_steps("build")
