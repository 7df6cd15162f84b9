"""Tells people and programs what has happened, and what has not."""
