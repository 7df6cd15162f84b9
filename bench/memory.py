"""The memory of the stack's processes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

from lakedock_cli.stack.home import Home
from lakedock_cli.stack.supervisor import Supervisor

_WATCHED = ("spark", "scheduler", "web")
_SAMPLE_SECONDS = 1  # Listing a service's processes costs too much CPU to do more often.


@dataclass
class Usage:
    """The resident bytes of one service's processes, by process id."""

    first: dict[int, int] = field(default_factory=dict)
    peaks: dict[int, int] = field(default_factory=dict)

    @property
    def peak(self) -> int:
        return max(self.peaks.values())

    @property
    def growth(self) -> int:
        return max(size - self.first[pid] for pid, size in self.peaks.items())

    def sample(self, processes: list[psutil.Process]) -> None:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                size = process.memory_info().rss
                self.first.setdefault(process.pid, size)
                self.peaks[process.pid] = max(size, self.peaks.get(process.pid, 0))


@contextmanager
def watch_memory(home: Home) -> Iterator[dict[str, Usage]]:
    """Sample resident set sizes. Reading proportional set sizes would slow the load down."""
    mains = _main_processes(home)
    usage = {service: Usage() for service in _WATCHED}
    finished = threading.Event()

    def sample() -> None:
        for service in _WATCHED:
            usage[service].sample(_process_tree(mains[service]))

    def keep_sampling() -> None:
        while not finished.wait(_SAMPLE_SECONDS):
            sample()

    sample()
    sampler = threading.Thread(target=keep_sampling)
    sampler.start()
    try:
        yield usage
    finally:
        finished.set()
        sampler.join()


def proportional_sizes(home: Home) -> dict[str, int]:
    """Each service's proportional set size, which counts a page shared by workers only once."""
    mains = _main_processes(home)
    sizes = {name: sum(map(_proportional, _process_tree(main))) for name, main in mains.items()}
    return {**sizes, "supervisor": _proportional(psutil.Process(mains["web"].ppid()))}


def _main_processes(home: Home) -> dict[str, psutil.Process]:
    return {name: psutil.Process(pid) for name, pid in Supervisor(home).pids().items() if pid}


def _process_tree(main: psutil.Process) -> list[psutil.Process]:
    return [main, *main.children(recursive=True)]


def _proportional(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return int(process.memory_full_info().pss)
    return 0
