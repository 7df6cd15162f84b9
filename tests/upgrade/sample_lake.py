"""What a release stores for the upgrade check, and what the API then shows of it.

Every release in the check runs this, so it may use only what the oldest of them offers.
"""

import os
import signal
from dataclasses import dataclass

from tests.support.api import PATIENCE, Folder, checked
from tests.support.saving import as_xlsx
from tests.support.waiting import wait_for

PEOPLE, ORDERS, STOCK, CLAIMS, PAYMENTS, PRICES, SHEETS, LOADING, REBUILDING = FOLDERS = [
    Folder("acme", "main", code)
    for code in (
        "people",
        "orders",
        "stock",
        "claims",
        "payments",
        "prices",
        "sheets",
        "loading",
        "rebuilding",
    )
]
SETTLED_FOLDERS = (PEOPLE, ORDERS, STOCK, CLAIMS)
VIEW = "order_count"
VIEW_URL = f"/api/views/{VIEW}"

PEOPLE_CONTRACT = """
model:
  fields:
    - {name: id, type: long}
    - {name: email, type: string, pii: true, masking: encrypt, security_groups: [support]}
    - {name: tax_id, type: string, pii: true, masking: hash}
"""
STOCK_CONTRACT = """
model:
  fields:
    - {name: sku, type: string, required: true}
    - {name: qty, type: long, min: 0}
    - {name: price, type: "decimal(6,2)"}
    - {name: counted_on, type: date}
    - {name: seen_at, type: timestamp}
    - {name: active, type: boolean}
"""
REBUILDING_CONTRACT = "model: {fields: [{name: id, type: long, min: 2}]}"

FILES = {
    "people.csv": (PEOPLE, "id,email,tax_id\n1,ann@example.com,T-1\n2,bob@example.com,T-2\n"),
    # Day-first dates, decimal commas, leading zeros and a repeated row.
    "march.csv": (
        ORDERS,
        "id;day;amount;qty;zip\n1;13/03/2024;1.234,50;1;02134\n2;01/03/2024;2,25;2;10001\n"
        "2;01/03/2024;2,25;2;10001\n",
    ),
    # This widens qty from bigint to string.
    "april.csv": (ORDERS, "id;day;amount;qty;zip\n3;25/04/2024;3,75;many;02135\n"),
    "archived.csv": (ORDERS, "id,day,amount,qty,zip\n4,2024-05-02,4.5,4,02136\n"),
    "failed.csv": (ORDERS, "other,columns\n1,2\n"),
    "stock.csv": (
        STOCK,
        "sku;qty;price;counted_on;seen_at;active\n"
        "A;1;1,50;13/01/2024;2024-01-13 10:30:00;true\n"
        "B;2;20,00;02/01/2024;2024-01-14 11:00:00;false\n"
        "C;3;0,99;03/01/2024;2024-01-15 12:00:00;true\n"
        "D;lots;2,50;04/01/2024;2024-01-16 13:00:00;true\n"
        "E;-1;3,50;05/01/2024;2024-01-17 14:00:00;false\n",
    ),
    # The first release read each of these columns otherwise than a new folder would.
    "claims.csv": (
        CLAIMS,
        "item;paid;units;ean;day\n4.1;$1,200.50;850;4.00638E+12;Jan 5, 2024\n"
        "4.10;($200.00);1.200;96385074;Feb 9, 2024\n",
    ),
    # The first release kept one row for all three people.
    "monday.csv": (PAYMENTS, "name,paid\nAnn,50\nBob,50\n"),
    "tuesday.csv": (PAYMENTS, "name,paid\nAnn,50\nCat,50\n"),
    # With so few letters to go by, detection would take this for another code page.
    "western.csv": (PRICES, "item,n\n£5,1\n".encode("cp1252")),
    # The first release loaded one sheet of a workbook.
    "months.xlsx": (SHEETS, as_xlsx([["id", "n"], [1, 10]], February=[["id", "n"], [2, 20]])),
    "first.csv": (LOADING, "id\n1\n"),
    "ids.csv": (REBUILDING, "id\n1\n2\n3\n"),
}


@dataclass(frozen=True)
class Sample:
    tokens: dict[str, str]  # By user: admin, member (of the group `support`), analyst and vendor.
    file_ids: dict[str, str]  # By file name.
    job_ids: dict[str, str]


