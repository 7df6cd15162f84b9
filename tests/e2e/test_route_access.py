"""Every route, crossed with every kind of user. A route with no row here fails the first test.

Requests that would queue work are made so that, once allowed, they meet a 409 or a 422.
"""

import re
import uuid
from types import SimpleNamespace

import pytest

from tests.support.api import PATIENCE, checked, random_code
from tests.support.dispatching import jobs_in_process
from tests.support.site import PASSWORD, Browser, Site, upload_of
from tests.support.tokens import expire, issue
from tests.support.waiting import wait_for
from webapp import create_app

SECRET_NAME = "Name that only insiders see"
PEOPLE = (
    "nobody",
    "this vendor",
    "another vendor",
    "analyst with a project grant",
    "analyst with a vendor grant",
    "analyst with no grant",
    "admin",
    "analyst with a folder grant",
    "analyst with a grant on the next folder",
)
# All are an admin's, so only their own limits can stop them. No token opens a page.
TOKENS = ("token that reads", "token that uploads", "token for the next folder", "expired token")
CALLERS = (*PEOPLE, *TOKENS)
OK = "ok"
# fmt: off
#                  People                               Folder grants  Tokens
PUBLIC          = (OK,  OK,  OK,  OK,  OK,  OK,  OK,    OK,  OK,       OK,  OK,  OK,  OK)
ANY_CALLER      = (401, OK,  OK,  OK,  OK,  OK,  OK,    OK,  OK,       OK,  OK,  OK,  401)
SIGNED_IN       = (401, OK,  OK,  OK,  OK,  OK,  OK,    OK,  OK,       403, 403, 403, 401)
FOLLOWERS       = (401, OK,  404, OK,  OK,  404, OK,    OK,  404,      OK,  OK,  404, 401)
READERS         = (401, OK,  404, OK,  OK,  404, OK,    OK,  404,      OK,  403, 404, 401)
UPLOADERS       = (401, OK,  404, 403, 403, 404, OK,    403, 404,      403, OK,  404, 401)
SENDERS         = (401, OK,  404, 403, 403, 404, OK,    403, 404,      403, 403, 404, 401)
ANY_SENDER      = (401, OK,  OK,  403, 403, 403, OK,    403, 403,      403, 403, 403, 401)
ADMIN_OF_FOLDER = (401, 403, 404, 403, 403, 404, OK,    403, 404,      403, 403, 404, 401)
ADMIN           = (401, 403, 403, 403, 403, 403, OK,    403, 403,      403, 403, 403, 401)
# Whoever sees the next folder also sees the project and the vendor.
SEE_VENDOR      = (401, OK,  404, OK,  OK,  404, OK,    OK,  OK,       OK,  OK,  OK,  401)
READ_VENDOR     = (401, OK,  404, OK,  OK,  404, OK,    OK,  OK,       403, 403, 403, 401)
SEND_TO_PROJECT = (401, OK,  404, 403, 403, 404, OK,    403, 403,      403, 403, 403, 401)
ADMIN_OF_VENDOR = (401, 403, 404, 403, 403, 404, OK,    403, 403,      403, 403, 403, 401)
QUERIERS        = (401, 403, 403, OK,  OK,  OK,  OK,    OK,  OK,       OK,  403, OK,  401)
VIEW_MAKERS     = (401, 403, 403, OK,  OK,  OK,  OK,    OK,  OK,       403, 403, 403, 401)
# The owner is the first analyst.
OWNER           = (401, 404, 404, OK,  404, 404, OK,    404, 404,      404, 404, 404, 401)
OWNER_ON_PAGES  = (401, 403, 403, OK,  404, 404, OK,    404, 404,      401, 401, 401, 401)
# The view is shared with the other analysts, and only two of them may read its folder.
SHARERS         = (401, 404, 404, OK,  OK,  404, OK,    OK,  404,      OK,  404, 404, 401)
SHARERS_PAGES   = (401, 403, 403, OK,  OK,  404, OK,    OK,  404,      401, 401, 401, 401)
SHARING_OWNER   = (401, 404, 404, OK,  403, 404, OK,    403, 404,      403, 404, 404, 401)
SHARING_PAGES   = (401, 403, 403, OK,  403, 404, OK,    403, 404,      401, 401, 401, 401)
# fmt: on

