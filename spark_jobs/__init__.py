"""Spark transforms, and the steps that write their results to Iceberg."""
