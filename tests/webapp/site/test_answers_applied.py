"""Answers and remedies, followed through the pipeline to the page that shows their outcome."""

import datetime

import pytest

from lakedock.names import Layer
from tests.support.pipeline import values
from tests.support.site import Html, code_names_in, page_url


@pytest.fixture
def folder(site):
    return site.folder()


@pytest.fixture
def browser(site, folder):
    return site.person("vendor", vendor=folder.vendor).browser()


@pytest.fixture
def send(site, pipeline, folder):
    def upload(text):
        file = site.upload(folder, content=text.encode())
        pipeline.drain(folder)
        return f"/files/{file['id']}"

    return upload


@pytest.fixture
def press(pipeline, folder, browser):
    """Submits a form, runs what it queued, and gives the text of the page that it led to."""

    def submit(url, form, **fields):
        response = browser.submit(url, form, **fields)
        assert response.status_code == 303, Html(response).text
        pipeline.drain(folder)
        text = Html(browser.get(response.location)).text
        assert code_names_in(text) == []
        return text

    return submit


def test_an_answer_leaves_earlier_files_as_they_were(site, folder, send, press):
    send("id,day\n1,01/31/2025\n")
    page = press(send("id,day\n2,03/04/2025\n"), "QuestionsForm", date_order="dmy")
    assert "Day first: 31/01/2025" in page
    send("3,2025-05-06\n4,2025-05-07\n")

    days = [datetime.date(2025, *each) for each in ((1, 31), (4, 3), (5, 6), (5, 7))]
    assert values(Layer.GOLD, folder, "id", "day") == list(enumerate(days, 1))
    shown = site.admin.api.get(folder.url).json
    assert shown["reading"] == shown["newFileReading"] == {}


def test_making_a_column_text_loads_the_file_that_had_another_currency(folder, send, press):
    send("id,price\n1,$5.00\n")
    page = press(send("id,price\n2,£6.00\n"), "RemedyForm", remedy="price:string")

    assert "Your change was applied to the whole folder" in page
    assert values(Layer.GOLD, folder, "price") == [("$5.00",), ("£6.00",)]


def test_a_remedy_that_another_file_cannot_take_says_why(folder, browser, send, press):
    send("id,paid\n1,perhaps\n")
    url = send("id,paid\n2,yes\n3,no\n3,no\n")

    assert "could not be applied" in press(url, "RemedyForm", remedy="paid:boolean")
    settings = {"date_order": "", "decimal": "", "type_of_paid": "boolean"}
    assert "holds yes or no" in press(page_url(folder, "settings"), "ReadingForm", **settings)

    assert "left out" not in press(url, "RemedyForm", remedy="repeats")
    assert values(Layer.GOLD, folder, "id") == [(1,), (2,), (3,), (3,)]
