import pytest
from sqlalchemy import func

from lakedock.registry.db import transaction
from registry_schema.sources import Source
from tests.support.pipeline import settings_with
from tests.support.site import Html, refusal
from tests.support.sources import AddedSource

S3 = {"kind": "s3", "bucket": "theirs"}
KEYS = {"accessKeyId": "key", "secretAccessKey": "secret"}


def test_credentials_are_stored_encrypted_and_never_shown(site, server):
    folder = site.folder()
    source = AddedSource(site, folder, server.source(folder))
    assert source.change(pattern="*.csv").json["pattern"] == "*.csv"
    assert source.poll()["status"] == "working"

    browser, page = site.admin.browser(), f"/admin/sources/{source.id}"
    with transaction() as session:
        stored = session.get_one(Source, source.id).credentials
    pages = [browser.get(url) for url in ("/admin/sources", page, f"{page}/edit")]
    answers = [site.admin.api.get(url) for url in ("/api/sources", source.url, "/api/audit")]
    for response in (*pages, *answers):
        assert response.status_code == 200
        assert "s password" not in response.text
        assert stored not in response.text
    assert "password" not in stored

    moved = source.change(location=server.location(hostKey=server.client_key.get_fingerprint()))
    assert refusal(moved) == (422, "invalid_credentials")
    assert site.admin.api.delete(source.url).status_code == 204
    actions = [each["action"] for each in site.audit(q=str(source.id))]
    assert actions == ["source:remove", "source:change", "source:add"]


BAD = {
    "no keys, which would mean the machine's": ({"location": S3, "credentials": {}}, "needs an"),
    "a blank key": ({"location": S3, "credentials": KEYS | {"accessKeyId": " "}}, "needs an"),
    "a URL for a bucket": ({"location": S3 | {"bucket": "s3://theirs"}}, "name alone"),
    "a path in the endpoint": (
        {"location": S3 | {"endpoint": "http://a@127.0.0.1/c"}},
        "https://HOST",
    ),
    "a host in the region": ({"location": S3 | {"region": "a.example/"}}, "such as eu-west-1"),
    "dots in the prefix": ({"location": S3 | {"prefix": "a/../b"}}, "without . or .."),
    "no private key": ({"credentials": {"privateKey": "words"}}, "whole private key"),
    "no cron": ({"schedule": "hourly"}, "five fields"),
    "a day that never comes": ({"schedule": "0 0 31 2 *"}, "five fields"),
    "no time zone": ({"timezone": "../etc"}, "Europe/Oslo"),
}


@pytest.mark.parametrize(("changes", "advice"), BAD.values(), ids=list(BAD))
def test_a_bad_source_is_refused_with_advice(site, server, changes, advice):
    body = server.source(site.folder()) | changes
    if "location" in changes:
        body["location"] = {"endpoint": f"http://127.0.0.1:{server.port}"} | changes["location"]
    response = site.admin.api.post("/api/sources", json=body)
    assert response.status_code == 422
    assert advice in response.json["error"]["message"]


def test_loopback_is_refused_unless_it_is_allowed(site, server):
    with settings_with(LAKEDOCK_OUTBOUND_ALLOW=""):
        response = site.admin.api.post("/api/sources", json=server.source(site.folder()))
    assert refusal(response) == (422, "address_refused")


def test_a_removed_folders_source_is_gone(site, server):
    folder = site.folder()
    source = AddedSource(site, folder, server.source(folder))
    with transaction() as session:
        session.get_one(Source, source.id).folder.removed_at = func.now()
    assert source.poll()["error"]["code"] == "not_found"
    assert server.passwords_seen == []


def test_an_admin_adds_changes_and_pauses_a_source_on_its_pages(site, server):
    browser, new = site.admin.browser(), "/admin/sources/new?kind=sftp"
    fields = {
        "name": "<b>Exports</b>",
        "place": site.folder().path,
        "password": server.password,
        "host": "127.0.0.1",
        "port": server.port,
        "username": "lakedock",
        "host_key": server.host_key.get_fingerprint(),
    }

    refused = browser.submit(
        new, "SftpForm", **fields | {"name": "", "host_key": "", "port": "ssh"}
    )
    assert refused.status_code == 422
    links = {each.get("href") for each in Html(refused).all("a")}
    assert {"#name", "#host_key", "#port"} <= links
    assert "s password" not in refused.text

    page = browser.submit(new, "SftpForm", **fields).location
    changes = {"password": "", "schedule": "0 6 * * *", "timezone": "Europe/Oslo"}
    assert browser.submit(f"{page}/edit", "SftpForm", **fields | changes).location == page
    browser.submit(f"{page}/pause")
    text = Html(browser.get(page)).text
    assert "<b>Exports</b>" in text
    assert "Status Paused" in text
    assert "At 06:00 every day (Europe/Oslo)" in text
    assert browser.submit(f"{page}/poll").status_code == 409
    browser.submit(f"{page}/remove")
    assert browser.get(page).status_code == 404
