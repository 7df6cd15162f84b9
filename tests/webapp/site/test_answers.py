"""What a file's page asks and offers, and what its forms queue. No job runs here."""

import pytest

from lakedock.errors import FileError
from lakedock.registry import files
from lakedock.registry.db import transaction
from lakedock.schema import admit
from lakedock.sql.rejects import Reject
from tests.support.folder_files import contract, folder_file, table
from tests.support.site import Html, code_names_in, page_url
from webapp.site.advice import FileAdvice
from webapp.site.fixes import blanks_for

PERSONAL = "model: {fields: [{name: email, type: string, pii: true}]}"
QUANTITIES = table(qty=[1, 2, 3, 4, 5])
TIMES = ["2025-01-31 10:00:00", "2025-02-01 11:30:00"]


QUESTIONS = {
    "dates that stayed text": (
        [table(day=["03/04/2025"])],
        "was kept as text, because its dates could be day first or month first",
        {"date_order": "dmy"},
    ),
    "dates that followed the folder": (
        [table(day=["01/31/2025"]), table(day=["03/04/2025"])],
        "It was read as dates written MM/DD/YYYY, as in the folder's earlier files",
        {"date_order": "dmy"},
    ),
    "dates that fail the file": (
        [table(day=["2025-01-31"]), table(day=["03/04/2025"])],
        "Column day cannot be read, because its dates could be",
        {"date_order": "mdy"},
    ),
    "a mark": ([table(price=["1,200", "850"])], "the mark in its numbers", {"decimal": ","}),
    "short years": ([table(day=["31/01/25"])], "only two digits", {"first_year": 1950}),
}


@pytest.mark.parametrize(("texts", "told", "answer"), QUESTIONS.values(), ids=list(QUESTIONS))
def test_an_answer_queues_that_file_and_no_rebuild(clerk, texts, told, answer):
    *_, url = (clerk.has(text) for text in texts)
    assert told in clerk.reads(url)

    unanswered = clerk.browser.submit(url, "QuestionsForm")
    assert unanswered.status_code == 422
    assert {"href": f"#{next(iter(answer))}"} in Html(unanswered).all("a")
    assert clerk.browser.submit(url, "QuestionsForm", **answer).location == url

    assert clerk.request == {"reading": answer}
    assert "Save and run again" not in clerk.reads(url)


def test_several_questions_show_at_once_and_files_to_come_only_if_ticked(clerk):
    url = clerk.has(table(day=["03/04/2025"], due=["05/06/2025"], price=["1,200", "850"]))
    page = clerk.reads(url)
    assert "Each of the columns day and due was kept as text" in page
    assert "2 warnings" in page
    assert not [box for box in Html(clerk.browser.get(url)).all("input") if "checked" in box]

    answers = {"date_order": "dmy", "decimal": "."}
    clerk.browser.submit(url, "QuestionsForm", for_new_files="y", **answers)

    assert clerk.request == {"reading": answers, "for_new_files": answers}


def test_a_file_that_contradicts_its_answer_is_asked_again_or_may_forget_it(clerk):
    url = clerk.has(table(day=["01/31/2025"]), own={"date_order": "dmy"})
    page = clerk.reads(url)
    assert "its values do not fit the setting “Order of dates”" in page
    assert "What does 03/04/2025 mean" in page
    assert "Day first: 31/01/2025" in page

    clerk.browser.submit(url, "ForgetForm", setting="date_order")

    assert clerk.request == {"reading": {}}


def test_a_question_says_when_a_carried_over_type_keeps_its_column_text(clerk):
    url = clerk.has(table(day=["03/04/2025"]))
    assert "Whatever you answer" not in clerk.reads(url)
    clerk.set_folder(reading={"types": {"day": "string"}})
    assert "until their type is changed in the folder's settings: day." in clerk.reads(url)


def test_a_notice_of_the_reader_brings_its_question(clerk):
    text = "It was read as one column. If that is wrong, set the reading setting widths."
    url = clerk.has(QUANTITIES, notices=[{"code": "other", "text": text}])
    assert "set “Widths of the columns”" in clerk.reads(url)

    wrong = clerk.browser.submit(url, "QuestionsForm", widths="wide")
    assert {"href": "#widths"} in Html(wrong).all("a")
    clerk.browser.submit(url, "QuestionsForm", widths="8, 12 10")

    assert clerk.request == {"reading": {"widths": [8, 12, 10]}}


