"""Referring to columns whose names come from vendors' headers."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from lakedock.schema import FolderColumn

# Working columns start with two underscores, which no data column does.
REJECTED = "__rejected"


def named(name: str) -> Column:
    """The column of exactly this name, whatever characters it has."""
    return F.col(quoted(name))


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def commented(value: Column, column: FolderColumn) -> Column:
    return value.alias(column.name, metadata={"comment": column.comment})


def sent_name(column: FolderColumn) -> str:
    """The working column that has the value as bronze holds it."""
    return f"__sent_{column.name}"


def clear_name(column: FolderColumn) -> str:
    """The working column that has a personal value as it was sent, decrypted."""
    return f"__clear_{column.name}"


def masked_name(column: FolderColumn) -> str:
    """The working column that has a personal value as silver will hold it."""
    return f"__masked_{column.name}"


def text_name(column: FolderColumn) -> str:
    """The working column that has the value trimmed, and null if blank."""
    return f"__text_{column.name}"
