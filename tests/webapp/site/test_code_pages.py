"""The block of a file's page that names its code page. No job runs here."""

import gzip

import pytest
from sqlalchemy import select

from lakedock.registry.db import transaction
from registry_schema import ContractVersion, File, Job
from tests.support.reading import read
from tests.support.site import Html, code_names_in

TEXT = "item,n\nŁódź,1\nŚruba<b>żółta,2\n"
DATA = TEXT.encode("cp1250")


@pytest.fixture(scope="module")
def folder(site):
    return site.folder()


@pytest.fixture(scope="module")
def clerk(site, folder):
    return site.person("vendor", vendor=folder.vendor).browser()


def loaded(site, folder, data=DATA):
    profile = read(data).profile.model_dump(mode="json")
    state = {"status": "processed", "loaded": True, "notices": profile["notices"]}
    return site.upload(folder, "a.csv", data, profile=profile, **state)["id"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_page_shows_words_in_the_code_page_taken_and_in_the_others(site, folder, clerk, pack):
    page = Html(clerk.get(f"/files/{loaded(site, folder, pack(DATA))}"))
    assert "read as Central European (Windows-1250), which gives: Łódź · Śruba · żółta" in page.text
    assert "£ódŸ · Œruba · ¿ó³ta Western European (Windows-1252)" in page.text
    assert code_names_in(page.text) == []


def test_choice_becomes_the_setting_of_the_file(site, folder, clerk):
    id = loaded(site, folder)
    refused = clerk.submit(f"/files/{id}", "CodePageForm", code_page="klingon")
    assert {"href": "#code_page"} in Html(refused).all("a")

    clerk.submit(f"/files/{id}", "CodePageForm", code_page="cp1252", for_new_files="y")

    with transaction() as session:
        request = session.scalar(select(Job.request).filter_by(file_id=id).order_by(Job.seq.desc()))
    assert request == {"reading": {"encoding": "cp1252"}, "for_new_files": {"encoding": "cp1252"}}


def test_one_who_may_not_have_the_original_sees_no_word(site, folder):
    analyst = site.person("analyst")
    site.grant(analyst, folder.vendor)
    text = Html(analyst.browser().get(f"/files/{loaded(site, folder)}")).text
    assert "It was read as Central European (Windows-1250)." in text
    assert "ruba" not in text


def test_file_that_failed_to_decode_is_offered_the_code_pages_that_fit(site, folder, clerk):
    error = "Line 2 is not valid utf-8 text. Set the reading setting encoding."
    file = site.upload(folder, "a.csv", DATA, status="failed", error=error, error_code="encoding")
    page = Html(clerk.get(f"/files/{file['id']}"))
    offered = [each["value"] for each in page.all("input") if each.get("name") == "code_page"]
    assert ("cp1250" in offered, "cp1253" in offered) == (True, False)


def test_warning_of_the_first_release_brings_the_block(site, folder, clerk):
    text = (
        "The file is not UTF-8, and was read as Windows-1252, although it looks more like cp1250. "
        "If its letters look wrong, set the reading setting encoding."
    )
    notices = [{"code": "other", "text": text}]
    file = site.upload(folder, "a.csv", DATA, status="processed", loaded=True, notices=notices)
    assert "(Windows-1252), which gives: £ódŸ" in Html(clerk.get(f"/files/{file['id']}")).text


def test_words_of_a_folder_with_personal_data_are_audited(site):
    folder = site.folder()
    id = loaded(site, folder)
    with transaction() as session:
        file = session.get_one(File, id)
        job_id = session.scalar(select(Job.id).filter_by(file_id=id))
        text = "model: {fields: [{name: item, type: string, pii: true}]}"
        version = {"version": 1, "text": text, "system_text": "", "created_by": "ann"}
        session.add(ContractVersion(folder_id=file.folder_id, job_id=job_id, **version))
        session.flush()
        file.folder.contract_version = 1
    assert "Łódź" in Html(site.admin.browser().get(f"/files/{id}")).text
    [entry] = site.audit(action="download:original")
    assert entry["detail"]["file"] == id


def test_unicode_file_has_no_block(site, folder, clerk):
    assert "letters" not in Html(clerk.get(f"/files/{loaded(site, folder, TEXT.encode())}")).text
