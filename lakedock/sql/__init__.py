"""The only way from a user to Trino: three locks, limits and an audit entry for each query."""
