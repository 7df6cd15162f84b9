from types import SimpleNamespace

import pytest

from lakedock.inbox.sftp.server import listen
from tests.support.sftp import OpenSsh, paramiko_client, serving
from tests.webapp.conftest import site  # noqa: F401


@pytest.fixture(scope="module")
def port(site):  # noqa: F811
    with serving(lambda: listen("127.0.0.1", 0)) as port:
        yield port


@pytest.fixture
def vendor(site, port, tmp_path):  # noqa: F811
    """A vendor's user, with the folder /main/data, a token, and OpenSSH with their key."""
    folder = site.folder()
    person = site.person("vendor", vendor=folder.vendor)
    openssh = OpenSsh(tmp_path, person.email, port, person.api.get("/api/sftp").json["hostKeys"])
    keys = f"/api/users/{person.id}/ssh-keys"
    key = person.api.post(keys, json={"name": "job", "publicKey": openssh.public_key}).json
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    return SimpleNamespace(
        folder=folder,
        person=person,
        openssh=openssh,
        keys=keys,
        key=key,
        connect=lambda token=person.token: paramiko_client(port, person.email, token),
        files=lambda: person.api.get(f"{folder.url}/files").json["items"],
        original=lambda file: person.api.get(f"/api/files/{file['id']}/original").data,
    )
