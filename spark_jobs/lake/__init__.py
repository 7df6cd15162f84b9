"""All that touches the Iceberg tables: the Spark session, staging, writes and erasure."""
