from datetime import timedelta

from lakedock.dispatcher.polls import next_sources
from lakedock.registry.db import transaction
from tests.lakedock.inbox.sources.test_polling import add, time_to_next_poll, write  # noqa: F401
from tests.support.pipeline import settings_with
from tests.support.sources import AddedSource

FILES = [("a.csv", "n\n1\n"), ("b.csv", "n\n2\n" * 10), ("c.csv", "n\n3\n")]


def test_one_vendors_sources_leave_room_for_anothers(site, server):
    busy, other = site.folder(), site.folder()
    sources = [
        AddedSource(site, folder, server.source(folder, name=f"source{n}"))
        for n, folder in enumerate([busy] * 5 + [other])
    ]

    def next_ids():
        with transaction() as session:
            return [each.id for each in next_sources(session)]

    assert next_ids() == [sources[0].id, sources[5].id]
    sources[0].poll()
    assert next_ids() == [sources[1].id, sources[5].id]


def offer_files(server):
    for day, (name, text) in enumerate(FILES, 1):
        write(server, name, text, day)


def test_a_full_queue_is_no_failure_and_the_poll_soon_comes_back(server, add):  # noqa: F811
    source = add()
    offer_files(server)
    with settings_with(LAKEDOCK_MAX_WAITING_FILES_PER_VENDOR="1"):
        state = source.poll_twice()
    assert (state["lastError"], source.loaded()) == (None, FILES[:1])
    assert time_to_next_poll(state) < timedelta(minutes=1)
    source.poll()
    assert source.loaded() == FILES


def test_files_with_no_room_are_taken_later_and_in_order(server, add):  # noqa: F811
    source = add()
    offer_files(server)
    with settings_with(LAKEDOCK_MAX_STORED_GB_PER_VENDOR="20e-9"):
        source.poll_twice()
    assert (source.failures(), source.loaded()) == ([("source.failed", "storage_full")], FILES[:1])
    source.poll()
    assert source.loaded() == FILES
