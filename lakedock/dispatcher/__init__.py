"""Starts each job's Airflow run when its turn comes, and recovers the runs that die."""
