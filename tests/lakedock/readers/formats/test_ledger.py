import gzip
from datetime import UTC, datetime

import pytest

from lakedock.contracts import load_contract
from lakedock.errors import FileError
from lakedock.ingest import ingest
from lakedock.notices import Code, Notice
from lakedock.readers import ReadingSettings
from lakedock.schema import FolderFile, admit
from tests.support.ledgers import EXAMPLE_LEDGER, line


@pytest.fixture
def read(tmp_path):
    def read(content, name="run.ledger.jsonl", contract=None):
        (tmp_path / "sent").write_bytes(content)
        with ingest(tmp_path / "sent", name, ReadingSettings(), contract) as table:
            return [row for batch in table.batches() for row in batch.to_pylist()], table.profile()

    return read


@pytest.mark.parametrize(
    ("name", "pack"), [("a.ledger.jsonl", bytes), ("A.LEDGER.jsonl.gz", gzip.compress)]
)
def test_items_are_rows_and_output_fields_are_columns(read, name, pack):
    rows, profile = read(pack(EXAMPLE_LEDGER.encode()), name)
    assert [(column.name, column.type) for column in profile.columns] == [
        *[("node", "string"), ("item", "bigint"), ("status", "string"), ("concluded_at", "string")],
        *[("title", "string"), ("pages", "bigint"), ("documents", "bigint")],
    ]
    assert [(row["item"], row["pages"], row["_error"], row["_source_input"]) for row in rows] == [
        ("0", "3", None, '{"path": "a.pdf"}'),
        ("1", "", "The item failed: timed out", '{"url": "b"}'),
        ("0", "", None, EXAMPLE_LEDGER.splitlines()[2]),
    ]


def test_other_names_are_plain_json_lines(read):
    assert read(EXAMPLE_LEDGER.encode(), "ledger.jsonl")[1].format == "jsonl"


def test_values_keep_their_spelling(read):
    first = line(0, output='{"n": 1.500, "list": [ 1,2 ], "ok": true, "status": "paid"}')
    rows, profile = read(first + line(1, output='"plain"'))
    assert [rows[0][name] for name in ("n", "list", "ok")] == ["1.500", "[ 1,2 ]", "true"]
    assert (rows[0]["status"], rows[0]["status_2"]) == ("completed", "paid")
    assert rows[1]["output"] == "plain"
    assert profile.by_key["n"].type == "double"


def test_unfinished_items_never_fail_the_file(read):
    rows, profile = read(line(0, status="failed") + line(1, status="escalated", error='"unsure"'))
    assert [row["_error"] for row in rows] == ["The item failed.", "The item was escalated: unsure"]
    assert (profile.failure, profile.set_aside) == (None, 2)


def test_bad_line_costs_only_itself(read):
    rows, profile = read(line(0) + b"{oops\n" + line(0) + line(1))
    assert [row["_ROW_ID"] for row in rows if row["_error"]] == [2, 3]
    assert rows[1]["_source_input"] == "{oops"
    assert (
        Notice(Code.DAMAGED_ROWS, "Rejected as damaged: rows 2 and 3.", rows=(2, 3))
        in profile.notices
    )


def test_file_that_is_no_ledger_fails(read):
    with pytest.raises(FileError, match="Line 1 needs a name as its `node`"):
        read(b'{"id": 1}\n')


def test_job_errors_stay_out_of_a_folder_with_personal_data(read, monkeypatch):
    monkeypatch.setenv("LAKELOGIC_PII_KEY", "k" * 40)
    contract = load_contract("model: {fields: [{name: email, type: string, pii: true}]}")
    done = line(0, output='{"email": "ann@example.com"}')
    failed = line(1, status="failed", input='"bo@example.com"', error='"no\\nbo@example.com"')
    rows, _ = read(done + failed, contract=contract)
    assert "example.com" not in repr(rows)
    assert rows[1]["_error"].startswith("The item failed.")


def test_fields_of_unfinished_items_may_be_missing(read):
    def member(seq, content):
        now = datetime.now(UTC)
        return FolderFile(str(seq), seq, "run", read(content)[1], "someone", now, now)

    whole, failed = member(1, line(0, output='{"a": 1}')), member(2, line(0, status="failed"))
    strict = "{schema_policy: {evolution: strict}, model: {fields: [{name: a, type: int}]}}"
    assert admit(failed, [whole], None, entering=True) == []
    assert admit(whole, [failed], None, entering=True) == []
    assert admit(failed, [], load_contract(strict), entering=True) == []
    with pytest.raises(FileError, match="not the folder's"):
        admit(member(3, line(0, output='{"b": 1}')), [whole, failed], None, entering=True)
