"""A signed-in client of a running stack, with shortcuts for what most tests do."""

import secrets
from dataclasses import dataclass

import httpx

from tests.support.waiting import wait_for

SETTLED = {"processed", "failed", "quarantined", "archived", "deleted"}
PATIENCE = 420


def random_code(prefix="v"):
    return f"{prefix}{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Folder:
    vendor: str
    project: str
    code: str

    @property
    def path(self):
        return f"{self.vendor}/{self.project}/{self.code}"

    @property
    def url(self):
        return f"/api/folders/{self.path}"

    @property
    def table(self):
        return f"{self.vendor}__{self.project}__{self.code}"


def checked(response, *statuses):
    """The JSON of a response that has one of these statuses."""
    assert response.status_code in statuses, f"{response.status_code}: {response.text[:2000]}"
    return response.json()


class Api(httpx.Client):
    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        # With no kept connections, a restart of the site between two requests goes unnoticed.
        limits = httpx.Limits(max_keepalive_connections=0)
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False, limits=limits)
        self.token = token

    def make_folder(self, vendor=None, project="main", code="data"):
        """A new folder, by default under a new vendor."""
        vendor = vendor or random_code()
        checked(self.post("/api/vendors", json={"code": vendor, "name": vendor}), 201, 409)
        body = {"vendor": vendor, "code": project, "name": project}
        checked(self.post("/api/projects", json=body), 201, 409)
        body = {"vendor": vendor, "project": project, "code": code, "name": code}
        checked(self.post("/api/folders", json=body), 201)
        return Folder(vendor, project, code)

    def make_user(self, role, **fields):
        """A client for a new user, whose `user` has its id, email and password."""
        body = {"email": f"{random_code(role)}@example.com", "password": secrets.token_urlsafe(16)}
        user = {
            **body,
            **checked(self.post("/api/users", json={**body, "role": role, **fields}), 201),
        }
        issued = checked(self.post(f"/api/users/{user['id']}/tokens", json={"name": "test"}), 201)
        api = Api(self.base_url, issued["token"])
        api.user = user
        return api

    def upload(self, folder, name, content, wait=True):
        """The file as the API shows it: once settled, unless `wait` is false."""
        file = checked(self.post(f"{folder.url}/files", files={"file": (name, content)}), 202)
        if not wait:
            return file
        self.wait_idle(folder)
        return self.wait_settled(file)

    def file(self, file):
        return checked(self.get(f"/api/files/{_id_of(file)}"), 200)

    def wait_settled(self, file, timeout=PATIENCE):
        def settled():
            found = self._poll(f"/api/files/{_id_of(file)}")
            return found if found and found["status"] in SETTLED else None

        return wait_for(settled, timeout, what=f"file {_id_of(file)} to settle")

    def wait_idle(self, folder, timeout=PATIENCE):
        def idle():
            found = self._poll(folder.url)
            return found if found and not found["busy"] else None

        return wait_for(idle, timeout, what=f"{folder.path} to be idle")

    def sql(self, text, limit=10_000):
        result = checked(self.post("/api/query", json={"sql": text, "limit": limit}), 200)
        assert not result["truncated"]
        return result["rows"]

    def _poll(self, path):
        """None while the site or the registry is restarting."""
        try:
            response = self.get(path)
        except httpx.TransportError:
            return None
        return None if response.status_code == 503 else checked(response, 200)


def _id_of(file):
    return file["id"] if isinstance(file, dict) else file
