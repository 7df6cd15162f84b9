"""Removing a vendor through the whole stack, with the views that read it."""

from lakedock.storage.catalog import find_table
from tests.support.api import PATIENCE, checked, random_code
from tests.support.markers import find_marker
from tests.support.views import SavedView, grant
from tests.support.waiting import wait_for


def test_a_removed_vendors_marker_is_found_nowhere(admin, stack):
    folder, marker = admin.make_folder(), random_code("marker")
    vendor, analyst = admin.make_user("vendor", vendor=folder.vendor), admin.make_user("analyst")
    grant(admin, analyst, folder)
    vendor.upload(folder, f"{marker}.csv", f"city,{marker}\n{marker},1\n")
    view = SavedView(analyst, f"SELECT * FROM {folder.table}").settle()
    # Trino's error quotes the cell.
    failed = SavedView(admin, f"SELECT CAST(city AS int) AS n FROM {folder.table}").settle("failed")
    assert view.rows() == [[marker, 1]]
    url = f"/api/vendors/{folder.vendor}"

    preview = checked(admin.delete(f"{url}?dryRun=true"), 200)["result"]
    response = admin.delete(url)

    assert preview["views"] == sorted([view.name, failed.name])
    assert checked(response, 202)["result"] == preview
    assert vendor.get("/api/me").status_code == 401
    for table in (folder.table, view.table):
        query = {"sql": f"SELECT * FROM gold.{table}"}
        assert admin.post("/api/query", json=query).is_client_error
    wait_for(lambda: admin.get(response.headers["location"]).json()["state"] == "done", PATIENCE)
    assert find_marker(stack, marker) == []
    assert find_table("gold", view.table) is None
    assert view.settle("blocked").edit("SELECT 1 AS n")
    assert view.settle().rows() == [[1]]
