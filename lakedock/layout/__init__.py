"""A folder's columns and types, worked out without Spark from what each file's survey found."""

from lakedock.layout.admission import admit
from lakedock.layout.columns import Column, Layout, plan_layout
from lakedock.layout.facts import DeclaredFacts, FileFacts, Member, Spelling
from lakedock.layout.fields import fields_by_key, upstream_by_key
from lakedock.layout.survey import Survey, survey

__all__ = [
    "Column",
    "DeclaredFacts",
    "FileFacts",
    "Layout",
    "Member",
    "Spelling",
    "Survey",
    "admit",
    "fields_by_key",
    "plan_layout",
    "survey",
    "upstream_by_key",
]
