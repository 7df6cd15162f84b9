"""Files and contracts written inline, profiled as the pipeline would."""

import csv
import io
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import yaml

from lakedock.contracts import load_contract
from lakedock.ingest import ingest
from lakedock.readers import ReadingSettings
from lakedock.schema import FolderFile, History


def contract(*fields, system=None, **keys):
    """Each field is a mapping, or `name type`."""
    listed = [
        dict(zip(("name", "type"), each.split(), strict=False)) if isinstance(each, str) else each
        for each in fields
    ]
    model = {"model": {"fields": listed}} if listed else {}
    return load_contract(yaml.safe_dump({"version": "1.0", **model, **keys}), system)


def table(**columns):
    """CSV text of these columns, after a column `n` that makes every row different."""
    length = max(map(len, columns.values()))
    padded = [[*values, *[""] * (length - len(values))] for values in columns.values()]
    out = io.StringIO()
    rows = zip(range(1, length + 1), *padded, strict=True)
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows([("n", *columns), *rows])
    return out.getvalue()


def day(number):
    """When file `number` was first processed."""
    return datetime(2024, 3, number % 28, 23, 30, tzinfo=UTC)


def numbered_file(profile, number):
    name = f"file{number}.csv"
    return FolderFile(
        f"f{number}", number, name, profile, f"user{number}", day(number), day(number)
    )


def folder_file(text, number=1, terms=None, name="file.csv", before=(), **reading):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, name)
        path.write_bytes(text.encode())
        with ingest(
            path, path.name, ReadingSettings(**reading), terms, History.of(before, number)
        ) as read:
            return numbered_file(read.profile(), number)


def folder_files(*texts, terms=None, **reading):
    """Each is read as the pipeline would read it after those before it."""
    files = []
    for number, text in enumerate(texts, 1):
        files.append(folder_file(text, number, terms, before=files, **reading))
    return files