def fill(admin):
    """Store the sample through a running stack, and wait until all its work is done."""
    for folder in FOLDERS:
        admin.make_folder(folder.vendor, folder.project, folder.code)
    users = {
        "admin": admin,
        "member": admin.make_user("analyst", groups=["support"]),
        "analyst": admin.make_user("analyst"),
        "vendor": admin.make_user("vendor", vendor="acme"),
    }
    for name in ("member", "analyst"):
        grant = {"user": users[name].user["id"], "vendor": "acme"}
        checked(admin.post("/api/grants", json=grant), 201)

    jobs = {
        "people": _put_contract(admin, PEOPLE, PEOPLE_CONTRACT),
        "stock": _put_contract(admin, STOCK, STOCK_CONTRACT),
        "payments": _put_contract(admin, PAYMENTS, "model: {fields: [{name: name, pii: true}]}"),
    }
    files = {
        name: users["vendor"].upload(folder, name, content, wait=False)["id"]
        for name, (folder, content) in FILES.items()
    }
    stricter = STOCK_CONTRACT.replace("min: 0", "min: 2")
    jobs["dry run"] = _put_contract(admin, STOCK, stricter, dryRun="true")
    admin.wait_idle(ORDERS)
    checked(admin.post(f"/api/files/{files['archived.csv']}/archive"), 202)
    for folder in FOLDERS:
        admin.wait_idle(folder)

    sql = f"SELECT count(*) AS n FROM gold.{ORDERS.table}"
    view = {"name": VIEW, "sql": sql, "autoRefresh": False}
    checked(users["member"].post("/api/views", json=view), 201)
    wait_for_view(users["member"])
    return Sample({name: api.token for name, api in users.items()}, files, jobs)


def leave_jobs_unfinished(admin, scheduler_pid):
    """Hold a load and a rebuild between their steps. Return the ids of the file and the rebuild."""
    file = admin.upload(LOADING, "unfinished.csv", "id\n2.5\n", wait=False)
    job_id = _put_contract(admin, REBUILDING, REBUILDING_CONTRACT)

    def both_have_begun():
        has_contract = admin.get(f"{REBUILDING.url}/contract").is_success
        return has_contract and admin.file(file)["status"] == "processing"

    wait_for(both_have_begun, PATIENCE, interval=0.05)
    # The tasks that are running finish, but a paused scheduler starts no more of them.
    os.kill(scheduler_pid, signal.SIGSTOP)
    wait_for(lambda: len(admin.sql(f"SELECT id FROM bronze.{LOADING.table}")) == 2, PATIENCE)
    assert admin.file(file)["status"] == "processing"
    assert checked(admin.get(f"/api/jobs/{job_id}"), 200)["state"] == "running"
    return file["id"], job_id


def observe(users, sample):
    """Ask the API for all that an upgrade must leave as it is. The keys say what was asked."""
    admin, member = users["admin"], users["member"]
    paths = [f"/api/jobs/{job_id}" for job_id in sample.job_ids.values()]
    paths += ["/api/grants", f"{PEOPLE.url}/contract/versions"]
    texts = [f"{PEOPLE.url}/contract", f"{STOCK.url}/contract"]
    texts += [f"/api/files/{sample.file_ids['stock.csv']}/rejects"]
    tables = [f"{layer}.view__{VIEW}" for layer in ("bronze", "silver", "gold")]
    for folder in SETTLED_FOLDERS:
        paths += [folder.url, f"{folder.url}/files"]
        tables += [f"{layer}.{folder.table}" for layer in ("bronze", "silver", "gold")]
    tables += [f"quarantine.{STOCK.table}"]
    for name, (folder, _) in FILES.items():
        if folder in SETTLED_FOLDERS:
            paths += [f"/api/files/{sample.file_ids[name]}/events"]

    seen = {path: checked(admin.get(path), 200) for path in paths}
    seen |= {path: admin.get(path).raise_for_status().text for path in texts}
    seen |= {path: checked(member.get(path), 200) for path in (VIEW_URL, f"{VIEW_URL}/builds")}
    seen |= {f"user {name}": checked(api.get("/api/me"), 200) for name, api in users.items()}
    for table in tables:
        # An admin is in no group, and so sees the stored tokens. A view is private to its author.
        reader = member if VIEW in table else admin
        result = checked(reader.post("/api/query", json={"sql": f"SELECT * FROM {table}"}), 200)
        seen[table] = {"columns": result["columns"], "rows": sorted(result["rows"], key=repr)}
    return seen


def wait_for_view(author):
    def status():
        return checked(author.get(VIEW_URL), 200)["status"]

    wait_for(lambda: status() not in ("queued", "building"), PATIENCE)
    assert status() == "ready"


def _put_contract(admin, folder, text, **params):
    return checked(admin.put(f"{folder.url}/contract", content=text, params=params), 202)["id"]
