"""A file's receipt, and the picture of how it was read. No job runs here."""

import pytest
from sqlalchemy import select

from lakedock.registry.db import transaction
from registry_schema import ContractVersion, File, Job
from tests.support.api import random_code
from tests.support.reading import read
from tests.support.saving import as_xlsx
from tests.support.site import Html, code_names_in, refusal

REPORT = (
    "Open items\nref,email,amount\nA-1,ann@x.org,12.50\nSee over <b>,x,1\nA-2,bo@x.org,7.25\n"
    "TRL,3,20.75\n"
)
PERSONAL = "version: '1.0'\nmodel: {fields: [{name: email, type: string, pii: true}]}"


@pytest.fixture(scope="module")
def vendor(site):
    return site.folder().vendor


@pytest.fixture(scope="module")
def clerk(site, vendor):
    return site.person("vendor", vendor=vendor).browser()


@pytest.fixture
def folder(site, vendor):
    return site.folder(vendor, code=random_code())


def loaded(site, folder, text=REPORT, name="a.csv", **state):
    data = text.encode() if isinstance(text, str) else text
    profile = read(data, name).profile
    counts = {"rows_read": profile.records, "rows_rejected": profile.set_aside}
    state |= counts | {"rows_silver": profile.records - profile.set_aside, "loaded": True}
    dumped = profile.model_dump(mode="json")
    state |= {"status": "processed", "profile": dumped, "notices": dumped["notices"]}
    return site.upload(folder, name, data, **state)["id"]


def requested(id):
    with transaction() as session:
        return session.scalar(select(Job.request).filter_by(file_id=id).order_by(Job.seq.desc()))


def test_page_has_the_receipt_and_calls_no_total_rejected(site, folder, clerk):
    text = Html(clerk.get(f"/files/{loaded(site, folder)}")).text
    assert "Rowsstated3Rowsread3Clean3Duplicates0Rejected0" in text.replace(" ", "")
    assert "Sum of amount 20.75 20.75 Agrees" in text
    assert "Not dataThis is a trailer record. TRL 3 20.75" in text
    assert "See over <b>" in text
    assert ("Correct these rows" in text, code_names_in(text)) == (False, [])


CHOICES = {
    "header": ({"part": "header", "row": 3}, {"header_row": 3}),
    "skip": ({"part": "skip", "row": 4}, {"skip_rows": [4]}),
    "keep": ({"part": "keep", "row": 6}, {"keep_rows": [6]}),
}


@pytest.mark.parametrize(("sent", "reading"), CHOICES.values(), ids=list(CHOICES))
def test_chosen_row_becomes_a_setting_of_the_file(site, folder, clerk, sent, reading):
    id = loaded(site, folder)
    assert clerk.submit(f"/files/{id}?drawn=1", "PictureForm", **sent).status_code == 303
    assert requested(id) == {"reading": reading}


def test_rows_like_one_are_kept_for_new_files_without_a_cell_or_a_row_number(site, folder, clerk):
    id = loaded(site, folder, reading={"skip_rows": [5]})
    clerk.submit(f"/files/{id}?drawn=1", "PictureForm", part="like", row=4, for_new_files="y")
    [rule] = requested(id)["for_new_files"]["skip_rows"]
    assert (requested(id)["reading"], "over" in rule) == ({"skip_rows": [5, rule]}, False)
    assert 4 in read(REPORT, skip_rows=[rule]).not_data


@pytest.mark.parametrize("sent", [{"part": "skip"}, {"part": "skip", "row": 2}, {"sheet": 4}])
def test_choice_that_makes_no_sense_is_refused(site, folder, clerk, sent):
    url = f"/files/{loaded(site, folder)}?drawn=1"
    assert clerk.submit(url, "PictureForm", **sent).status_code == 422


def test_columns_of_a_first_file_with_no_header_can_be_named(site, folder, clerk):
    failure = {"status": "failed", "error_code": "header_row", "error": "It has no header."}
    id = site.upload(folder, "a.csv", b"A-1,5\nA-2,6\n", **failure)["id"]
    assert "Type a name above each column" in Html(clerk.get(f"/files/{id}")).text
    clerk.submit(f"/files/{id}?drawn=1", "PictureForm", part="names", name_of_1="Ref")
    assert requested(id) == {"reading": {"header_row": 0, "column_names": ["Ref", "Column 2"]}}


def test_another_sheet_is_chosen_without_the_rows_of_this_one(site, folder, clerk):
    book = as_xlsx([["a", "b"], [1, 2]], Costs=[["c", "d"], [3, 4]])
    id = loaded(site, folder, book, "a.xlsx", reading={"skip_rows": [9]})
    clerk.submit(f"/files/{id}?drawn=1", "PictureForm", sheet=2)
    assert requested(id) == {"reading": {"sheet": "Costs"}}


def test_long_file_is_drawn_on_request_with_both_ends(site, folder, clerk):
    id = loaded(site, folder, "n,name\n" + "".join(f"{n},Ada\n" for n in range(100_000)))
    assert "Show its first and last rows" in Html(clerk.get(f"/files/{id}")).text
    rows = site.admin.api.get(f"/api/files/{id}/as-read").json["rows"]
    assert [row["row"] for row in rows] == [*range(1, 14), *range(99_994, 100_002)]


def test_personal_fields_are_drawn_only_for_those_who_may_have_the_original(site, folder, clerk):
    id = loaded(site, folder)
    site.admin.api.put(f"{folder.url}/contract", data=PERSONAL)
    with transaction() as session:
        row = session.get_one(File, id).folder
        version = select(ContractVersion.version).filter_by(folder_id=row.id)
        row.contract_version = session.scalar(version)
    analyst = site.person("analyst")
    site.grant(analyst, folder.vendor)

    rows = analyst.api.get(f"/api/files/{id}/as-read").json["rows"]
    assert [rows[at]["cells"] for at in (0, 2, 5)] == [[None], ["A-1", None, "12.50"], [None] * 3]
    assert "@x.org" not in analyst.browser().get(f"/files/{id}?drawn=1").text
    assert refusal(analyst.api.get(f"/api/files/{id}/rejected-rows")) == (403, "forbidden")
    assert not site.audit(action="file:view_original")

    assert "@x.org" not in clerk.get(f"/files/{id}").text
    assert "ann@x.org" in clerk.get(f"/files/{id}?drawn=1").text
    assert len(site.audit(action="file:view_original")) == 1
