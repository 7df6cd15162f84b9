"""Waiting on a condition rather than for a time."""

import time


def wait_for(condition, timeout=180, interval=0.2, what=None):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what or condition}")
        time.sleep(interval)
    return result
