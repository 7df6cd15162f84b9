"""The commands that need only the API."""