FOLDER = "/folders/<vendor>/<project>/<folder>"
FILE, USER, VIEW = "/files/<id>", "/users/<id>", "/views/<name>"
NAMED = {"name": SECRET_NAME}
DRY_RUN = {"query_string": "dryRun=true"}
IN_PROJECT = "/projects/<vendor>/<project>"
NO_PART = {"id": "unknown", "json": {"folder": "data"}}
NO_WEBHOOK = {"id": "unknown", "delivery": "unknown"}
PROJECT = {"vendor": "{vendor}", "code": "main", **NAMED}

# Who is let in, the status that they get, and what the request needs.
ROUTES = {
    "GET /healthz": (PUBLIC, 200, {"query_string": "only=registry"}),
    "GET /metrics": (PUBLIC, 200),
    "GET /api/openapi.json": (PUBLIC, 200),
    "GET /api/me": (ANY_CALLER, 200),
    "GET /api/vendors": (ANY_CALLER, 200),
    "POST /api/vendors": (ADMIN, 409, {"json": {"code": "{vendor}", **NAMED}}),
    "PATCH /api/vendors/<vendor>": (ADMIN, 200, {"json": NAMED}),
    "GET /api/projects": (ANY_CALLER, 200),
    "POST /api/projects": (ADMIN, 409, {"json": PROJECT}),
    "PATCH /api/projects/<vendor>/<project>": (ADMIN, 200, {"json": NAMED}),
    "GET,PUT /api/projects/<vendor>/<project>/routes": (
        SEND_TO_PROJECT,
        200,
        {"json": {"routes": []}},
    ),
    f"GET /api{IN_PROJECT}/inbox": (SEND_TO_PROJECT, 200),
    f"POST /api{IN_PROJECT}/inbox": (SEND_TO_PROJECT, 422),
    f"GET /api{IN_PROJECT}/inbox/<id>/original": (SEND_TO_PROJECT, 404, {"id": "unknown"}),
    f"GET /api{IN_PROJECT}/waiting": (SEND_TO_PROJECT, 200),
    f"POST,DELETE /api{IN_PROJECT}/waiting/<id>": (SEND_TO_PROJECT, 404, NO_PART),
    f"GET /api{FILE}/parts": (READERS, 200),
    f"POST /api{FILE}/parts/<number>": (SENDERS, 422, {"json": {"folder": "data"}}),
    "GET /inboxes": (ANY_SENDER, 200),
    f"GET {IN_PROJECT}/inbox": (SEND_TO_PROJECT, 200),
    f"POST {IN_PROJECT}/inbox": (SEND_TO_PROJECT, 422),
    f"GET,POST {IN_PROJECT}/routes": (SEND_TO_PROJECT, 200),
    f"GET,POST {IN_PROJECT}/waiting/<id>": (SEND_TO_PROJECT, 404, {"id": "unknown"}),
    f"POST {IN_PROJECT}/waiting/<id>/discard": (SEND_TO_PROJECT, 404, {"id": "unknown"}),
    f"GET,POST {FILE}/parts/<number>": (SENDERS, 404),
    "GET /api/vendors/<vendor>/pgp-key": (SEE_VENDOR, 200),
    "GET /api/vendors/<vendor>/pgp-signers": (SEE_VENDOR, 200),
    "PUT /api/vendors/<vendor>/pgp-signers": (ADMIN_OF_VENDOR, 422, {"json": {"publicKey": ""}}),
    "DELETE /api/vendors/<vendor>/pgp-signers": (ADMIN_OF_VENDOR, 200),
    "GET /vendors/<vendor>/pgp": (SEE_VENDOR, 200),
    "POST /vendors/<vendor>/pgp": (ADMIN_OF_VENDOR, 200),
    "GET /api/folders": (ANY_CALLER, 200),
    "POST /api/folders": (
        SEND_TO_PROJECT,
        409,
        {"json": PROJECT | {"project": "main", "code": "data"}},
    ),
    f"GET /api{FOLDER}": (FOLLOWERS, 200),
    f"PATCH /api{FOLDER}": (SENDERS, 200, {"json": NAMED}),
    f"POST /api{FOLDER}/rebuild": (SENDERS, 202),
    f"GET /api{FOLDER}/files": (FOLLOWERS, 200),
    f"POST /api{FOLDER}/files": (UPLOADERS, 422),
    f"GET /api{FOLDER}/namesake": (FOLLOWERS, 200, {"query_string": "name=a.csv"}),
    f"POST /api{FOLDER}/cancel": (SENDERS, 202, {"json": {"ids": []}}),
    f"GET /api{FOLDER}/rows": (READERS, 200),
    f"GET /api{FOLDER}/export": (READERS, 200),
    f"GET /api{FOLDER}/contract": (ADMIN_OF_FOLDER, 200, {"query_string": "version=1"}),
    f"PUT /api{FOLDER}/contract": (ADMIN_OF_FOLDER, 422, {"data": "model: ["}),
    f"DELETE /api{FOLDER}/contract": (ADMIN_OF_FOLDER, 202, DRY_RUN),
    f"GET /api{FOLDER}/contract/versions": (ADMIN_OF_FOLDER, 200),
    f"PUT /api{FOLDER}/expectation": (ADMIN_OF_FOLDER, 422, {"json": {}}),
    f"GET /api{FOLDER}/expectation": (ADMIN_OF_FOLDER, 404),
    f"DELETE /api{FOLDER}/expectation": (ADMIN_OF_FOLDER, 204),
    "GET /api/expectations": (ADMIN, 200),
    "POST /api/config/check": (ADMIN, 200, {"json": {"name": "Orders"}}),
    "GET /api/vendors/<vendor>/scorecard": (READ_VENDOR, 200),
    f"GET /api{FILE}": (FOLLOWERS, 200),
    f"PATCH /api{FILE}": (SENDERS, 409, {"id": "deleted", "json": {"reading": {}}}),
    f"GET /api{FILE}/events": (FOLLOWERS, 200),
    f"GET /api{FILE}/changes": (READERS, 409),
    f"GET /api{FILE}/rejects": (READERS, 200),
    f"GET /api{FILE}/as-read": (READERS, 200),
    f"GET /api{FILE}/rejected-rows": (READERS, 200),
    f"GET /api{FILE}/manifest": (READERS, 200),
    f"GET /api{FILE}/original": (SENDERS, 200),
    f"POST /api{FILE}/reprocess": (SENDERS, 409, {"id": "deleted"}),
    f"POST /api{FILE}/archive": (SENDERS, 409, {"id": "deleted"}),
    f"POST /api{FILE}/restore": (SENDERS, 409, {"id": "deleted"}),
    f"POST /api{FILE}/accept": (ADMIN_OF_FOLDER, 409),
    f"DELETE /api{FILE}": (ADMIN_OF_FOLDER, 409, {"id": "deleted"}),
    "GET /api/jobs/<id>": (FOLLOWERS, 200, {"id": "job"}),
    "GET /api/groups": (ADMIN, 200),
    "GET /api/users": (ADMIN, 200),
    "POST /api/users": (ADMIN, 409, {"json": {"email": "{email}", "role": "admin"}}),
    f"PATCH /api{USER}": (ADMIN, 200, {"id": "owner", "json": {"active": True}}),
    f"POST /api{USER}/invitation": (ADMIN, 201, {"id": "owner"}),
    f"DELETE /api{USER}/sso": (ADMIN, 204, {"id": "owner"}),
    f"GET /api{USER}/tokens": (OWNER, 200, {"id": "owner"}),
    f"POST /api{USER}/tokens": (OWNER, 201, {"id": "owner", "json": {"name": "more"}}),
    f"DELETE /api{USER}/tokens/<token>": (OWNER, 204, {"id": "owner", "token": "new_token"}),
    f"GET /api{USER}/ssh-keys": (OWNER, 200, {"id": "owner"}),
    f"POST /api{USER}/ssh-keys": (OWNER, 422, {"id": "owner", "json": {"publicKey": "", **NAMED}}),
    f"DELETE /api{USER}/ssh-keys/<key>": (OWNER, 404, {"id": "owner", "key": "unknown"}),
    "GET /api/sftp": (ANY_CALLER, 200),
    "GET /api/sources": (ADMIN, 200),
    "POST /api/sources": (ADMIN, 422, {"json": {}}),
    "GET /api/sources/<id>": (ADMIN, 404, {"id": "unknown"}),
    "PATCH /api/sources/<id>": (ADMIN, 404, {"id": "unknown", "json": {}}),
    "DELETE /api/sources/<id>": (ADMIN, 404, {"id": "unknown"}),
    "POST /api/sources/<id>/poll": (ADMIN, 404, {"id": "unknown"}),
    "GET /api/sources/<id>/files": (ADMIN, 404, {"id": "unknown"}),
    "GET /api/grants": (ADMIN, 200),
    "POST /api/grants": (
        ADMIN,
        409,
        {"json": {"user": "{owner}", "vendor": "{vendor}", "project": "main"}},
    ),
    "DELETE /api/grants/<id>": (ADMIN, 204, {"id": "new_grant"}),
    f"DELETE /api{FOLDER}": (ADMIN_OF_FOLDER, 200, DRY_RUN),
    "DELETE /api/projects/<vendor>/<project>": (ADMIN, 200, DRY_RUN),
    "DELETE /api/vendors/<vendor>": (ADMIN, 200, DRY_RUN),
    "GET /api/removals": (ADMIN, 200),
    "GET /api/removals/<id>": (ADMIN, 404, {"id": "unknown"}),
    "GET /api/removals/<id>/files": (ADMIN, 404, {"id": "unknown"}),
    "GET /api/erasures": (ADMIN, 200),
    "POST /api/erasures": (
        ADMIN,
        422,
        {"json": {"vendor": "{vendor}", "column": "x", "value": "1"}},
    ),
    "GET /api/erasures/<id>": (ADMIN, 200, {"id": "search"}),
    "DELETE /api/erasures/<id>": (ADMIN, 204, {"id": "search"}),
    "GET /api/audit": (ADMIN, 200),
    "GET /api/usage": (ADMIN, 200),
    "GET /api/events": (ANY_CALLER, 200),
    "GET /api/notifications": (SIGNED_IN, 200),
    "POST /api/notifications/read": (SIGNED_IN, 204, {"json": {"upTo": 0}}),
    "GET,PATCH /api/notifications/choices": (SIGNED_IN, 200, {"json": {"choices": {}}}),
    "GET /api/webhooks": (ADMIN, 200),
    "POST /api/webhooks": (ADMIN, 422, {"json": {"url": ""}}),
    "DELETE /api/webhooks/<id>": (ADMIN, 404, NO_WEBHOOK),
    "POST /api/webhooks/<id>/test": (ADMIN, 404, NO_WEBHOOK),
    "POST /api/webhooks/<id>/resend": (ADMIN, 404, NO_WEBHOOK),
    "GET /api/webhooks/<id>/deliveries": (ADMIN, 404, NO_WEBHOOK),
    "POST /api/webhooks/<id>/deliveries/<delivery>/resend": (ADMIN, 404, NO_WEBHOOK),
    "POST /api/query": (QUERIERS, 200, {"json": {"sql": "SELECT 1"}}),
    "GET /api/query": (QUERIERS, 200),
    "DELETE /api/query/<id>": (QUERIERS, 404, {"id": "unknown"}),
    "GET /api/views": (VIEW_MAKERS, 200),
    "POST /api/views": (VIEW_MAKERS, 409, {"json": {"name": "{name}", "sql": "SELECT 1 AS a"}}),
    f"GET /api{VIEW}": (SHARERS, 200),
    f"GET /api{VIEW}/builds": (SHARERS, 200),
    f"GET /api{VIEW}/rows": (SHARERS, 200),
    f"GET /api{VIEW}/export": (SHARERS, 200),
    f"GET /api{VIEW}/shares": (SHARING_OWNER, 200),
    f"POST /api{VIEW}/shares": (SHARING_OWNER, 422, {"json": {}}),
    f"DELETE /api{VIEW}/shares/<id>": (SHARING_OWNER, 204, {"id": "new_share"}),
    f"PATCH /api{VIEW}": (SHARING_OWNER, 200, {"json": {}}),
    f"DELETE /api{VIEW}": (SHARING_OWNER, 409),
    f"POST /api{VIEW}/rebuild": (OWNER, 202, {"name": "reader"}),
    "GET /v1/info": (PUBLIC, 200),
    "POST /v1/statement": (QUERIERS, 200, {"data": "SELECT 1 FROM gold.no__such__table"}),
    # tests/e2e/sql shows that the pages of a real query are only its owner's.
    "GET /v1/statement/<token>": (ANY_CALLER, 404, {"token": "unknown"}),
    "DELETE /v1/statement/<token>": (ANY_CALLER, 404, {"token": "unknown"}),
    # Pages. Nobody's 401 is a redirect to the sign-in page.
    "GET /static/<filename>": (PUBLIC, 200, {"filename": "site.css"}),
    "GET /bootstrap/static/<filename>": (PUBLIC, 200, {"filename": "css/bootstrap.min.css"}),
    "GET,POST /sign-in": (PUBLIC, 200),
    "GET,POST /invitation/<secret>": (PUBLIC, 200, {"secret": "invitation"}),
    "GET /sso": (PUBLIC, 404),  # tests/deployment/test_sso.py has a provider.
    "GET /sso/callback": (PUBLIC, 404),
    "POST /sign-out": (SIGNED_IN, 303),
    "GET,POST /account": (SIGNED_IN, 200),
    f"POST {USER}/tokens/<token>/revoke": (OWNER, 303, {"id": "owner", "token": "new_token"}),
    "GET /": (SIGNED_IN, 200),
    "GET,POST /folders/new": (ANY_SENDER, 200),
    f"GET {FOLDER}": (READERS, 200),
    f"POST {FOLDER}": (SENDERS, 200),
    f"GET {FOLDER}/files": (READERS, 200),
    f"POST {FOLDER}/files": (SENDERS, 422),
    f"GET,POST {FOLDER}/cancel": (SENDERS, 200),
    f"GET {FOLDER}/template.csv": (READERS, 200),
    f"GET {FOLDER}/rows": (READERS, 200),
    f"GET,POST {FOLDER}/settings": (SENDERS, 200),
    f"GET,POST {FOLDER}/contract": (ADMIN_OF_FOLDER, 200),
    "GET /rebuilds/<id>": (READERS, 200, {"id": "job"}),
    f"GET {FILE}": (READERS, 200),
    f"POST {FILE}": (SENDERS, 200),
    f"POST {FILE}/<move>": (SENDERS, 409, {"id": "deleted", "move": "archive"}),
    f"POST {FILE}/date": (SENDERS, 422),
    f"POST {FILE}/order-by-name": (SENDERS, 409, {"id": "deleted"}),
    f"POST {FILE}/accept": (ADMIN_OF_FOLDER, 409),
    f"GET {FILE}/delete": (ADMIN_OF_FOLDER, 200),
    f"POST {FILE}/delete": (ADMIN_OF_FOLDER, 409, {"id": "deleted"}),
    "GET,POST /sql": (QUERIERS, 200),
    "GET /sql/tables": (QUERIERS, 200),
    "POST /queries/<id>/cancel": (SIGNED_IN, 303, {"id": "unknown"}),
    "POST /filter": (SIGNED_IN, 422),
    "GET /components/<filename>": (PUBLIC, 200, {"filename": "ace.css"}),
    "GET /views": (QUERIERS, 200),
    "GET,POST /new-view": (QUERIERS, 200),
    f"GET {VIEW}": (SHARERS_PAGES, 200),
    f"GET {VIEW}/rows": (SHARERS_PAGES, 200),
    f"GET {VIEW}/connect": (SHARERS_PAGES, 200),
    f"GET,POST {VIEW}/sharing": (SHARING_PAGES, 200),
    f"POST {VIEW}/shares/<id>/remove": (SHARING_PAGES, 303, {"id": "new_share"}),
    f"GET,POST {VIEW}/edit": (SHARING_PAGES, 200),
    f"GET,POST {VIEW}/delete": (SHARING_PAGES, 200),
    f"POST {VIEW}/rebuild": (OWNER_ON_PAGES, 303, {"name": "reader"}),
    f"GET,POST {FOLDER}/expectation": (ADMIN_OF_FOLDER, 200),
    f"POST {FOLDER}/expectation/remove": (ADMIN_OF_FOLDER, 303),
    "GET /vendors/<vendor>/scorecard": (READ_VENDOR, 200),
    "GET /admin": (ADMIN, 200),
    "GET /admin/scorecards": (ADMIN, 200),
    "GET /admin/files": (ADMIN, 200),
    f"GET,POST {FOLDER}/remove": (ADMIN_OF_FOLDER, 200),
    "GET,POST /admin/remove/<vendor>": (ADMIN, 200),
    "GET,POST /admin/remove/<vendor>/<project>": (ADMIN, 200),
    "GET /admin/removals": (ADMIN, 200),
    "GET /admin/removals/<id>": (ADMIN, 404, {"id": "unknown"}),
    "GET,POST /admin/erasures": (ADMIN, 200),
    "GET /admin/erasures/<id>": (ADMIN, 200, {"id": "search"}),
    "POST /admin/erasures/<id>/confirm": (ADMIN, 404, {"id": "unknown"}),
    "POST /admin/erasures/<id>/lift": (ADMIN, 303, {"id": "search"}),
    f"GET,POST {USER}/ssh-keys": (OWNER, 200, {"id": "owner"}),
    f"POST {USER}/ssh-keys/<key>/revoke": (OWNER, 404, {"id": "owner", "key": "unknown"}),
    "GET /admin/sources": (ADMIN, 200),
    "GET,POST /admin/sources/new": (ADMIN, 200),
    "GET /admin/sources/<id>": (ADMIN, 404, {"id": "unknown"}),
    "GET,POST /admin/sources/<id>/edit": (ADMIN, 404, {"id": "unknown"}),
    "POST /admin/sources/<id>/<move>": (ADMIN, 404, {"id": "unknown", "move": "poll"}),
    "GET /admin/services": (ADMIN, 200),
    "GET /admin/usage": (ADMIN, 200),
    "GET /admin/audit": (ADMIN, 200),
    "GET,POST /forgot-password": (PUBLIC, 200),
    "GET,POST /notifications": (SIGNED_IN, 200),
    "GET,POST /notifications/choices": (SIGNED_IN, 200),
    "GET /admin/alerts": (ADMIN, 200),
    "POST /admin/alerts/test-email": (ADMIN, 409),
    "GET,POST /admin/webhooks/new": (ADMIN, 200),
    "GET /admin/webhooks/<id>": (ADMIN, 404, NO_WEBHOOK),
    "POST /admin/webhooks/<id>/test": (ADMIN, 404, NO_WEBHOOK),
    "POST /admin/webhooks/<id>/resend": (ADMIN, 404, NO_WEBHOOK),
    "POST /admin/webhooks/<id>/delete": (ADMIN, 404, NO_WEBHOOK),
    "POST /admin/webhooks/<id>/deliveries/<delivery>/resend": (ADMIN, 404, NO_WEBHOOK),
    "GET,POST /admin/vendors": (ADMIN, 200),
    "GET,POST /admin/vendors/<code>": (ADMIN, 200, {"code": "vendor"}),
    "GET,POST /admin/vendors/<vendor>/<code>": (ADMIN, 200, {"code": "project"}),
    "GET /admin/people": (ADMIN, 200),
    "GET,POST /admin/people/new": (ADMIN, 200),
    "GET,POST /admin/people/<id>": (ADMIN, 200, {"id": "owner"}),
    "POST /admin/people/<id>/invitation": (ADMIN, 200, {"id": "owner"}),
    "POST /admin/people/<id>/unlink": (ADMIN, 303, {"id": "owner"}),
    "POST /admin/people/grants/<id>/revoke": (ADMIN, 303, {"id": "new_grant"}),
}
CASES = {
    f"{method} {route.split()[1]}": row
    for route, row in ROUTES.items()
    for method in route.split()[0].split(",")
}


