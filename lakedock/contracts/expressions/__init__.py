"""Parses a rule's SQL into typed terms, which are written out for Spark or evaluated in Python.

Spark never sees the author's text, only what is written from terms. So whatever these modules do
not know cannot run, and a rule can neither fail to compile nor throw on an odd value.
"""
