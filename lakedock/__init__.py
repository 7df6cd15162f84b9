"""The rules of Lakedock, free of Spark, Airflow and HTTP."""
