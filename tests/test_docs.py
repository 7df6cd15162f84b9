import re
from pathlib import Path

import pytest

from lakedock.settings import Settings
from registry_schema import Stage, Status

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    names = [rf"`(LAKEDOCK_)?{name.upper()}`" for name in Settings.model_fields]
    assert [name for name in names if not re.search(name, manual)] == []


def test_every_status_and_stage_is_documented():
    page = (ROOT / "docs" / "lake.md").read_text()
    assert [name for name in (*Status, *Stage) if f"`{name}`" not in page] == []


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
