import pytest
from sqlalchemy import select

from lakedock.registry.db import transaction
from lakedock.schema import plan_schema
from registry_schema import Folder, Job
from tests.support.api import random_code
from tests.support.folder_files import folder_file
from tests.support.site import Html, code_names_in


class Clerk:
    """A vendor's user with a new folder, whose files are profiled as the pipeline would."""

    def __init__(self, site, browser, vendor):
        self.site, self.browser, self.loaded = site, browser, []
        self.folder = site.folder(vendor, code=random_code())

    def set_folder(self, **columns):
        with transaction() as session:
            row = next(f for f in session.scalars(select(Folder)) if f.table == self.folder.table)
            for name, value in columns.items():
                setattr(row, name, value)

    def has(self, text, own=None, **state):
        """The address of a file with this content. It is loaded unless `state` says otherwise."""
        sent = folder_file(text, len(self.loaded) + 1, before=self.loaded, **own or {})
        profile = sent.profile.model_dump(mode="json")
        if failures := sent.profile.type_failures:
            state = {"status": "failed", "error": failures[0].text, "error_code": failures[0].code}
        elif "status" not in state:
            self.loaded.append(sent)
            self.set_folder(schema=plan_schema(self.loaded, None).model_dump(mode="json"))
            state |= {"status": "processed", "loaded": True}
        state = {"profile": profile, "notices": profile["notices"], "reading": own or {}} | state
        return f"/files/{self.site.upload(self.folder, **state)['id']}"

    def reads(self, url):
        response = self.browser.get(url)
        assert response.status_code == 200
        assert code_names_in(Html(response).text) == []
        return Html(response).text

    @property
    def request(self):
        newest = select(Job.request).filter_by(target=self.folder.table).order_by(Job.seq.desc())
        with transaction() as session:
            return session.scalars(newest).first()


@pytest.fixture(scope="module")
def signed_in(site):
    vendor = site.folder().vendor
    return site.person("vendor", vendor=vendor).browser(), vendor


@pytest.fixture
def clerk(site, signed_in):
    return Clerk(site, *signed_in)
