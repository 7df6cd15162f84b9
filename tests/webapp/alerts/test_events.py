from sqlalchemy import func, select

from lakedock.names import FolderPath
from lakedock.registry import events, folders
from lakedock.registry.db import transaction
from registry_schema import Event, EventType, File, Notification
from tests.support.alerts import SITE_URL, end_load, fail_file, one_of_each, route
from tests.support.site import Html, refusal, token_client

OF_FOLDERS = {each for each in EventType if each.startswith(("file.", "delivery.", "folder."))}
OF_VIEWS = {each for each in EventType if each.startswith("view.")}


def listed(person, url="/api/events", **query):
    response = person.api.get(url, query_string=query)
    assert response.status_code == 200, response.text
    return response.json["items"]


def types(person, url="/api/events", **query):
    return {each["type"] for each in listed(person, url, **query)}


def test_each_person_sees_only_the_events_of_what_they_may_see(site, folder, vendor, analyst):
    stranger = site.person("vendor", vendor=site.folder(vendor=f"{folder.vendor}_two").vendor)
    colleague = site.person("analyst")
    site.grant(colleague, folder.vendor)
    one_of_each(site, folder, analyst)

    assert types(site.admin) == set(EventType)
    assert types(vendor) == types(colleague) == OF_FOLDERS
    assert types(analyst) == OF_FOLDERS | OF_VIEWS
    assert types(stranger) == set()
    assert "A CELL" not in site.admin.api.get("/api/events").text

    site.admin.api.delete(f"/api/grants/{analyst.grant['id']}")
    assert types(analyst) == OF_VIEWS


def test_a_grant_of_one_folder_tells_nothing_of_its_neighbours(site, folder):
    analyst, other = site.person("analyst"), site.folder(vendor=folder.vendor, code="other")
    place = {"vendor": folder.vendor, "project": folder.project, "folder": folder.code}
    site.admin.api.post("/api/grants", json={"user": analyst.id, **place})
    analyst.api.patch("/api/notifications/choices", json={"choices": {"file.failed": "site"}})
    fail_file(site, folder)
    fail_file(site, other)
    route()

    for url in ("/api/events", "/api/notifications"):
        assert [each["data"]["folder"] for each in listed(analyst, url)] == [folder.path]


def test_a_scoped_token_sees_only_its_folder(site, folder, vendor):
    other = site.folder(vendor=folder.vendor, code="other")
    fail_file(site, other)
    file = fail_file(site, folder, "a.csv")
    body = {"name": "n", "scopes": [f"upload:{folder.path}"]}
    token = vendor.api.post(f"/api/users/{vendor.id}/tokens", json=body).json["token"]
    api = token_client(site.app, token)

    (event,) = api.get("/api/events").json["items"]
    assert event["url"] == f"{SITE_URL}/files/{file['id']}"
    assert (event["data"]["name"], event["data"]["folder"]) == ("a.csv", folder.path)
    assert api.get("/api/notifications").status_code == 403


def test_a_poller_misses_no_event_that_commits_late_and_sees_none_rolled_back(site, folder):
    slow, undone = site.upload(folder, "slow.csv"), site.upload(folder, "undone.csv")
    with transaction() as session:
        events.emit_outcome(session, session.get_one(File, undone["id"]))
        session.rollback()
    with transaction() as session:
        events.emit_outcome(session, session.get_one(File, slow["id"]))
        fail_file(site, folder, "quick.csv")
        (first,) = listed(site.admin)

    (second,) = listed(site.admin, after=first["seq"])
    assert [each["data"]["name"] for each in (first, second)] == ["quick.csv", "slow.csv"]
    page = site.admin.api.get("/api/events?limit=1&newestFirst=true").json
    assert page["items"] == [second]
    assert listed(site.admin, newestFirst=True, cursor=page["next"]) == [first]
    assert listed(site.admin, type="view.built") == []
    assert refusal(site.admin.api.get("/api/events?type=file")) == (422, "invalid")


def test_events_go_with_their_folder(site, folder, vendor):
    fail_file(site, folder)
    kept = fail_file(site, site.folder())
    route()
    with transaction() as session:
        folders.find_folder(session, FolderPath.parse(folder.path)).removed_at = func.now()
        events.erase_removed(session)
        assert set(map(str, session.scalars(select(Event.file_id)))) == {kept["id"]}
        assert session.scalar(select(Notification).filter_by(user_id=vendor.id)) is None


def test_notifications_follow_the_role_and_then_the_persons_choices(site, folder, vendor, analyst):
    one_of_each(site, folder, analyst)
    route()
    url = "/api/notifications"
    assert types(vendor, url) == {
        "file.failed",
        "file.rejected_rows",
        "delivery.late",
        "delivery.recovered",
    }
    assert "view.failed" in types(analyst, url) - types(site.admin, url)

    vendor.api.post(f"{url}/read", json={"upTo": listed(vendor, url)[0]["seq"]})
    changes = {"file.failed": "off", "file.processed": "site"}
    chosen = vendor.api.patch(f"{url}/choices", json={"choices": changes}).json
    assert chosen == vendor.api.get(f"{url}/choices").json
    assert chosen["choices"].items() >= (changes | {"delivery.late": "email"}).items()
    end_load(fail_file(site, folder))
    route()
    assert types(vendor, url, unread=True) == {"file.processed"}
    assert site.audit(action="notifications:choose")[0]["detail"] == {"choices": changes}
    not_theirs = {"choices": {"view.failed": "email"}}
    assert refusal(vendor.api.patch(f"{url}/choices", json=not_theirs)) == (422, "invalid")


def test_the_same_outcome_again_is_an_event_but_no_news(site, folder, vendor):
    file = fail_file(site, folder)
    end_load(file, "other_columns")
    end_load(file, "other_types")
    route()

    assert [each["data"]["repeat"] for each in listed(vendor)] == [False, True, False]
    assert len(listed(vendor, "/api/notifications")) == 2


def test_the_pages_list_notifications_as_text_and_save_choices(site, folder, vendor):
    file = fail_file(site, folder, "<img src=x>.csv")
    route()
    browser = vendor.browser()

    def bell():
        links = Html(browser.get("/")).all("a")
        return next(each["aria-label"] for each in links if each["href"] == "/notifications")

    page = Html(browser.get("/notifications"))
    assert "<img src=x>.csv in Folder / Folder / Folder was not loaded." in page.text
    assert f"/files/{file['id']}" in [each["href"] for each in page.all("a")]
    assert bell() == "Notifications: 1 unread"
    up_to = next(each["value"] for each in page.all("input") if each["name"] == "up_to")
    assert browser.submit("/notifications", "SeenForm", up_to=up_to).status_code == 303
    assert bell() == "Notifications"

    inputs = Html(browser.get("/notifications/choices")).all("input")
    ticked = {each["name"]: each["value"] for each in inputs if "checked" in each}
    sent = browser.submit(
        "/notifications/choices", "ChoicesForm", **ticked | {"FILE_FAILED": "off"}
    )
    assert sent.status_code == 303
    assert site.audit(actor=vendor.email)[0]["detail"] == {"choices": {"file.failed": "off"}}
