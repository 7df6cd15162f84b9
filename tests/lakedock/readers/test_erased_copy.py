import io

import pytest

from lakedock.errors import FileError
from lakedock.readers import ReadingSettings, open_table, write_copy
from tests.support.reading import read

TEXT = 'id;email;paid\n1;a@x.org;1,5\n2;b@x.org;2,5\n3;too;many;cells\n4;"c\nd";3,5\nTotal;;7,5\n'


def copy_of(tmp_path, text, without, **settings):
    path, out = tmp_path / "sent.csv", io.BytesIO()
    path.write_text(text)
    with open_table(path, path.name, ReadingSettings(**settings)) as table:
        list(table.batches())
        summary = table.report()
    with open_table(path, path.name, ReadingSettings(**settings)) as table:
        write_copy(out, table, summary, without)
    return out.getvalue()


def test_copy_reads_as_its_original_did_but_for_the_erased_rows(tmp_path):
    original, data = read(TEXT), copy_of(tmp_path, TEXT, {3})
    copy = read(data, header_row=5, delimiter="|")
    assert copy.records == [row for row in original.records if row["_ROW_ID"] != 3]
    assert (copy.types, copy.profile.format) == (original.types, "delimited")
    assert b"b@x.org" not in data
    assert "Rows left out: 1" in copy.warnings
    assert [column.has_emails for column in copy.profile.columns] == [False, True, False]


def test_altered_copy_is_refused(tmp_path):
    with pytest.raises(FileError, match="altered"):
        read(copy_of(tmp_path, TEXT, {3})[:-5])
