"""The snippets of a view's Connect page and of the manual give the view's exact values."""

import html
import re
import shlex
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.dispatching import jobs_in_process
from tests.support.java_clients import JDBC, column, jvm_with
from tests.support.site import Browser
from tests.support.sql_world import make_analyst, write_table
from tests.support.stack import ROOT
from tests.support.views import SavedView
from webapp import create_app

# The null makes pandas turn a column of whole numbers into floats.
ROWS = [
    {"city": "Oslo", "n": 9007199254740995, "price": Decimal("12345678901234567.89")},
    {"city": "Rome", "n": None, "price": Decimal("0.10")},
]


@pytest.fixture(scope="module")
def view(admin):
    folder = admin.make_folder()
    write_table("gold", folder, pa.Table.from_pylist(ROWS))
    with jobs_in_process():
        return SavedView(make_analyst(admin, folder.vendor), f"TABLE {folder.table}").settle()


@pytest.fixture(scope="module")
def snippets(view, stack):
    browser = Browser(create_app())
    browser.sign_in(view.api.user["email"], view.api.user["password"])
    page = browser.get(f"/views/{view.name}/connect").text
    page = page.replace("localhost:80", "localhost").replace("localhost", stack.url[7:])
    return [html.unescape(code) for code in re.findall(r'listing">(.*?)</pre>', page, re.DOTALL)]


def in_order(rows):
    return sorted(rows, key=lambda row: row["city"])


def test_pandas_on_the_page_and_in_the_manual(view, snippets, stack, monkeypatch):
    monkeypatch.setenv("LAKEDOCK_TOKEN", view.api.token)
    manual = (ROOT / "docs" / "analysts.md").read_text()
    in_manual = re.search(r"and pandas\n.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    in_manual = in_manual.replace("lakedock.example.com:443", stack.url[7:])
    in_manual = in_manual.replace('# "http', '"http').replace("acme__sales__orders", view.table)
    for code in (snippets[0], in_manual):
        exec(code, names := {"TOKEN": view.api.token})
        frame = names["frame"]
        frame["price"] = frame["price"].map(Decimal, na_action="ignore")
        assert in_order(frame.to_dict("records")) == ROWS


def test_jdbc(view, snippets):
    with jvm_with(JDBC) as java:
        url, none = snippets[1].replace("TOKEN", view.api.token), java.java.util.Properties()
        with closing(java.io.trino.jdbc.TrinoDriver().connect(url, none)) as connection:
            for name in ("n", "price"):
                rows = connection.createStatement().executeQuery(f"TABLE {view.table} ORDER BY 1")
                assert column(rows, name) == [row[name] and str(row[name]) for row in ROWS]


def test_the_command_line(view, snippets, stack, tmp_path):
    setting, *commands = (shlex.split(line, comments=True) for line in snippets[2].splitlines())
    remote = dict([setting[1].split("=")], LAKEDOCK_TOKEN=view.api.token)
    for command in commands:
        stack.run(*command[1:], cwd=tmp_path, **remote)
    for path in (f"{view.name}.parquet", f"{view.name}/gold/{view.table}.parquet"):
        assert in_order(pq.read_table(tmp_path / path).to_pylist()) == ROWS
