from datetime import UTC, datetime, timedelta

import pytest

from lakedock.alerts.expectations import judge_all
from tests.support.site import refusal

WEEKDAYS = {
    "schedule": "0 6 * * 1-5",
    "timezone": "America/Chicago",
    "graceMinutes": 30,
    "rowsWithin": 0.5,
}


def test_an_expectation_is_set_read_sent_back_and_removed(site):
    folder, api = site.folder(), site.admin.api
    url = f"{folder.url}/expectation"
    assert refusal(api.get(url)) == (404, "no_expectation")

    saved = api.put(url, json=WEEKDAYS).json
    assert saved.items() >= WEEKDAYS.items()
    assert (saved["words"], saved["late"]) == ("weekdays by 06:00, Chicago", False)
    assert api.get(url).json == api.put(url, json=saved).json == saved

    only_size = api.put(url, json={"rowsWithin": 0.2}).json
    assert (only_size["schedule"], only_size["nextDueAt"], only_size["late"]) == (None, None, False)
    assert api.delete(url).status_code == 204
    assert api.get(url).status_code == 404
    entries = site.audit(dataset=folder.table)
    actions = [each["action"] for each in entries if each["action"].startswith("expectation")]
    assert sorted(actions) == ["expectation:delete", "expectation:set", "expectation:set"]


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"schedule": "daily"}, "five fields"),
        ({"schedule": ""}, "five fields"),
        ({"schedule": "0 25 * * *"}, "not cron"),
        ({"schedule": None, "rowsWithin": None}, "or both"),
        ({"timezone": "Chicago"}, "America/Chicago"),
        ({"graceMinutes": -1}, "from 0"),
        ({"graceMinutes": 10**12}, "from 0"),
        ({"graceMinutes": True}, "graceMinutes"),
        ({"rowsWithin": 50}, "give 0.5"),
        ({"grace": 5}, "grace"),
    ],
)
def test_a_bad_expectation_is_refused_and_the_old_one_stays(site, change, advice):
    api, url = site.admin.api, f"{site.folder().url}/expectation"
    api.put(url, json=WEEKDAYS)
    refused = api.put(url, json=WEEKDAYS | change)
    assert refused.status_code == 422
    assert advice in refused.json["error"]["message"]
    assert api.get(url).json.items() >= WEEKDAYS.items()


def test_a_late_folder_is_listed_and_counted(site):
    late, yearly, api = site.folder(), site.folder(), site.admin.api
    now = datetime.now(UTC)
    due_at = api.put(f"{late.url}/expectation", json={"schedule": "* * * * *"}).json["nextDueAt"]
    far_month = (now + timedelta(days=100)).month
    api.put(f"{yearly.url}/expectation", json={"schedule": f"0 6 1 {far_month} *"})

    judge_all(datetime.fromisoformat(due_at))

    (listed,) = api.get("/api/expectations?late=true").json["items"]
    assert (listed["folder"], listed["late"], listed["lateSince"]) == (late.path, True, due_at)
    others = [each["folder"] for each in api.get("/api/expectations?late=false").json["items"]]
    assert yearly.path in others
    assert late.path not in others
    metrics = api.get("/metrics").text.splitlines()
    assert "lakedock_late_folders 1.0" in metrics
    assert 'lakedock_undelivered_events{channel="unrouted"} 1.0' in metrics
