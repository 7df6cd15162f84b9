"""The manual names everything. Contract keys, metrics and error codes have their own tests."""

import re
import tomllib
from pathlib import Path

import click
import pytest

from lakedock.notices import Code
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.settings import Settings
from lakedock_cli.main import main
from registry_schema import Stage, Status

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
VARIABLE = r"\bLAKEDOCK_[A-Z0-9_]*[A-Z0-9]\b"
# The stack's notes to itself.
INTERNAL = {"LAKEDOCK_PYTHON", "LAKEDOCK_SERVICE", "LAKEDOCK_SERVICES"}


def variables_in_use():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    folders = build["targets"]["wheel"]["packages"]
    files = (path for folder in folders for path in (ROOT / folder).rglob("*.*"))
    source = "\n".join(path.read_text() for path in files if path.suffix != ".pyc")
    fields = (f"LAKEDOCK_{name.upper()}" for name in Settings.model_fields)
    return {*re.findall(VARIABLE, source), *fields}


def commands(group=main, path=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield f"{path}{name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{path}{name} ")


COMMANDS = dict(commands())


def test_every_setting_is_documented():
    assert variables_in_use() - INTERNAL - set(re.findall(VARIABLE, MANUAL)) == set()


def test_every_documented_setting_exists():
    named = {name for name in re.findall(VARIABLE, MANUAL) if "_TEST_" not in name}
    assert named - variables_in_use() == set()


def test_every_reading_setting_is_documented():
    page = (ROOT / "docs" / "reading.md").read_text()
    assert [name for name in ReadingSettings.model_fields if f"| `{name}` |" not in page] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_documented_with_its_options(name):
    usage = re.compile(rf"(^\| `|lakedock ){name}\b", re.MULTILINE)
    pages = [text for text in map(Path.read_text, PAGES) if usage.search(text)]
    assert pages
    options = [param.opts for param in COMMANDS[name].params if isinstance(param, click.Option)]
    written = set(re.findall(r"--?[a-z][\w-]*", " ".join(pages)))
    assert [spellings for spellings in options if not written & set(spellings)] == []


def test_the_page_of_commands_lists_each_one():
    rows = re.findall(r"^\| `([a-z]+)", (ROOT / "docs" / "commands.md").read_text(), re.MULTILINE)
    assert {name.split()[0] for name in COMMANDS} - set(rows) == set()


def test_every_status_and_stage_is_documented():
    page = (ROOT / "docs" / "lake.md").read_text()
    assert [name for name in (*Status, *Stage) if f"`{name}`" not in page] == []


def test_every_notice_code_is_documented():
    rows = re.findall(r"^\| (`.+?) \|", (ROOT / "docs" / "notices.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(rows))) == set(Code)


def test_the_architecture_names_files_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text()
    paths = re.findall(r"`((?:lakedock|lakedock_cli|spark_jobs|webapp|dags|tests)/[^`]*)`", page)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
