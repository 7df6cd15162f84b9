import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANUAL = "\n".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))


def test_each_error_code_of_the_site_is_in_the_manual():
    sources = [*(ROOT / "webapp").rglob("*.py"), *(ROOT / "lakedock/access").glob("*.py")]
    found = (re.findall(r'\bcode ?= ?"(\w+)"', source.read_text()) for source in sources)
    codes = {code for each in found for code in each}
    assert len(codes) > 10
    assert {code for code in codes if f"`{code}`" not in MANUAL} == set()


def test_each_metric_is_in_the_manual(site):
    names = re.findall(r"# TYPE (\w+)", site.admin.api.get("/metrics").text)
    assert names
    assert [name for name in names if f"`{name}" not in MANUAL] == []
