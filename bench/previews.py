"""Timing `lakedock preview` as a whole process, beside a running stack."""

import os
import re
import subprocess
import sys
import time

from bench.orders import Orders
from bench.report import BenchError, require_counts
from lakedock_cli.stack.home import Home


def time_preview(home: Home, orders: Orders) -> float:
    command = [sys.executable, "-m", "lakedock_cli.main", "preview", str(orders.path)]
    environment = {**os.environ, "LAKEDOCK_HOME": str(home.path), "TERM": "dumb"}
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise BenchError(f"`lakedock preview` failed:\n{done.stderr}")
    sys.stderr.write(done.stderr)  # It says so if it could not use the stack's Spark.
    said = re.findall(r"\b(read|silver) ([\d,]+)", done.stdout.partition("\n")[0])
    found = {name: int(number.replace(",", "")) for name, number in said}
    require_counts("The preview", found, {"read": orders.records, "silver": orders.distinct})
    return seconds