@pytest.fixture(scope="module")
@jobs_in_process()
def world(admin):
    site = Site()
    folder = site.folder(name=SECRET_NAME)
    # Its code begins with this vendor's, which must give it nothing.
    other = site.folder(vendor=f"{folder.vendor}_two")
    next_folder = site.folder(folder.vendor, code=f"{folder.code}_two")
    contract = "model: {fields: [{name: city, type: string}]}"
    job = checked(admin.put(f"{folder.url}/contract", content=contract), 202)
    file = admin.upload(folder, "a.csv", "city\nOslo\n", wait=False)
    doomed = admin.upload(folder, "b.pdf", b"%PDF-1.4\n\0")
    checked(admin.delete(f"/api/files/{doomed['id']}"), 202)
    person = {"vendor": folder.vendor, "column": "city", "value": "Rome", "dryRun": True}
    search = checked(admin.post("/api/erasures", json=person), 202)
    admin.wait_idle(folder)

    owner, vendor_wide, outsider, narrow, neighbour, spare = map(site.person, ["analyst"] * 6)
    site.grant(owner, folder.vendor, folder.project)
    site.grant(vendor_wide, folder.vendor)
    site.grant(outsider, other.vendor)
    site.grant(narrow, folder.vendor, folder.project, folder.code)
    site.grant(neighbour, folder.vendor, folder.project, next_folder.code)
    name, reader = random_code(), random_code()
    for view, source in ((name, folder.table), (reader, f"view__{name}")):
        body = {"name": view, "sql": f"SELECT city FROM {source}", "autoRefresh": False}
        assert owner.api.post("/api/views", json=body).status_code == 201
        wait_for(lambda view=view: owner.api.get(f"/api/views/{view}").json["builtAt"], PATIENCE)

    def share(**reader):
        return owner.api.post(f"/api/views/{name}/shares", json=reader).json["id"]

    for analyst in (vendor_wide, outsider, narrow, neighbour):
        share(user=analyst.id)

    vendors = [site.person("vendor", vendor=each.vendor) for each in (folder, other)]
    people = [None, *vendors, owner, vendor_wide, outsider, site.admin, narrow, neighbour]
    tokens = [
        issue(site.admin, scopes=[f"read:{folder.table}", f"read:view__{name}"]),
        issue(site.admin, scopes=[f"upload:{folder.path}"]),
        issue(site.admin, scopes=[f"read:{next_folder.table}", f"upload:{next_folder.path}"]),
        expire(issue(site.admin)),
    ]
    link = site.admin.api.post(f"/api/users/{spare.id}/invitation").json["url"]
    values = {
        "vendor": folder.vendor,
        "project": folder.project,
        "folder": folder.code,
        "id": file["id"],
        "deleted": doomed["id"],
        "job": job["id"],
        "search": search["id"],
        "owner": owner.id,
        "email": owner.email,
        "name": name,
        "reader": reader,
        "unknown": str(uuid.uuid4()),
        "invitation": link.rpartition("/")[2],
    }
    makers = {
        "new_token": lambda: owner.api.post(f"/api/users/{owner.id}/tokens", json=NAMED).json["id"],
        "new_share": lambda: share(group=random_code()),
        "new_grant": lambda: site.grant(spare, site.folder().vendor)["id"],
    }
    browsers = [person.browser() if person else Browser(site.app) for person in people]
    return SimpleNamespace(
        site=site,
        people=dict(zip(CALLERS, people + tokens, strict=True)),
        browsers=dict(zip(PEOPLE, browsers, strict=True)),
        values=values,
        makers=makers,
        traces=re.compile(rf"({folder.table}|{folder.path}|{file['id']}|{name})\b".encode()),
    )


