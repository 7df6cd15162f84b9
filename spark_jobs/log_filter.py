"""Keeping cells out of PySpark's own log."""

from pyspark.logger import PySparkLogger


def silence_error_contexts() -> None:
    """The client itself logs the whole text of some errors, with the value that caused them."""
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).disabled = True
