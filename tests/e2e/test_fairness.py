"""The dispatcher and Airflow together, behind one vendor's backfill."""

import pytest

from tests.support.api import checked, random_code

CSV = b"sku,qty\nA1,2\n"


@pytest.mark.soak
def test_one_file_is_loaded_ahead_of_a_backfill_of_a_hundred(admin):
    vendor = random_code()
    backfill = [admin.make_folder(vendor, code=f"data{n}") for n in range(5)]
    bystanders = [admin.make_folder(), admin.make_folder(vendor, code="daily")]
    try:
        for n in range(100):  # Each is refused, so that no run takes several.
            content = CSV if n < len(backfill) else b"other\nx\n"
            admin.upload(backfill[n % len(backfill)], f"{n}.csv", content, wait=False)
        for folder in bystanders:
            before = waiting_of(admin, vendor)
            assert admin.upload(folder, "one.csv", CSV)["status"] == "processed"
            assert waiting_of(admin, vendor) > max(before - 10, 0)
    finally:
        for folder in backfill:
            checked(admin.post(f"{folder.url}/cancel", json={}), 202)


def waiting_of(admin, vendor):
    (usage,) = checked(admin.get("/api/usage", params={"q": vendor}), 200)["items"]
    return usage["waitingFiles"]["used"]
