"""A backup of format 1, spelt out without the code that writes one.

Backups like it exist in the world, so never change it. A new format gets a sample of its own.
"""

import hashlib
import json

ID = "00000000-0000-0000-0000-000000000001"
KEY = f"acme/sales/orders/2025/01/31/{ID}/a.csv"
ORIGINAL = b"zip\n02134\n"
METADATA = "gold/acme__sales__orders/metadata/00000-a.metadata.json"
AT = "2025-01-31 12:00:00.5+00"
PII_KEY = "the sample's key"
FINGERPRINT = "c13397481b3c54bb8794f7d4634d1222"
CONTRACT = r"model:\n  fields:\n    - {name: zip, type: string, pii: true}\n"


def tables(home):
    return {
        "catalog/iceberg_namespace_properties": {
            "catalog_name": "lake",
            "namespace": "gold",
            "property_key": "exists",
            "property_value": "true",
        },
        "catalog/iceberg_tables": {
            "catalog_name": "lake",
            "table_namespace": "gold",
            "table_name": "acme__sales__orders",
            "metadata_location": f"file://{home}/warehouse/{METADATA}",
            "previous_metadata_location": r"\N",
            "iceberg_type": "TABLE",
        },
        "registry/vendors": {"id": ID, "code": "acme", "name": r"Açmé\t\\ 表", "created_at": AT},
        "registry/projects": {"id": ID, "vendor_id": ID, "code": "sales", "name": "Sales"},
        "registry/folders": {"id": ID, "project_id": ID, "code": "orders", "name": "Orders"}
        | {"reading": "{}", "unsettled": "f", "contract_version": "1"},
        "registry/files": {"id": ID, "seq": "41", "folder_id": ID, "name": "a.csv", "key": KEY}
        | {"size": "10", "sha256": sha256(ORIGINAL), "uploaded_by": "ann", "status": "uploaded"}
        | {"loaded": "f", "warnings": "[]", "rows_read": "0", "rows_silver": "0"}
        | {"rows_duplicate": "0", "rows_rejected": "0"},
        "registry/jobs": {"id": ID, "seq": "7", "kind": "rebuild", "target": "acme__sales__orders"}
        | {"actor": "ann", "request": "{}", "result": "{}", "state": "done", "steps_done": "4"}
        | {"runs": "1", "clear_number": "0", "attempt": "4", "failures": "0"},
        "registry/contract_versions": {"folder_id": ID, "version": "1", "text": CONTRACT}
        | {"system_text": "", "job_id": ID, "created_by": "ann"},
        "registry/pii_keys": {"name": "LAKELOGIC_PII_KEY", "fingerprint": FINGERPRINT},
    }


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def write_sample(directory, home):
    rows = tables(home)
    files = {f"{name}.tsv": ("\t".join(row.values()) + "\n").encode() for name, row in rows.items()}
    files |= {f"raw/{KEY}": ORIGINAL, f"warehouse/{METADATA}": b"{}"}
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    manifest = {
        "format": 1,
        "lakedock": "0.1.0",
        "taken_at": "2025-01-31T12:00:01Z",
        "home": str(home),
        "revision": "0001",
        "tables": [
            {"database": name.split("/")[0], "name": name.split("/")[1], "columns": list(row)}
            for name, row in rows.items()
        ],
        "files": {name: {"size": len(c), "sha256": sha256(c)} for name, c in files.items()},
        "lost": [],
    }
    sign(directory, manifest)
    return directory


def sign(directory, manifest):
    content = json.dumps(manifest).encode()
    (directory / "manifest.json").write_bytes(content)
    (directory / "manifest.sha256").write_text(f"{sha256(content)}  manifest.json\n")


def manifest_of(directory):
    return json.loads((directory / "manifest.json").read_text())


def rows_of(directory, table):
    """A backed-up table's rows, with each value as PostgreSQL spelt it."""
    [about] = [t for t in manifest_of(directory)["tables"] if t["name"] == table]
    lines = (directory / about["database"] / f"{table}.tsv").read_text().splitlines()
    return [dict(zip(about["columns"], line.split("\t"), strict=True)) for line in lines]


def files_holding(directory, *values):
    paths = [path for path in directory.rglob("*") if path.is_file()]
    assert paths
    return [path for path in paths if any(value.encode() in path.read_bytes() for value in values)]
