"""The rules of Lakedock. Nothing here imports Spark, Airflow or the site."""
