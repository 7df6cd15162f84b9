import re
import uuid
from contextlib import closing
from datetime import timedelta

import pytest
import trustme
from sqlalchemy import func, inspect, select, update

from lakedock.alerts import backlog
from lakedock.registry import events
from lakedock.registry.db import transaction
from registry_schema import Event, EventType, File, Invitation
from registry_schema.notifications import InvitationEmail
from tests.support.alerts import SITE_URL, end_load, fail_file, one_of_each, route, send_all
from tests.support.pipeline import settings_with
from tests.support.receivers import MailServer, tls_of
from tests.support.site import PASSWORD, Browser, Html

HEADERS = [
    *("From", "To", "Subject", "Date", "Message-ID", "Auto-Submitted"),
    *("Content-Type", "Content-Transfer-Encoding", "MIME-Version"),
]


def text_to(mail, person):
    (message,) = mail.to(person)
    return message.get_content().replace("\r\n", "\n")


def waiting():
    with transaction() as session:
        return backlog.undelivered(session)


def test_each_role_hears_what_concerns_it_and_nobody_of_another_vendor(
    site, folder, vendor, analyst, mail
):
    strangers = [site.person("vendor", vendor=site.folder().vendor), site.person("analyst")]
    one_of_each(site, folder, analyst)
    send_all()

    place = "Folder / Folder / Folder"
    assert re.sub(r"[-0-9a-f]{36}", "ID", text_to(mail, vendor)) == (
        f"file.csv in {place} was not loaded. The columns differ from the folder's.\n"
        f"{SITE_URL}/files/ID\n\n"
        f"{place} is late. No file has been loaded for 10 Mar 2025, 06:00 CDT.\n"
        f"{SITE_URL}/folders/{folder.path}/files\n\n"
        f"partly.csv in {place} was loaded, apart from 2 rejected rows.\n{SITE_URL}/files/ID\n\n"
        f"-- \nChoose what Lakedock tells you: {SITE_URL}/notifications/choices\n"
    )
    assert re.fullmatch(r"The view \w+ failed to build\.", mail.to(analyst)[0]["Subject"])
    for words in ("was not loaded", "is late", "look personal", "could not be picked up"):
        assert words in text_to(mail, site.admin)
    assert [mail.to(each) for each in strangers] == [[], []]
    assert not any("A CELL" in message.get_content() for _, message in mail.messages)

    for person in (vendor, site.admin):  # Each link leads to a page that its reader may open.
        browser = person.browser()
        for path in re.findall(rf"{SITE_URL}(?!/admin/sources)(\S+)", text_to(mail, person)):
            assert browser.get(path).status_code == 200, path


def test_three_hundred_failures_make_one_message(site, folder, vendor, mail):
    first, last = fail_file(site, folder), site.upload(folder)
    with transaction() as session:
        model = session.get_one(File, first["id"])
        same = {c.key: getattr(model, c.key) for c in inspect(File).column_attrs if c.key != "seq"}
        for n in range(298):
            session.add(file := File(**same | {"id": uuid.uuid4(), "key": str(n)}))
            session.flush()
            events.emit_outcome(session, file)
    send_all(after=timedelta(minutes=30))
    assert mail.messages == []  # The folder is still at work.

    end_load(last, "other_columns")
    send_all(after=timedelta(minutes=2))
    assert text_to(mail, vendor).startswith(
        "300 files in Folder / Folder / Folder were not loaded. The columns differ from the "
        f"folder's.\n{SITE_URL}/folders/{folder.path}/files\n\n-- \n"
    )

    fail_file(site, folder)
    send_all(after=timedelta(minutes=2))
    assert len(mail.to(vendor)) == 1
    send_all(after=timedelta(minutes=11))
    assert len(mail.to(vendor)) == 2


def test_access_and_choices_count_as_they_are_when_the_email_is_sent(site, folder, vendor, mail):
    moved, off, muted = (site.person("vendor", vendor=folder.vendor) for _ in range(3))
    fail_file(site, folder, "failed.csv")
    mended = fail_file(site, folder, "mended.csv")
    route()
    site.admin.api.patch(f"/api/users/{moved.id}", json={"vendor": site.folder().vendor})
    site.admin.api.patch(f"/api/users/{off.id}", json={"active": False})
    muted.api.patch("/api/notifications/choices", json={"choices": {"file.failed": "site"}})
    end_load(mended)
    send_all()

    assert [mail.to(each) for each in (moved, off, muted)] == [[], [], []]
    assert moved.api.get("/api/notifications").json["items"] == []
    assert re.findall(r"\w+\.csv", text_to(mail, vendor)) == ["failed.csv"]
    assert waiting()["email"] == 0


def test_a_folder_is_not_called_late_once_its_file_has_come(site, folder, vendor, analyst, mail):
    one_of_each(site, folder, analyst)
    with transaction() as session:
        late = session.scalar(select(Event).filter_by(type=EventType.DELIVERY_LATE))
        events.emit(session, EventType.DELIVERY_RECOVERED, late.folder)
    send_all()

    assert "is late" not in text_to(mail, vendor)
    assert "is late" in vendor.api.get("/api/notifications").text


