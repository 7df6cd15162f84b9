"""Ledgers and jobs for tests, and a writer that is killed at each step in turn."""

import json
import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq

from lakedock.warehouse import write_warehouse

EXAMPLE_LEDGER = """\
{"node": "extract", "item": 0, "status": "completed", "concluded_at": "2026-03-01T10:00:00Z", \
"input": {"path": "a.pdf"}, "output": {"title": "A", "pages": 3}}
{"node": "extract", "item": 1, "status": "failed", "concluded_at": "2026-03-01T10:00:02Z", \
"input": {"url": "b"}, "error": "timed out"}
{"node": "summary", "item": 0, "status": "completed", "concluded_at": "2026-03-01T10:00:05Z", \
"output": {"documents": 1}}
"""
EXAMPLE_JOB = """\
job_id: job-17
spec_name: read_reports
spec_fingerprint: 9f2c
model: small-1
nodes:
  extract: {title: text, pages: number}
  classify: json
  summary: {documents: number}
rollup: summary
"""


def line(item, node="extract", status="completed", **members):
    """A ledger line. `members` are given as JSON text, so that tests control their spelling."""
    known = {"node": node, "item": item, "status": status, "concluded_at": "2026-03-01T10:00:00Z"}
    rest = "".join(f', "{key}": {text}' for key, text in members.items())
    return f"{json.dumps(known)[:-1]}{rest}}}\n".encode()


def job(nodes=None, **keys):
    names = {"job_id": "j", "spec_name": "s", "spec_fingerprint": "f", "model": "m"}
    return names | {"nodes": {"extract": {"v": "number"}} if nodes is None else nodes} | keys


def files_in(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


def write_run(out, job_id, node):
    write_warehouse(
        [line(0, node, output='{"v": 1}')], job({node: {"v": "number"}}, job_id=job_id), out
    )


def _seen_by_a_reader(out):
    tables = [path for path in files_in(out) if path.startswith(("bronze", "silver"))]
    manifest = out / "manifest.json"
    return {
        "manifest": json.loads(manifest.read_text())["job_id"] if manifest.exists() else None,
        "tables": {p: pq.ParquetFile(out / p).read()["job_id"][0].as_py() for p in tables},
        "theirs": [p for p in files_in(out) if p.endswith("notes.txt")],
    }


def _kill_at_each_step(root, theirs):
    """Print what a reader finds after a SIGKILL at each change to the disk, and after a rerun."""
    changes = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.link", "fcntl.flock"}
    for fatal in count():
        shutil.rmtree(root, ignore_errors=True)
        out = root / "out"
        write_run(out, "old", "first")
        (out / theirs).parent.mkdir(exist_ok=True)
        (out / theirs).write_text("mine")
        if (child := os.fork()) == 0:
            steps = count()

            def die(event, _, steps=steps, fatal=fatal):
                if event in changes and next(steps) == fatal:
                    os.kill(os.getpid(), signal.SIGKILL)

            sys.addaudithook(die)
            write_run(out, "new", "second")
            os._exit(0)
        killed = os.waitpid(child, 0)[1] != 0
        seen = _seen_by_a_reader(out)
        write_run(out, "rerun", "third")
        print(json.dumps(seen | {"after_rerun": files_in(root)}), flush=True)
        if not killed:
            return


if __name__ == "__main__":
    _kill_at_each_step(Path(sys.argv[1]), sys.argv[2])
