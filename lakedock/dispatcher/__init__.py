"""Starts an Airflow run for each queued job, in order, and recovers jobs whose runs die."""