def is_page(route):
    return not route.split()[1].startswith(("/api/", "/v1/", "/healthz", "/metrics"))


def ask(world, who, route, needs, **replaced):
    method, rule = route.split()
    values = world.values | {"number": "1"} | replaced

    def fill(match):
        wanted = needs.get(match[1], match[1])
        return world.makers[wanted]() if wanted in world.makers else values.get(wanted, wanted)

    options = {key: needs[key] for key in ("data", "query_string") if key in needs}
    if "json" in needs:
        body = needs["json"].items()
        options["json"] = {k: v.format(**values) if isinstance(v, str) else v for k, v in body}
    person, browser = world.people[who], world.browsers.get(who)
    if who in TOKENS or not is_page(route):
        client = person.api if person else world.site.app.test_client()
    else:
        client = browser.client
        options |= {"data": {"csrf_token": browser.csrf()}} if method == "POST" else {}
    response = client.open(re.sub(r"<(\w+)>", fill, rule), method=method, buffered=True, **options)
    if person and browser and rule == "/sign-out":
        browser.sign_in(person.email, PASSWORD)
    return response


def status_of(response):
    is_sent_to_sign_in = response.status_code == 302 and response.location.startswith("/sign-in")
    return 401 if is_sent_to_sign_in else response.status_code


