"""The alerts service, as a process of its own on this module's registry."""

import os
import subprocess
import sys
from contextlib import contextmanager

from registry_schema import EventType
from tests.support.alerts import add_webhook, deliveries, one_of_each
from tests.support.waiting import wait_for


@contextmanager
def service():
    environment = os.environ | {"LAKEDOCK_EMAIL_INTERVAL_SECONDS": "0"}
    with subprocess.Popen([sys.executable, "-m", "lakedock.alerts"], env=environment) as process:
        try:
            yield
        finally:
            process.kill()


def test_each_event_arrives_although_the_sender_is_killed_and_the_receiver_is_down(
    site, folder, vendor, analyst, mail, new_receiver
):
    slow, quick = new_receiver(), new_receiver()
    slow_hook, quick_hook = add_webhook(site, slow), add_webhook(site, quick)
    slow.answers.clear()
    mail.answers.clear()
    one_of_each(site, folder, analyst)
    events = site.admin.api.get("/api/events").json["items"]
    assert sorted(event["type"] for event in events) == sorted(EventType)

    with service():
        wait_for(lambda: slow.requests and mail.asked.is_set())
        wait_for(lambda: len(deliveries(site, quick_hook, state="delivered")) == len(events))
    assert quick.bodies(quick_hook["secret"]) == events
    assert len(deliveries(site, slow_hook, state="pending")) == len(events)
    assert mail.messages == []

    slow.down()
    slow.requests.clear()
    mail.answers.set()
    with service():
        wait_for(lambda: all(each["attempts"] for each in deliveries(site, slow_hook)))
        slow.up()
        wait_for(lambda: not deliveries(site, slow_hook, state="pending"))
        wait_for(lambda: all(map(mail.to, (vendor, analyst, site.admin))))

    assert sorted(slow.bodies(slow_hook["secret"]), key=lambda body: body["seq"]) == events
    assert (len(quick.requests), len(mail.messages)) == (len(events), 3)
