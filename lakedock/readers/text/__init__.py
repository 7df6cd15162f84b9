"""Decodes text, detects its dialect, and splits it into lines and records."""
