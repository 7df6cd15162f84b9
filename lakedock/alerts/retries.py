"""How long a message that was not taken waits for its next try."""

from datetime import timedelta

MOST_TRIES = 80  # They take about three days.


def back_off(failures: int) -> timedelta:
    return timedelta(seconds=min(2**failures, 3600))
