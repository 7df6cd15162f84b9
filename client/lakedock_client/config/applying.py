"""Carrying out a plan. What is refused does not stop the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from lakedock_client.client import Client, Json
from lakedock_client.config import server
from lakedock_client.config.plan import Change, Plan
from lakedock_client.errors import ConflictError, InvalidError, NotFoundError
from lakedock_client.paths import LEVELS, url_of

_REBUILDS = ("reading", "contract")
_AFTER_REBUILDS = ("new_file_reading", "expectation", "routes", "retention_days")


@dataclass(frozen=True)
class Outcome:
    change: Change
    error: str | None = None
    job: Json | None = None  # The rebuild that it caused, once that has ended.

    @property
    def is_refused(self) -> bool:
        return bool(self.error or (self.job and self.job["state"] == "failed"))


def apply(client: Client, plan: Plan) -> Iterator[Outcome]:
    for analyst in plan.new_analysts:
        create = partial(client.post, "/api/users", analyst | {"role": "analyst"})
        yield _attempt(_analyst_change(analyst), create)
    # A hold is set first and lifted last, so that no file that it should keep is deleted between.
    holds = _of(plan, "legal_hold")
    for change in (*_of(plan, "name"), *(hold for hold in holds if hold.after)):
        yield _attempt(change, partial(_send, client, change))
    rebuilds = []
    for outcome in _rebuild(client, _of(plan, *_REBUILDS)):
        rebuilds.append(outcome)
        yield outcome
    for outcome in rebuilds:
        if outcome.change.key == "reading" and not outcome.is_refused:
            _restore_new_file_reading(client, plan, outcome.change)
    for change in (*_of(plan, *_AFTER_REBUILDS), *(hold for hold in holds if not hold.after)):
        yield _attempt(change, partial(_send, client, change))

    # A contract may mask what its folder's new readers must not see.
    unprotected = [o.change.codes for o in rebuilds if o.change.key == "contract" and o.is_refused]
    for change in _of(plan, "grant"):
        if change.after and any(c[: len(change.codes)] == change.codes for c in unprotected):
            yield Outcome(change, "It covers a folder whose contract was refused.")
        else:
            yield _attempt(change, partial(_send_grant, client, change))


def rehearse(client: Client, plan: Plan) -> Iterator[Outcome]:
    """Change nothing, but try each contract on the rows of its folder."""
    new = {change.codes for change in _of(plan, "name") if change.before is None}
    trials = {
        change.codes: _attempt(change, partial(_send_contract, client, change, dry_run=True))
        for change in _of(plan, "contract")
        if change.codes not in new
    }
    yield from (Outcome(_analyst_change(analyst)) for analyst in plan.new_analysts)
    for change in plan.changes:
        is_tried = change.key == "contract" and change.codes in trials
        yield _ended(client, trials[change.codes]) if is_tried else Outcome(change)


def _of(plan: Plan, *keys: str) -> list[Change]:
    return [change for key in keys for change in plan.changes if change.key == key]


def _analyst_change(analyst: Json) -> Change:
    return Change((), "analyst", None, analyst["email"])


def _attempt(change: Change, send: Callable[[], Json | None]) -> Outcome:
    try:
        answer = send()
    except (ConflictError, InvalidError, NotFoundError) as error:
        return Outcome(change, error.message)
    return Outcome(change, job=answer if change.key in _REBUILDS else None)


def _ended(client: Client, outcome: Outcome) -> Outcome:
    if outcome.job is None:
        return outcome
    return Outcome(outcome.change, job=client.finished(f"/api/jobs/{outcome.job['id']}"))


def _rebuild(client: Client, changes: list[Change]) -> Iterator[Outcome]:
    """Queue them all before waiting, since folders are rebuilt side by side."""
    queued = [_attempt(change, partial(_send, client, change)) for change in changes]
    with_contract = {change.codes for change in changes if change.key == "contract"}
    early = {}
    for outcome in map(partial(_ended, client), queued):
        change = outcome.change
        if change.key == "reading" and outcome.is_refused and change.codes in with_contract:
            early[change.codes] = outcome
            continue
        yield outcome
        # Settings that the old contract refused may be the ones that the new one needs.
        if (reading := early.pop(change.codes, None)) and not outcome.is_refused:
            again = partial(_send, client, reading.change)
            reading = _ended(client, _attempt(reading.change, again))
        if reading:
            yield reading


def _restore_new_file_reading(client: Client, plan: Plan, reading: Change) -> None:
    """A rebuild drops the settings for new files that have the names of those that it changed."""
    url, wanted = url_of(*reading.codes), plan.targets[reading.codes].get("new_file_reading")
    will_be_sent = any(each.codes == reading.codes for each in _of(plan, "new_file_reading"))
    if wanted and not will_be_sent and client.get(url)["newFileReading"] != wanted:
        client.request("PATCH", url, json={"newFileReading": wanted})


def _send(client: Client, change: Change) -> Json | None:
    """Return the job that the change queued, if any."""
    codes, url, after = change.codes, url_of(*change.codes), change.after
    match change.key:
        case "name" if change.before is None:
            parents = dict(zip(LEVELS, codes[:-1], strict=False))
            body = {**parents, "code": codes[-1], "name": after}
            client.post(f"/api/{LEVELS[len(parents)]}s", body)
        case "reading" | "new_file_reading":
            settings = dict.fromkeys(change.before or ()) | (after or {})
            job = client.request("PATCH", url, json={change.key: settings}).json()["job"]
            return {"id": job} if job else None
        case "contract":
            return _send_contract(client, change)
        case "expectation":
            client.request("PUT" if after else "DELETE", f"{url}/expectation", json=after)
        case "routes":
            client.request("PUT", f"{url}/routes", json={"routes": after or []})
        case "legal_hold":
            client.request("PATCH", url, json={"legalHold": bool(after)})
        case _:
            client.request("PATCH", url, json={change.key: after})
    return None


def _send_contract(client: Client, change: Change, dry_run: bool = False) -> Json:
    response = client.request(
        "DELETE" if change.after is None else "PUT",
        f"{url_of(*change.codes)}/contract",
        params={"dryRun": dry_run},
        content=change.after,
        headers={"Content-Type": "application/yaml"},
    )
    return dict(response.json())


def _send_grant(client: Client, change: Change) -> None:
    email = change.after or change.before
    user = next((u for u in client.items("/api/users", q=email) if u["email"] == email), None)
    if user is None:
        raise NotFoundError(f"No user has the address {email}.")
    if change.after:
        scope = dict(zip(LEVELS, change.codes, strict=False))
        client.post("/api/grants", {"user": user["id"], **scope})
        return
    for codes, grant in list(server.grants_of(client, user=user["id"])):
        if codes == change.codes:
            client.request("DELETE", f"/api/grants/{grant['id']}")
