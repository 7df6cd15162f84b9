import time
from datetime import datetime, timedelta

import pytest
import trustme
from sqlalchemy import update
from standardwebhooks import WebhookVerificationError

from lakedock.alerts import backlog, webhook_requests
from lakedock.alerts.retries import MOST_TRIES
from lakedock.registry.db import transaction
from registry_schema import Webhook, WebhookDelivery
from tests.support.alerts import add_webhook, deliveries, end_load, fail_file, route, send_all
from tests.support.pipeline import settings_with
from tests.support.receivers import tls_of
from tests.support.site import Html, refusal


def undelivered():
    with transaction() as session:
        return backlog.undelivered(session)["webhook"]


def test_a_webhook_gets_its_events_signed_from_its_making_to_its_removal(site, folder, receiver):
    api = site.admin.api
    fail_file(site, folder, "before.csv")
    webhook = add_webhook(site, receiver, events=["file.failed"])
    fail_file(site, folder, "März\r\n<b>.csv")
    end_load(site.upload(folder))
    send_all()
    send_all()

    assert receiver.bodies(webhook["secret"]) == api.get("/api/events").json["items"][1:2]
    with pytest.raises(WebhookVerificationError):
        receiver.bodies(add_webhook(site, receiver, events=["view.built"])["secret"])
    with transaction() as session:
        stored = session.get_one(Webhook, webhook["id"]).secret
    assert webhook["secret"] not in f"{api.get('/api/webhooks').text} {site.audit()} {stored}"

    fail_file(site, folder)
    route()
    assert api.delete(f"/api/webhooks/{webhook['id']}").status_code == 204
    send_all()
    assert len(receiver.requests) == 1
    assert site.audit(action="webhook:delete")[0]["detail"]["host"] == f"127.0.0.1:{receiver.port}"


def test_a_refused_delivery_backs_off_is_given_up_and_can_be_resent(site, folder, receiver):
    webhook, receiver.status = add_webhook(site, receiver), 500
    fail_file(site, folder)
    route()
    with transaction() as session:
        session.execute(update(WebhookDelivery).values(failures=7))
    send_all()
    send_all()
    (delivery,) = deliveries(site, webhook)
    (attempt,) = delivery["attempts"]
    wait = datetime.fromisoformat(delivery["nextAttemptAt"]) - datetime.fromisoformat(attempt["at"])
    assert (attempt["status"], wait > timedelta(minutes=3)) == (500, True)

    with transaction() as session:
        last_try = {"failures": MOST_TRIES - 1, "due_at": WebhookDelivery.created_at}
        session.execute(update(WebhookDelivery).values(last_try))
    send_all()
    assert (len(deliveries(site, webhook, state="failed")), undelivered()) == (1, 1)

    receiver.status = 204
    url = f"/api/webhooks/{webhook['id']}"
    assert site.admin.api.post(f"{url}/resend").json == {"deliveries": 1}
    send_all()
    assert site.admin.api.post(f"{url}/resend").json == {"deliveries": 0}
    site.admin.api.post(f"{url}/deliveries/{delivery['id']}/resend")
    send_all()
    statuses = [each["status"] for each in deliveries(site, webhook)[0]["attempts"]]
    assert (statuses, undelivered()) == ([500, 500, 204, 204], 0)
    assert {each.headers["webhook-id"] for each in receiver.requests} == {delivery["event"]}


def error_of_a_test(site, webhook):
    assert site.admin.api.post(f"/api/webhooks/{webhook['id']}/test").status_code == 202
    send_all()
    return deliveries(site, webhook)[0]["attempts"][0]["error"]


def test_a_redirect_is_not_followed(site, receiver, new_receiver):
    target = new_receiver()
    receiver.status, receiver.headers = 307, {"Location": target.url}

    assert "Redirects are not followed" in error_of_a_test(site, add_webhook(site, receiver))
    assert target.requests == []


