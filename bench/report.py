"""Prints the measurements, and checks that a load left the right row counts."""

from collections.abc import Mapping, Sequence
from statistics import median


class BenchError(Exception):
    """A step of the benchmark failed, so its time would be meaningless."""


def require_counts(who: str, found: Mapping[str, int], expected: Mapping[str, int]) -> None:
    if found != expected:
        raise BenchError(f"{who} left the row counts {found}, and not {expected}.")


def show(label: str, text: str) -> None:
    print(f"  {label:<34}{text}", flush=True)


def show_times(label: str, seconds: Sequence[float]) -> float:
    """Print the median and the range, and return the median."""
    middle, least, most = median(seconds), min(seconds), max(seconds)
    if len(seconds) == 1:
        show(label, f"{_duration(middle)} (one run)")
    else:
        spread = f"median of {len(seconds)}, {_duration(least)} to {_duration(most)}"
        show(label, f"{_duration(middle)} ({spread})")
    return middle


def show_target(label: str, value: float, limit: float, unit: str = "times") -> None:
    verdict = "met" if value <= limit else f"missed by {value / limit - 1:.0%}"
    show(label, f"{value:.2f} {unit} (target {limit:g}: {verdict})")


def show_sizes(label: str, sizes: Mapping[str, int]) -> None:
    show(label, ", ".join(f"{name} {size / 1e6:,.0f} MB" for name, size in sizes.items()))


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"
