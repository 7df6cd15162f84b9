"""The page of a file whose columns are not those of the folder's files."""

from tests.support.site import Html

REFUSED = {"status": "failed", "error_code": "other_columns"}
ORDERS = "id,amount\n1,2\n"


def test_a_wrong_first_file_is_named_and_can_be_taken_back(clerk):
    wrong, right = clerk.has("id,discount\n1,2\n"), clerk.has(ORDERS, **REFUSED)
    page = Html(clerk.browser.get(right))
    assert "The folder's columns were set by file.csv" in clerk.reads(right)
    assert f"{wrong}/archive" in [form.get("action") for form in page.all("form")]
    assert [each["value"] for each in page.all("option") if "selected" in each] == [""]
    assert "Add this column" not in page.text

    waiting = clerk.browser.get(clerk.browser.submit(f"{wrong}/archive", next=right).location)

    assert "This file will then run again." in waiting.text
    assert 'data-live="busy"' in waiting.text


def test_a_file_that_others_agree_with_is_not_offered_back(clerk):
    *_, url = clerk.has(ORDERS), clerk.has(ORDERS), clerk.has("id,b\n1,2\n", **REFUSED)
    assert "1 later file has them too." in clerk.reads(url)
    assert "Take it back" not in clerk.reads(url)


def test_a_new_column_joins_the_optional_ones(clerk):
    clerk.has("id,amount,note\n1,2,x\n")
    clerk.set_folder(reading={"optional_columns": ["note"]})
    url = clerk.has("id,amount,Promo code\n1,2,x\n", **REFUSED)
    assert "Add this column" in clerk.reads(url)

    assert clerk.browser.submit(url, "RemedyForm", remedy="add:promo_code").status_code == 303

    assert clerk.request == {"reading": {"optional_columns": ["note", "promo_code"]}}


def test_a_column_with_no_header_is_not_offered(clerk):
    clerk.has(ORDERS)
    assert "Add this" not in clerk.reads(clerk.has("id,,amount\n1,x,2\n2,y,3\n", **REFUSED))
