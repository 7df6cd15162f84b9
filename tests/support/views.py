"""Saving views through the API, and waiting for their builds."""

from tests.support.api import PATIENCE, checked, random_code
from tests.support.waiting import wait_for


def grant(admin, analyst, folder):
    body = {"user": analyst.user["id"], "vendor": folder.vendor, "project": folder.project}
    return checked(admin.post("/api/grants", json=body), 201)["id"]


def revoke(admin, grant_id):
    assert admin.delete(f"/api/grants/{grant_id}").is_success


class SavedView:
    def __init__(self, api, sql, **settings):
        self.api = api
        self.name = random_code("view")
        self.table = f"view__{self.name}"
        self.url = f"/api/views/{self.name}"
        checked(api.post("/api/views", json={"name": self.name, "sql": sql, **settings}), 201)

    def get(self):
        return checked(self.api.get(self.url), 200)

    def edit(self, sql):
        return checked(self.api.patch(self.url, json={"sql": sql}), 200)

    def rebuild(self):
        checked(self.api.post(f"{self.url}/rebuild"), 202)
        return self

    def builds(self):
        return checked(self.api.get(f"{self.url}/builds"), 200)["items"]

    def events(self):
        """The types of its events, oldest first."""
        latest = checked(self.api.get("/api/events?newestFirst=true&limit=1000"), 200)["items"]
        return [each["type"] for each in latest[::-1] if each["data"].get("view") == self.name]

    def is_busy(self):
        return self.get()["status"] in ("queued", "building")

    def settle(self, status="ready"):
        wait_for(lambda: not self.is_busy(), PATIENCE, 0.4, what=f"{self.name} to be built")
        shown = self.get()
        assert shown["status"] == status, shown
        return self

    def rows(self, layer="gold", columns="*"):
        return sorted(self.api.sql(f"SELECT {columns} FROM {layer}.{self.table}"), key=repr)
