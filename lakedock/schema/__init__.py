"""A folder's columns and types, worked out without Spark from what each file's survey found."""

from lakedock.schema.admission import admit
from lakedock.schema.columns import FolderColumn, FolderSchema, plan_schema
from lakedock.schema.facts import DeclaredFacts, FileFacts, FolderFile, Spelling
from lakedock.schema.fields import fields_by_key, upstream_by_key

__all__ = [
    "DeclaredFacts",
    "FileFacts",
    "FolderColumn",
    "FolderFile",
    "FolderSchema",
    "Spelling",
    "admit",
    "fields_by_key",
    "plan_schema",
    "upstream_by_key",
]