def test_an_inner_address_is_refused_when_it_is_added_and_at_each_attempt(site, receiver):
    by_name = receiver.url.replace("127.0.0.1", "localhost")
    webhook = add_webhook(site, receiver, url=by_name)
    with settings_with(LAKEDOCK_OUTBOUND_ALLOW=""):
        for url in (receiver.url, by_name):
            response = site.admin.api.post("/api/webhooks", json={"url": url})
            assert refusal(response) == (422, "address_refused")
        assert "LAKEDOCK_OUTBOUND_ALLOW" in error_of_a_test(site, webhook)
    assert receiver.requests == []

    assert error_of_a_test(site, webhook) is None
    assert receiver.requests[0].headers["Host"] == f"localhost:{receiver.port}"


def test_a_certificate_must_be_trusted_and_for_the_hosts_name(site, new_receiver, authority):
    def error_with(issuer, name):
        receiver = new_receiver(tls=tls_of(issuer, name))
        url = receiver.url.replace("127.0.0.1", "localhost")
        return error_of_a_test(site, add_webhook(site, receiver, url=url))

    assert error_with(authority, "localhost") is None
    assert "CERTIFICATE_VERIFY_FAILED" in error_with(authority, "127.0.0.1")
    assert "CERTIFICATE_VERIFY_FAILED" in error_with(trustme.CA(), "localhost")


def test_a_receiver_that_never_answers_is_left(site, receiver, monkeypatch):
    monkeypatch.setattr(webhook_requests, "TIMEOUT_SECONDS", 0.2)
    receiver.answers.clear()
    started = time.monotonic()

    assert error_of_a_test(site, add_webhook(site, receiver)).startswith("No answer came")
    assert time.monotonic() - started < 60


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"url": "file:///hook"}, "invalid_url"),
        ({"url": "http://"}, "invalid_url"),
        ({"url": "http://127.0.0.1:99999/"}, "invalid_url"),
        ({"url": "http://ann:word@{host}/"}, "invalid_url"),
        ({"url": "http://{host}/\r\nX: y"}, "invalid_url"),
        ({"events": []}, "invalid_events"),
        ({"events": ["file.lost"]}, "invalid"),
    ],
)
def test_a_faulty_webhook_is_refused(site, receiver, changes, code):
    body = {"url": receiver.url} | changes
    body["url"] = body["url"].format(host=f"127.0.0.1:{receiver.port}")
    assert refusal(site.admin.api.post("/api/webhooks", json=body)) == (422, code)


def test_in_a_slack_message_a_name_stays_text(site, folder, receiver):
    webhook = add_webhook(site, receiver, format="slack")
    file = fail_file(site, folder, "<!channel> @here\n*x*.csv")
    end_load(file, "other_columns")
    send_all()

    (body,) = receiver.bodies(webhook["secret"])
    words, link = (block["text"] for block in body["blocks"])
    assert (body["type"], words["type"]) == ("file.failed", "plain_text")
    assert body["text"].startswith("&lt;!channel&gt; @\u200bhere *x*.csv in ")
    assert link["text"].endswith(f"/files/{file['id']}|Open in Lakedock>")


def test_an_admin_adds_tests_resends_and_removes_a_webhook_on_the_site(site, folder, receiver):
    browser, new = site.admin.browser(), "/admin/webhooks/new"
    refused = browser.submit(new, "WebhookForm", url="hook", events="file.failed", format="json")
    assert (refused.status_code, "Enter an address such as" in refused.text) == (422, True)
    made = browser.submit(new, "WebhookForm", url=receiver.url, events="file.failed", format="json")
    (webhook,) = site.admin.api.get("/api/webhooks").json["items"]
    url = f"/admin/webhooks/{webhook['id']}"

    receiver.status = 503
    fail_file(site, folder)
    route()
    browser.submit(f"{url}/test")
    send_all()
    bodies = receiver.bodies(Html(made).value_of("secret"))
    assert [body["type"] for body in bodies] == ["webhook.test", "file.failed"]
    assert "The receiver answered 503." in Html(browser.get(url)).text
    assert "1 undelivered" in Html(browser.get("/admin/alerts")).text

    receiver.status = 200
    browser.submit(f"{url}/resend")
    send_all()
    assert "Answered 200 in" in Html(browser.get(url)).text
    assert browser.submit(f"{url}/delete").status_code == 303
    assert browser.get(url).status_code == 404
