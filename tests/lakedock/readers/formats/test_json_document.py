import json

import pytest

from lakedock.errors import FileError, UnsupportedTypeError
from tests.support.reading import read

ROWS = [{"id": 1, "tags": [{"a": 1}]}, {"id": 2, "tags": []}]
DOCUMENTS = {
    "one key": {"data": ROWS},
    "among details": {"count": 2, "fields": ["id"], "errors": [], "value": ROWS, "next": None},
    "nested": {"meta": {"page": 1}, "result": {"page.1": {"items": ROWS}}},
}


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=list(DOCUMENTS))
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("chunk", [7, 10**6])
def test_the_only_list_of_objects_is_the_table(document, indent, chunk, set_chunk_size):
    set_chunk_size(chunk)
    result = read(json.dumps(document, indent=indent) + "\r\n", "a.json")
    assert (result.names, result.row_ids) == (["id", "tags"], [1, 2])
    assert ("Only the list under" in result.warnings) == (len(document) > 1)


@pytest.mark.parametrize("between", [",\n", "\n,"])
def test_document_may_have_a_record_on_each_line(between):
    text = f'{{"data": [{{"id": 1}}{between}{{"id": 2}}{between}{{"id": 3}}]}}'
    assert read(text, "a.json").silver == [[1], [2], [3]]


def test_one_line_may_be_longer_than_a_record(set_limits):
    set_limits(max_record_mb=0.01)
    document = {"other": {"ids": list(range(9000))}, "data": [{"id": n} for n in range(9000)]}
    assert len(read(json.dumps(document), "a.json").bronze) == 9000


def test_several_lists_need_the_setting():
    text = json.dumps({"links": [{"rel": "self"}], "result": {"items": ROWS}})
    with pytest.raises(FileError, match=r"links, result\.items\. .* records") as caught:
        read(text, "a.json")
    assert caught.value.code == "records"
    assert read(text, "a.json", records="result.items").row_ids == [1, 2]
    assert read(text, "a.json", records=".").names == ["links", "result"]
    with pytest.raises(FileError, match="no list under items"):
        read(text, "a.json", records="items")


@pytest.mark.parametrize(
    "text",
    ['{"data": []}', '{"orders": [], "count": 0}', '{"data": [], "links": [{"rel": "self"}]}'],
)
def test_empty_list_gives_no_row(text):
    with pytest.raises(FileError, match="list of records in the JSON is empty"):
        read(text, "a.json")


def test_list_beside_an_empty_one_needs_the_setting_unless_its_key_tells():
    with pytest.raises(FileError, match="several lists: filters, orders"):
        read('{"orders": [], "filters": [{"by": "day"}]}', "a.json")
    assert read('{"filters": [], "data": [{"id": 1}]}', "a.json").silver == [[1]]


def test_key_that_may_be_a_value_is_not_quoted():
    assert "under … was" in read(json.dumps({"n": 2, "ada@example.com": ROWS}), "a.json").warnings


@pytest.mark.parametrize("text", ["{0}\n{0}\n", "[{0}, {0}]"])
def test_setting_gathers_the_records_of_every_page(text):
    result = read(text.format(json.dumps({"page": 1, "data": ROWS})), "a", records="data")
    assert [row[0] for row in result.silver] == [1, 2, 1, 2]


def test_json_lines_stay_a_row_for_each_line():
    line = json.dumps({"order": 1, "lines": ROWS * 4000})
    assert read(line, "a.jsonl").names == ["order", "lines"]
    assert read(f"{line}\n{line}\n", "a.json").names == ["order", "lines"]
    assert read('{"id": 1, "tags": []}', "a.json").bronze == [["1", "[]"]]
    assert read('{\n "id": 1\n}\n{\n "id": 2\n}\n', "a.json").silver == [[1], [2]]


@pytest.mark.parametrize("end", [-1, -2, -9])
def test_document_that_is_cut_off_fails(end):
    with pytest.raises(FileError, match=r"cut off|not valid JSON"):
        read(json.dumps({"data": ROWS})[:end], "a.json")


@pytest.mark.parametrize("text", ['{"columns": ["a"], "data": [[1]]}', '{\n"error": "Sign in"\n}'])
def test_document_with_no_list_of_objects_is_not_one_row(text):
    with pytest.raises(UnsupportedTypeError, match="no list of objects"):
        read(text, "a.json")
