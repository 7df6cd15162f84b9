"""The pipeline's transforms without its services: for a file, or for any DataFrame."""
