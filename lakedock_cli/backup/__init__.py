"""Backups of the local stack. docs/backup.md describes the format."""
