"""Airflow DAGs. Each orders the steps of one kind of job."""
