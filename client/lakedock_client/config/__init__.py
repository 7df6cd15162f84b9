"""A server's configuration as a directory of YAML files."""
