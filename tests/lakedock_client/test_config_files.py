import pytest

from lakedock_client import InvalidError
from lakedock_client.config import files, yaml_text
from lakedock_client.config.model import Configuration

AWKWARD = ["no", "010", "1e3", "1.5", "10:30", "2025-03-01", "null", "", " a", "\t", "a\x85b", "é"]
FAULTS = {
    "misspelt key": ("acme/vendor.yaml", "name: A\ngrant: []", "Use grants"),
    "repeated key": ("acme/vendor.yaml", "name: A\nname: B", "Line 2: give each key once"),
    "no name": ("acme/vendor.yaml", "grants: []", "`name` is missing"),
    "number as name": ("acme/vendor.yaml", "name: 2025", "Put it in quotes"),
    "empty file": ("acme/vendor.yaml", "", "Write a block"),
    "not YAML": ("acme/vendor.yaml", "name: [", "Line 1"),
    "Python's tag": ("acme/vendor.yaml", "name: !!python/name:len", "Line 1"),
    "not an address": ("acme/vendor.yaml", "name: A\ngrants: [ann]", "'ann' is not an address"),
    "route to nowhere": ("acme/one/project.yaml", "name: A\nroutes: [{file: a}]", "a `folder`"),
    "misspelt file": ("acme/one/project.yml", "name: A", "The files are"),
    "not a code": ("Acme Ltd/vendor.yaml", "name: A", "A code is"),
    "no parent": ("acme/one/two/folder.yaml", "name: A", "project.yaml, with at least a name"),
}


def write(directory, name, text):
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    (directory / name).write_text(text)


@pytest.mark.parametrize(("name", "text", "words"), FAULTS.values(), ids=list(FAULTS))
def test_a_faulty_file_is_named_with_its_fault(tmp_path, name, text, words):
    write(tmp_path, "acme/vendor.yaml", "name: Acme")
    write(tmp_path, name, text)
    with pytest.raises(InvalidError) as refusal:
        files.read(tmp_path)
    assert f"{name}: " in refusal.value.message
    assert words in refusal.value.message


def test_text_stays_text():
    assert yaml_text.load(yaml_text.dump(AWKWARD)) == AWKWARD
    assert yaml_text.load("[no, 010, 10:30, 2025-03-01, 7, 0.5, true, null]") == [
        *("no", "010", "10:30", "2025-03-01"),
        *(7, 0.5, True, None),
    ]


def test_an_export_leaves_comments_and_other_files_alone(tmp_path):
    kept = {
        "acme/vendor.yaml": "name: Acme  # Since 2019\n",
        ".github/ci.yml": "on: push",
        "README.md": "Ours",
        "gone/vendor.yaml": "name: Gone",
    }
    for name, text in kept.items():
        write(tmp_path, name, text)
    config = Configuration({("acme",): {"name": "Acme"}, ("zeta",): {"name": "Zeta"}})
    written, stale = files.write(tmp_path, config)
    assert (written, stale) == ([tmp_path / "zeta/vendor.yaml"], [tmp_path / "gone/vendor.yaml"])
    assert {name: (tmp_path / name).read_text() for name in kept} == kept
