"""The loaders that Lakedock is compared with. Each is a process in .venv-bench."""
