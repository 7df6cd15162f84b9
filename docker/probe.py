"""A container's health check, which is that of `lakedock status`: `probe.py SERVICE`."""

import os
import sys

import psutil

from lakedock_cli.stack.health import problem_of
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.processes import find_processes

if __name__ == "__main__":
    service = sys.argv[1]
    processes = find_processes(Home.current(), service)
    main = min(processes, key=psutil.Process.create_time, default=None)
    sys.exit(problem_of(service, main.pid if main else None, os.environ))
