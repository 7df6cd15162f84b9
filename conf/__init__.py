"""Settings of Spark, Trino and Airflow, and the default contract policy."""
