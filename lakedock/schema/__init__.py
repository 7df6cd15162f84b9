"""A folder's columns and types, and whether a file is admitted. All from the files' profiles."""

from lakedock.schema.admission import admit
from lakedock.schema.columns import FolderColumn, FolderSchema, plan_schema
from lakedock.schema.fields import declared_types, fields_by_key, upstream_by_key
from lakedock.schema.files import FolderFile
from lakedock.schema.history import History
