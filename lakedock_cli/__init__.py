"""The `lakedock` command, and the local stack that it installs and runs."""