@pytest.mark.parametrize(
    ("setting", "name", "address"),
    [
        ("", "Lakedock", "lakedock@lake.example.com"),
        ("data@example.com", "", "data@example.com"),
        ("Müller, Inc. <data@example.com>", "Müller, Inc.", "data@example.com"),
        ('"Acme (EU)" <data@example.com>', "Acme (EU)", "data@example.com"),
    ],
)
def test_the_sender_is_one_address(site, mail, setting, name, address):
    with settings_with(LAKEDOCK_SMTP_FROM=setting):
        site.admin.browser().submit("/admin/alerts/test-email")

    (sender,) = mail.to(site.admin)[0]["From"].addresses
    assert (sender.display_name, sender.addr_spec) == (name, address)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a\r\nBcc: eve@example.com\r\n\r\n.\r\nb.csv", "a Bcc: eve@example.com . b.csv"),
        ("<script>alert(1)</script>&.csv", "<script>alert(1)</script>&.csv"),
        ("März\u2028\x85\u202eBcc: " + "é" * 70 + ".csv", "März Bcc: " + "é" * 70 + ".csv"),
        ("=?utf-8?q?=0D=0ABcc:_eve?=.csv", "=?utf-8?q?=0D=0ABcc:_eve?=.csv"),
        ("https://example.com/a.csv", "https: //example.com/a.csv"),
    ],
    ids=["line breaks", "markup", "unicode breaks", "encoded word", "address"],
)
def test_a_files_name_stays_text(site, folder, mail, name, shown):
    fail_file(site, folder, name)
    send_all()

    ((recipients, message),) = mail.messages
    assert (recipients, message.keys()) == ([site.admin.email], HEADERS)
    assert message.get_content_type() == "text/plain"
    assert message["Subject"].startswith(f"{shown.replace('=?', '= ?')} in ")
    assert message.get_content().startswith(f"{shown} in ")


def test_a_refused_email_is_shown_to_admins_and_sent_later(site, folder, vendor, mail):
    mail.refusal = "451 Try later"
    fail_file(site, folder)
    send_all()
    page = Html(site.admin.browser().get("/admin/alerts"))
    assert f"{vendor.email}: The mail server answered 451 Try later" in page.text
    assert waiting()["email"] == 2

    mail.refusal = None
    send_all()
    assert (len(mail.to(vendor)), waiting()["email"]) == (1, 0)


@pytest.mark.parametrize(
    ("security", "is_trusted", "changes", "error"),
    [
        ("tls", True, {}, None),
        ("none", True, {}, None),
        ("tls", False, {}, "CERTIFICATE_VERIFY_FAILED"),
        ("starttls", False, {}, "CERTIFICATE_VERIFY_FAILED"),
        ("none", True, {"LAKEDOCK_SMTP_SECURITY": "starttls"}, "STARTTLS extension not supported"),
        ("starttls", True, {"LAKEDOCK_SMTP_PASSWORD": "wrong"}, "answered 535"),
    ],
)
def test_the_test_button_says_why_a_server_cannot_be_used(
    site, authority, security, is_trusted, changes, error
):
    server = MailServer(tls_of(authority if is_trusted else trustme.CA()), security)
    with closing(server), settings_with(**server.settings | changes):
        response = site.admin.browser().submit("/admin/alerts/test-email")

    assert (response.status_code, len(server.messages)) == ((409, 0) if error else (303, 1))
    assert (error or "") in response.text


def link_to(mail, person):
    return re.search(rf"^{SITE_URL}(/invitation/\S+)$", text_to(mail, person), re.MULTILINE)[1]


def test_an_invitation_is_emailed_unless_it_has_been_replaced(site, mail):
    user = site.admin.api.post("/api/users", json={"email": "new@example.com", "role": "analyst"})
    url = f"/api/users/{user.json['id']}/invitation"
    site.admin.api.post(url)
    answer = site.admin.api.post(url, headers={"Host": "elsewhere.example"}).json
    send_all()
    send_all()

    assert answer["emailed"]
    assert answer["url"].endswith(link_to(mail, "new@example.com"))


def test_a_forgotten_password_is_reset_once_by_a_link_that_ignores_the_host_header(
    site, vendor, mail
):
    browser = Browser(site.app)
    assert 'href="/forgot-password"' in browser.get("/sign-in").text
    browser.client.environ_base["HTTP_X_FORWARDED_HOST"] = "elsewhere.example"
    answers = set()
    for address in (vendor.email.upper(), vendor.email, "nobody@example.com"):
        assert browser.submit("/forgot-password", "ForgotForm", email=address).status_code == 303
        answers.add(Html(browser.get("/sign-in")).text)
        send_all()
    assert (len(answers), len(mail.messages)) == (1, 1)
    assert Browser(site.app).sign_in(vendor.email, PASSWORD).status_code == 303
    with transaction() as session:
        assert session.query(Invitation.expires_at <= func.now() + timedelta(hours=1)).scalar()

    link, new = link_to(mail, vendor), "some other plain words"
    assert browser.submit(link, "NewPasswordForm", password=new, again=new).status_code == 303
    assert browser.get(link).status_code == 404
    assert Browser(site.app).sign_in(vendor.email, new).status_code == 303


@pytest.mark.parametrize(("minutes", "messages"), [(59, 1), (61, 2)])
def test_a_second_request_leaves_a_working_link_alone(site, vendor, mail, minutes, messages):
    for _ in range(2):
        Browser(site.app).submit("/forgot-password", "ForgotForm", email=vendor.email)
        send_all()
        with transaction() as session:
            earlier = func.now() - timedelta(minutes=minutes)
            session.execute(update(InvitationEmail).values(created_at=earlier))

    assert len(mail.to(vendor)) == messages


def test_without_a_mail_server_nothing_waits_and_links_are_passed_on_by_hand(site, folder, vendor):
    fail_file(site, folder)
    invitation = site.admin.api.post(f"/api/users/{vendor.id}/invitation").json
    route()

    assert not invitation["emailed"]
    assert set(waiting().values()) == {0}
    assert len(vendor.api.get("/api/notifications").json["items"]) == 1
    assert "/forgot-password" not in Browser(site.app).get("/sign-in").text
