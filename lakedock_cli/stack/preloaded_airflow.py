"""Airflow's command line with the pipeline already imported, which saves each forked task seconds."""

from importlib import import_module

if __name__ == "__main__":
    airflow = import_module("airflow.__main__")
    for module in (
        "airflow.sdk.execution_time.task_runner",
        "pyspark.sql.connect.session",
        "spark_jobs.steps",
    ):
        try:
            import_module(module)
        except Exception as error:
            print(f"Could not preload {module}: {error!r}")
    airflow.main()
