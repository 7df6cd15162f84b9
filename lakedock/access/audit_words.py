"""Audit entries in words, and the kind of each action."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from string import Formatter
from typing import Any

from sqlalchemy import ColumnElement, case

from lakedock.names import CATALOG
from registry_schema import AuditEntry


class Kind(StrEnum):
    READ = "read"
    ACCESS = "access"  # A change of who may read or send what.
    CHANGE = "change"
    SIGN_IN = "sign_in"


# A sentence takes the keys of the entry's detail, and `place` for its folder, project or vendor.
# An action that can be refused is a noun, so that its sentence is true with any outcome.
SENTENCES = {
    Kind.SIGN_IN: {
        "sign_in": "Sign-in from {address}",
        "sftp:sign_in": "Sign-in by SFTP from {address}",
        "password:confirm": "Check of their password from {address}",
        "password:forgot": "Asked from {address} for a link to reset their password",
    },
    Kind.READ: {
        "query": "Query of {tables}",
        "rows:read": "Reading rows of {tables}",
        "rejects:read": "Reading rejected rows of {tables}",
        "download:query": "Download of a query of {tables}",
        "download:rows": "Download of rows of {tables}",
        "download:rejects": "Download of rejected rows of {tables}",
        "download:export": "Exported {tables}",
        "download:original": "Downloaded an original from {place}",
        "download:audit": "Downloaded the audit log",
        "file:view": "Looked at how a file in {place} was read",
        "file:view_original": "Looked at a file in {place}, with personal fields in clear",
        "view:build": "Build of the view {view} from {tables}",
        "view:count_repeats": "Count of the repeats in a query of {tables}",
        "pii:read": "Read {fields} in clear",
        "pii:compare": "Compared {fields} with a value",
        "pii:search": "Searched {place} for a person, by {column}",
    },
    Kind.ACCESS: {
        "user:create": "Added {user} with the {role} role",
        "user:update": "Changed {user}: {changes}",
        "user:invite": "Made a link that sets the password of {user}",
        "user:set_password": "Set the password of {user}",
        "user:link": "Linked {user} to their account at the provider",
        "user:unlink": "Unlinked {user} from their account at the provider",
        "grant:add": "Gave {user} access to {place}",
        "grant:revoke": "Took access to {place} from {user}",
        "token:issue": "Made a token for {user}",
        "token:narrow": "Took scopes from a token of {user}",
        "token:revoke": "Revoked a token of {user}",
        "ssh_key:add": "Added an SSH key for {user}",
        "ssh_key:revoke": "Revoked an SSH key of {user}",
        "view:share": "Shared the view {view}",
        "view:unshare": "Ended a share of the view {view}",
        "view:transfer": "Gave the view {view} another owner",
        # A contract says who reads personal fields in clear.
        "contract:set": "Version {version} of the contract of {place}",
        "contract:remove": "Removal of the contract of {place}",
        "vendor:pgp_signers": "Changed which PGP keys must sign the files of {place}",
        "vendor:remove": "Removed the vendor {place}",
        "project:remove": "Removed the project {place}",
        "folder:remove": "Removed the folder {place}",
    },
    Kind.CHANGE: {
        "vendor:create": "Added the vendor {place}",
        "vendor:rename": "Renamed the vendor {place}",
        "project:create": "Added the project {place}",
        "project:rename": "Renamed the project {place}",
        "inbox:upload": "Uploaded a file to the inbox of {place}",
        "inbox:send": "Sent a waiting part to {place}",
        "inbox:discard": "Discarded a waiting part of {place}",
        "inbox:erase_rows": "Erased a person from a waiting part of {place}",
        "inbox:erase_original": "Erased a split upload, as it was sent, from {place}",
        "file:split": "Moved a part of a file in {place} to {to}",
        "project:routes": "Changed the routes of the inbox of {place}",
        "folder:create": "Added the folder {place}",
        "folder:rename": "Renamed the folder {place}",
        "folder:reading": "Change of the reading settings of {place}",
        "folder:retention": "Changed how long {place} keeps its files",
        "folder:hold": "Put a legal hold on {place}",
        "folder:lift_hold": "Lifted the legal hold on {place}",
        "file:upload": "Upload of a file to {place}",
        "file:reprocess": "Ran a file in {place} again",
        "file:archive": "Archived a file in {place}",
        "file:restore": "Restored a file in {place}",
        "file:delete": "Deleted a file from {place}",
        "file:keep": "Took back the deletion of a file from {place}",
        "file:cancel": "Cancelled waiting files in {place}",
        "file:replace": "Replaced a file in {place}",
        "file:accept": "Let a held file into {place}",
        "file:as_of": "Gave a file in {place} the date {as_of}",
        "file:reading": "Changed the reading settings of a file in {place}",
        "view:create": "Made the view {view} from {tables}",
        "view:update": "Changed the view {view}",
        "view:delete": "Deleted the view {view}",
        "view:save": "Saving a view",
        "pii:erase": "Erased a person from {place}, by {column}",
        "pii:stop_erasure": "Stopped the erasure of a person from {place}",
        "pii:lift_erasure": "Let an erased person into {place} again",
        "pii:shred": "Shredded the key {key}",
        "source:add": "Added a source to {place}",
        "source:change": "Changed a source of {place}",
        "source:poll": "Asked a source of {place} for new files",
        "source:remove": "Removed a source of {place}",
        "expectation:set": "Set the expectations of {place}",
        "expectation:delete": "Removed the expectations of {place}",
        "notifications:choose": "Chose which emails they get",
        "email:test": "Test of email",
        "webhook:create": "Added a webhook to {host}",
        "webhook:delete": "Removed a webhook to {host}",
        "webhook:test": "Tested a webhook to {host}",
        "webhook:resend": "Sent events again to {host}",
    },
}
_SENTENCE_OF = {action: text for each in SENTENCES.values() for action, text in each.items()}
_PLACE_KEYS = ("vendor", "project", "folder")
_TIMES = {"started_at", "expires_at"}
_LABELS = {"sql": "SQL", "sso": "Single sign-on", "expires_at": "Expires", "via": "Came by"}


@dataclass(frozen=True)
class Words:
    summary: str
    facts: dict[str, str]  # The rest of the detail, each part under its label.


def in_words(entry: AuditEntry) -> Words:
    sentence = _SENTENCE_OF.get(entry.action, entry.action)
    detail = {key: value for key, value in entry.detail.items() if value not in (None, [], {})}
    named = {name for _, name, _, _ in Formatter().parse(sentence) if name}
    values = defaultdict(lambda: "?", {key: _text(value) for key, value in detail.items()})
    for key in detail.keys() & _TIMES:
        at = datetime.fromisoformat(detail[key]).astimezone(UTC)
        values[key] = f"{at.day} {at:%b %Y, %H:%M:%S} UTC"
    tables = [name.removeprefix(f"{CATALOG}.") for name in detail.get("tables", ())]
    values["tables"] = ", ".join(tables) or "no table"
    if "place" in named:
        values["place"] = _place(detail)
        named |= {*_PLACE_KEYS, "tables"}
    if "changes" in named:
        values["changes"] = _changes(entry.detail)
        named |= detail.keys()
    facts = {_label(key): values[key] for key in detail if key not in named}
    return Words(sentence.format_map(values), facts)


def fixed_words() -> ColumnElement[str]:
    """The words of an entry's sentence that its detail does not hold, for a search."""
    words = {action: re.sub(r"{\w+}", "", text) for action, text in _SENTENCE_OF.items()}
    return case(words, value=AuditEntry.action)


def _place(detail: dict[str, Any]) -> str:
    vendor, project, folder = (detail.get(key) for key in _PLACE_KEYS)
    if path := next((each for each in (folder, project) if each and "/" in each), None):
        return str(path)
    return "/".join(filter(None, (vendor, project, folder)))


def _changes(after: dict[str, Any]) -> str:
    def change(key: str, was: object) -> str:
        if key == "active":
            return "switched off" if was else "switched on"
        return f"{'address' if key == 'user' else key} from {_text(was)} to {_text(after[key])}"

    return "; ".join(change(key, was) for key, was in after["before"].items() if was != after[key])


def _label(key: str) -> str:
    return _LABELS.get(key) or key.replace("_", " ").capitalize()


def _text(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case list() if value:
            return ", ".join(map(_text, value))
        case dict() if value:
            return "; ".join(f"{_label(key).lower()}: {_text(each)}" for key, each in value.items())
        case None | list() | dict():
            return "none"
    return str(value)
