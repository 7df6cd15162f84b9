import threading

import pytest

from lakedock.readers.prefetch import prefetch


def test_batches_come_in_order_and_an_error_in_its_turn():
    def failing():
        yield from ([], [1], [2])  # An empty batch is not the end.
        raise ValueError("damaged")

    seen = []
    with pytest.raises(ValueError, match="damaged"):
        seen.extend(prefetch(failing()))
    assert seen == [[], [1], [2]]


def test_closing_leaves_no_thread_and_reads_only_one_further():
    source, threads = iter(range(1, 10)), set(threading.enumerate())
    batches = prefetch(source)
    assert next(batches) == 1
    batches.close()
    assert set(threading.enumerate()) <= threads
    assert next(source) == 3
