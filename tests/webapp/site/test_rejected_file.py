import pytest

from registry_schema import Status
from tests.support.site import Html, page_url

COUNTS = {
    "every row": ({"rows_read": 2, "rows_rejected": 2}, True),
    "some rows": ({"rows_read": 2, "rows_rejected": 1, "rows_silver": 1}, False),
    "a file without rows": ({"rows_read": 0}, False),
}


@pytest.mark.parametrize(("counts", "is_told"), COUNTS.values(), ids=list(COUNTS))
def test_a_file_whose_every_row_is_rejected_is_not_called_processed(site, counts, is_told):
    folder = site.folder()
    file = site.upload(folder, status=Status.PROCESSED, loaded=True, **counts)
    browser = site.admin.browser()

    listing = Html(browser.get(page_url(folder, "files"))).text
    page = Html(browser.get(f"/files/{file['id']}")).text

    assert ("All rows rejected" in listing) is is_told
    assert ("Processed" in listing.partition("file.csv")[2]) is not is_told
    assert ("Every row of this file was rejected." in page) is is_told
    assert site.admin.api.get(f"/api/files/{file['id']}").json["status"] == "processed"