@pytest.fixture
def renamed(clerk):
    clerk.has("id,city,quantity\n1,Oslo,2\n")
    own = {"aliases": {"No": "id"}}
    return clerk.has("No,Town,Qty\n1,Oslo,2\n", own, status="failed", error_code="other_columns")


def test_renamed_columns_join_the_files_other_names_and_are_kept_for_files_to_come(clerk, renamed):
    def answer(town, qty):
        fields = {"column_0": town, "column_1": qty, "keep_names": "y"}
        return clerk.browser.submit(renamed, "QuestionsForm", **fields).status_code

    ticked = [box for box in Html(clerk.browser.get(renamed)).all("input") if "checked" in box]
    assert [box["name"] for box in ticked] == ["keep_names"]
    assert answer("", "") == answer("city", "city") == answer("id", "quantity") == 422
    assert answer("city", "quantity") == 303
    names = {"aliases": {"No": "id", "Town": "city", "Qty": "quantity"}}
    assert clerk.request == {"reading": names, "for_new_files": names}


def test_having_no_header_outranks_the_suggested_names_and_is_for_that_file_only(clerk, renamed):
    fields = {"column_1": "quantity", "keep_names": "y", "header_row": 0}
    clerk.browser.submit(renamed, "QuestionsForm", **fields)
    assert clerk.request == {"reading": {"aliases": {"No": "id"}, "header_row": 0}}


REMEDIES = {
    "strays that were rejected": (
        [QUANTITIES, table(qty=[1, "four", 3])],
        "Make this column text",
        {"qty": "string"},
    ),
    "a column of strays": (
        [QUANTITIES, table(qty=["one", "two", 3])],
        "Make this column text",
        {"qty": "string"},
    ),
    "numbers that stayed text": (
        [table(qty=[1, 2, 3, 4, "five"])],
        "Make this a number column",
        {"qty": "double"},
    ),
    "dates that stayed text": (
        [table(day=["2025-01-31"] * 4 + ["soon"])],
        "Make this a date column",
        {"day": "date"},
    ),
    "item numbers": (
        [table(item=["4.1", "4.10"])],
        "Make this a number column",
        {"item": "double"},
    ),
    "times": ([table(at=TIMES)], "Make this a date and time column", {"at": "timestamp"}),
    "yes or no": ([table(paid=["yes", "no"])], "Make this a yes or no column", {"paid": "boolean"}),
    "compact dates": (
        [table(day=[20250131, 20250201])],
        "Make this a date column",
        {"day": "date"},
    ),
    "left alone": ([table(day=[20250131, 20250201])], "Keep it as it is", {"day": "bigint"}),
}


@pytest.mark.parametrize(("texts", "button", "types"), REMEDIES.values(), ids=list(REMEDIES))
def test_a_remedy_adds_to_the_folders_types(clerk, texts, button, types):
    clerk.set_folder(reading={"types": {"note": "string"}})
    *_, url = (clerk.has(text) for text in texts)
    page = clerk.reads(url)
    assert button in page
    assert "changes the whole folder" in page

    assert clerk.browser.submit(url, "RemedyForm", remedy="n:date").status_code == 409
    pressed = clerk.browser.submit(url, "RemedyForm", remedy=":".join(*types.items()))

    assert clerk.request == {"reading": {"types": {"note": "string"} | types}}
    waiting = clerk.reads(pressed.location)
    assert "being read again" in waiting
    assert button not in waiting


@pytest.mark.parametrize(("first", "second"), [("$5", "£6"), ("5%", "6")])
def test_a_file_in_another_unit_is_offered_a_text_column(clerk, first, second):
    clerk.has(table(rate=[first]))
    sent = folder_file(table(rate=[second]), 2, before=clerk.loaded)
    with pytest.raises(FileError) as refused:
        admit(sent, clerk.loaded, None, entering=True)
    error = {"error": refused.value.message, "error_code": refused.value.code}

    url = clerk.has(table(rate=[second]), status="failed", **error)

    assert "Make this column text" in clerk.reads(url)


def test_repeats_are_counted_and_can_be_kept(clerk):
    url = clerk.has(QUANTITIES, rows_duplicate=2)
    assert "2 repeated rows were left out" in clerk.reads(url)
    clerk.browser.submit(url, "RemedyForm", remedy="repeats")
    assert clerk.request == {"reading": {"repeats": "keep"}}


