"""A source as an admin sees it through the API, polled in this process."""

import uuid
from datetime import timedelta

from sqlalchemy import select, update

from lakedock.inbox.sources.polling import poll
from lakedock.registry.db import transaction
from registry_schema.events import Event
from registry_schema.sources import SourceObject


class AddedSource:
    def __init__(self, site, folder, body):
        self._api, self._folder = site.admin.api, folder
        response = self._api.post("/api/sources", json=body)
        assert response.status_code == 201, response.text
        self.id = uuid.UUID(response.json["id"])
        self.url = f"/api/sources/{self.id}"

    def read(self):
        return self._api.get(self.url).json

    def change(self, **body):
        return self._api.patch(self.url, json=body)

    def poll(self):
        poll(self.id, make_hook=None)
        return self.read()

    def let_settle(self):
        """Make it as if the files had first been seen a day ago."""
        with transaction() as session:
            ours = update(SourceObject).filter_by(source_id=self.id)
            session.execute(ours.values(at=SourceObject.at - timedelta(days=1)))

    def poll_twice(self):
        self.poll()
        self.let_settle()
        return self.poll()

    def seen(self):
        return {each["name"]: each["state"] for each in self._items(f"{self.url}/files")}

    def loaded(self):
        """The name and content of the folder's files, in their order."""
        return [
            (file["name"], self._api.get(f"/api/files/{file['id']}/original").text)
            for file in self._items(f"{self._folder.url}/files")
        ]

    def failures(self):
        with transaction() as session:
            ours = select(Event).where(Event.data["source"].astext == str(self.id))
            return [(each.type, each.data["code"]) for each in session.scalars(ours.order_by("at"))]

    def _items(self, url):
        return self._api.get(url, query_string={"limit": 1000}).json["items"]
