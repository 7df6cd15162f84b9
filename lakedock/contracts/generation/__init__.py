"""Test data for a contract: rows that pass it, and rows that break it."""

from lakedock.contracts.generation.rows import generate
