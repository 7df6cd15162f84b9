"""What an admin is told of personal data: columns that look it, weaker masks, and erasures."""

import pytest

from lakedock.contracts import load_contract
from lakedock.contracts.mask_changes import weakened_masks
from lakedock.names import FolderPath
from lakedock.registry import folders
from lakedock.registry.db import transaction
from lakedock.schema import plan_schema
from tests.support.contract_text import with_fields
from tests.support.folder_files import folder_files
from tests.support.site import Html, page_url, refusal

MASKED = with_fields("name: email, pii: true")


def loaded_folder(site, contract=None):
    """A folder as the pipeline leaves it. It has an address in a column of an innocent name."""
    folder = site.folder()
    files = folder_files("id,email,contact,name\n1,,ann@example.com,Bolts\n")
    site.upload(folder, profile=files[0].profile.model_dump(mode="json"))
    if contract:
        assert site.admin.api.put(f"{folder.url}/contract", data=contract).status_code == 202
    with transaction() as session:
        stored = folders.find_folder(session, FolderPath.parse(folder.path))
        stored.schema = plan_schema(files, None).model_dump(mode="json")
        stored.email_keys = [key for key, c in files[0].profile.by_key.items() if c.has_emails]
        stored.contract_version = 1 if contract else None
    return folder


def test_columns_that_look_personal_lead_to_a_draft_that_masks_them(site):
    folder, browser = loaded_folder(site), site.admin.browser()
    draft = page_url(folder, "contract") + "?draft=1"

    assert site.admin.api.get(folder.url).json["looksPersonal"] == ["email", "contact", "name"]
    for url in (page_url(folder), f"/?vendor={folder.vendor}"):
        assert draft in [link["href"] for link in Html(browser.get(url)).all("a")]
    assert "contact looks like an email address" in Html(browser.get(page_url(folder))).text
    assert browser.get(draft).text.count("pii: true") == 3


def test_a_column_that_the_contract_decides_is_not_mentioned(site):
    folder = loaded_folder(site, with_fields("name: email, pii: true", "name: name, pii: false"))
    assert site.admin.api.get(folder.url).json["looksPersonal"] == ["contact"]
    assert "pii: false" in site.admin.browser().get(page_url(folder, "contract") + "?draft=1").text


CHANGES = {
    "no longer marked": ("pii: true", "type: string", "removes its mask"),
    "part shown": ("pii: true, masking: hash", "pii: true, masking: partial", "part of each"),
    "equal values shown": ("pii: true", "pii: true, masking: encrypt", "which rows share"),
    "beyond shredding": ("pii: true, masking: encrypt", "pii: true, masking: hash", "shredding"),
    "another part": (
        "pii: true, masking: partial",
        "pii: true, masking: partial, masking_format: '{first9}'",
        "another part",
    ),
    "more readers": ("pii: true", "pii: true, security_groups: [sales]", "members of sales"),
    "stronger": ("pii: true, masking: partial", "pii: true, masking: nullify", None),
    "fewer readers": (
        "pii: true, security_groups: [a, b]",
        "pii: true, security_groups: [A]",
        None,
    ),
}


@pytest.mark.parametrize(("old", "new", "words"), CHANGES.values(), ids=list(CHANGES))
def test_which_changes_weaken_a_mask(old, new, words):
    contracts = (load_contract(with_fields(f"name: email, {each}")) for each in (old, new))
    assert [words in each for each in weakened_masks(*contracts)] == [True] * bool(words)


def test_check_and_the_api_warn_of_a_removed_mask_and_apply_asks_first(site):
    folder, browser = loaded_folder(site, MASKED), site.admin.browser()
    url, clear = page_url(folder, "contract"), with_fields("name: email")

    for step in ("check", "apply"):
        assert "removes its mask" in browser.submit(url, "ContractForm", text=clear, step=step).text
    assert len(site.admin.api.get(f"{folder.url}/contract/versions").json["items"]) == 1
    assert browser.submit(url, "ContractForm", text=clear, step="apply_anyway").status_code == 303
    for query in ("", "?dryRun=true"):
        (warning,) = site.admin.api.put(f"{folder.url}/contract{query}", data=clear).json[
            "warnings"
        ]
        assert "removes its mask" in warning


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"column": "emial"}, (422, "unknown_column")),
        ({"value": " \u00a0"}, (422, "invalid_value")),
        ({"value": "x" * 1001}, (422, "invalid_value")),
        ({"vendor": "nobody"}, (404, "not_found")),
    ],
)
def test_an_erasure_that_can_find_nobody_is_refused(site, change, expected):
    body = {"vendor": loaded_folder(site).vendor, "column": "email", "value": "ann@example.com"}
    assert refusal(site.admin.api.post("/api/erasures", json=body | change)) == expected


def test_an_erasure_is_audited_without_its_value_and_cannot_be_lifted_midway(site):
    folder = loaded_folder(site)
    site.folder(folder.vendor, code="empty")
    body = {"vendor": folder.vendor, "column": "E-Mail", "value": "ann@example.com"}

    response = site.admin.api.post("/api/erasures", json=body)

    assert (response.status_code, response.json["state"]) == (202, "queued")
    assert response.json["result"]["foldersWithoutColumn"] == [f"{folder.vendor}/main/empty"]
    detail = {"erasure": response.json["id"], "vendor": folder.vendor, "column": "e_mail"}
    assert site.audit(action="pii:erase")[0]["detail"] == detail
    assert refusal(site.admin.api.delete(response.location)) == (409, "busy")


def test_the_contract_page_offers_the_groups_in_use_and_notes_an_empty_one(site):
    site.person("analyst", groups=["Support"])
    text = with_fields("name: email, pii: true, security_groups: [support, suport]")
    url = page_url(loaded_folder(site), "contract")
    page = Html(site.admin.browser().submit(url, "ContractForm", text=text, step="check")).text
    assert "Nobody is in suport yet" in page
    assert "security_groups: Support" in page