def test_every_route_has_its_row(stack):
    served = {
        f"{method} {re.sub(r'<[^>]*:', '<', rule.rule)}"
        for rule in create_app().url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert served == CASES.keys()


@pytest.mark.parametrize("route", CASES)
def test_who_is_let_in(world, route):
    allowed, success, needs = (*CASES[route], {})[:3]
    expected = dict(zip(CALLERS, (success if s == OK else s for s in allowed), strict=True))
    if is_page(route) and allowed != PUBLIC:
        expected |= dict.fromkeys(TOKENS, 401)
    elif is_page(route):
        expected = {who: expected[who] for who in PEOPLE}

    answers = {who: ask(world, who, route, needs) for who in expected}

    assert {who: status_of(answer) for who, answer in answers.items()} == expected
    for outsider in ("nobody", "another vendor", "analyst with no grant", "expired token"):
        assert outsider not in answers or SECRET_NAME.encode() not in answers[outsider].data
    for neighbour in ("analyst with a grant on the next folder", "token for the next folder"):
        if expected.get(neighbour) == 200:  # A refusal may repeat the request's own words.
            assert not world.traces.search(answers[neighbour].data)


@pytest.mark.parametrize("route", [r for r in CASES if f" /api{USER}" in r])
def test_a_scoped_token_cannot_manage_its_own_users_account(world, route):
    needs, own = CASES[route][2], world.site.admin.id
    assert ask(world, "token that reads", route, needs, owner=own).status_code == 403


@pytest.mark.parametrize(
    "route", [r for r, row in CASES.items() if " /api" in r and row[0][5] == 404]
)
def test_what_is_not_yours_answers_as_if_it_did_not_exist(world, route):
    needs = (*CASES[route], {})[2]
    absent = dict.fromkeys(("id", "deleted", "job", "owner"), world.values["unknown"])
    absent |= dict.fromkeys(("vendor", "name", "reader"), "no_such_code")
    who = "analyst with no grant"

    assert ask(world, who, route, needs).json == ask(world, who, route, needs, **absent).json


@pytest.mark.parametrize(
    "route", [r for r in CASES if not r.startswith("GET") and " /v1/" not in r]
)
def test_a_cookie_without_its_csrf_token_changes_nothing(world, route):
    method, rule = route.split()
    values = world.values | {"delivery": world.values["unknown"]}
    values |= {"number": "1", "move": "archive", "token": world.values["unknown"]}
    values |= {"key": values["unknown"]} | ({"move": "poll"} if "/sources/" in rule else {})
    url = re.sub(r"<(\w+)>", lambda match: values.get(match[1], "any"), rule)
    is_upload = url.endswith(("/files", "/inbox"))
    data = upload_of("a.csv", b"city\nRome\n") if is_upload else {"form": "Form"}

    response = world.browsers["admin"].client.open(url, method=method, data=data)

    assert response.status_code == 403
    assert "out of date" in response.text