def test_the_overview_offers_a_type_that_every_file_agrees_on(clerk):
    clerk.has(table(at=TIMES, paid=["perhaps"]))
    clerk.has(table(at=[""], paid=["yes", "no"]))
    url = page_url(clerk.folder)
    page = clerk.reads(url)
    assert "at looks like dates with times" in page
    assert "paid looks like" not in page
    assert "whole number" in page

    pressed = clerk.browser.submit(url, "RemedyForm", remedy="at:timestamp")

    assert pressed.location.startswith("/rebuilds/")
    assert clerk.request == {"reading": {"types": {"at": "timestamp"}}}
    assert "looks like" not in clerk.reads(url)


def test_a_vendor_is_told_whom_to_ask_in_a_folder_with_personal_data(site, clerk):
    url = clerk.has(table(at=TIMES, day=["03/04/2025"]))
    site.admin.api.put(f"{clerk.folder.url}/contract", data=PERSONAL)

    for page in (clerk.reads(url), clerk.reads(page_url(clerk.folder))):
        assert "an admin" in page
        assert "Make this" not in page
    assert clerk.browser.submit(url, "RemedyForm", remedy="at:timestamp").status_code == 403
    assert clerk.browser.submit(url, "ForgetForm", setting="decimal").status_code == 403


def test_only_misfits_of_columns_that_are_not_personal_may_be_called_blank(site, clerk):
    clerk.has(table(qty=[1, 2, 3], age=[1, 2, 3]))
    url = clerk.has(table(qty=[" NA ", "?", 7, 8, 9], age=["secret", 2, 3]))
    sent = [("qty", " NA "), ("qty", "?"), ("qty", "7"), ("age", "secret"), ("", "a,b")]
    terms = contract({"name": "age", "pii": True})
    ticked = {"form": "BlanksForm", "blanks_in_qty": "NA", "blanks_in_age": "secret"}

    with transaction() as session, site.app.test_request_context(method="POST", data=ticked):
        advice = FileAdvice(files.find_file(session, url.rpartition("/")[2]), terms)
        form = blanks_for(advice, [Reject(2, column, value, "") for column, value in sent])

    assert [list(field.choices) for field in form.choices] == [["NA", "?"]]
    assert form.is_valid()
    changes, _ = form.changes({"column_null_values": {"qty": ["-"], "n": ["x"]}})
    assert changes == {"column_null_values": {"qty": ["-", "NA"], "n": ["x"]}}


def test_the_settings_page_keeps_the_new_settings_and_changes_one_type(clerk):
    clerk.has(table(qty=[1], price=["1.5"]))
    types = {"qty": "long", "price": "decimal(9,2)"} | {f"old_{n}": "string" for n in range(40)}
    blanks = {"qty": ["NA", "a -> b"]}
    reading = {"types": types, "first_year": 1950, "repeats": "keep", "column_null_values": blanks}
    clerk.set_folder(reading=reading)
    url = page_url(clerk.folder, "settings")
    assert "43 columns, 42 with a chosen type" in clerk.reads(url)
    shown = {"date_order": "", "decimal": "", "first_year": 1950, "repeats": "keep"}
    shown |= {"column_null_values": "qty -> NA\r\nqty -> a -> b", "type_of_qty": "long"}

    wrong = clerk.browser.submit(url, "ReadingForm", **shown, aliases="Qty -> ?")
    assert (wrong.status_code, code_names_in(Html(wrong).text)) == (422, [])
    clerk.browser.submit(url, "ReadingForm", **shown, type_of_n="date", type_of_old_0="")

    del types["old_0"]
    assert clerk.request == {"reading": reading | {"types": types | {"n": "date"}}}


def test_an_answer_for_files_to_come_is_listed_and_can_be_forgotten(site, clerk):
    kept = {"column_null_values": {"qty": ["<b>NA"]}, "aliases": {"Town": "city"}}
    clerk.set_folder(new_file_reading=kept | {"header_row": 0})
    url = page_url(clerk.folder, "settings")
    page = clerk.reads(url)
    assert "“<b>NA” in qty" in page
    assert "“Town” is city" in page

    assert clerk.browser.submit(url, "ForgetForm", setting="header_row").status_code == 303

    assert site.admin.api.get(clerk.folder.url).json["newFileReading"] == kept
    assert clerk.request is None
