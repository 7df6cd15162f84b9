"""Dated files and corrections, sent in any order, against a model of the tables."""

from datetime import date, datetime, time

import pytest
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st

from spark_jobs.verify import verify_folder
from tests.support.pipeline import read_table, settings_with

FOREVER = datetime(9999, 12, 31)
FIELDS = "primary_key: id\nmodel: {fields: [{name: id, type: string}, {name: plan, type: int}]}\n"
STRATEGIES = {
    "overwrite": "strategy: overwrite",
    "merge": "strategy: merge, delete_when: plan = 0",
    "scd2": "strategy: scd2, delete_when: plan = 0",
    "scd2 of snapshots": "strategy: scd2, snapshot: true",
}
BAD = "x"

# One row never changes, so that no file is empty or mostly bad.
rosters = st.dictionaries(st.sampled_from("abcd"), st.sampled_from([0, 1, 2, BAD]), min_size=2).map(
    lambda rows: rows | dict.fromkeys("wxyz", 9)
)


def states(strategy, files):
    """What holds for each key after each file, in order of date."""
    state = {}
    for day, rows in sorted(files.items()):
        if strategy in ("overwrite", "scd2 of snapshots"):
            state = {key: plan for key, plan in state.items() if key in rows}
        state = state | {key: plan for key, plan in rows.items() if plan != BAD}
        if "delete_when" in STRATEGIES[strategy]:
            state = {key: plan for key, plan in state.items() if plan != 0}
        yield datetime.combine(day, time()), state


def expected_gold(strategy, files):
    history = list(states(strategy, files))
    if not strategy.startswith("scd2"):
        return list(history[-1][1].items())
    versions, since, before = [], {}, {}
    for start, state in (*history, (FOREVER, {})):
        for key in before.keys() | state.keys():
            if before.get(key) != state.get(key):
                if key in before:
                    versions.append((key, before[key], since[key], start, start == FOREVER))
                since[key] = start
        before = state
    return versions


@pytest.mark.parametrize(
    ("strategy", "examples"),
    [
        ("merge", 1),
        ("scd2 of snapshots", 1),
        *(pytest.param(strategy, 6, marks=pytest.mark.soak) for strategy in STRATEGIES),
    ],
)
def test_any_order_of_arrival_gives_the_same_tables(pipeline, strategy, examples):
    @seed(strategy)
    @settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(rosters, min_size=5, max_size=5), st.permutations(range(4)), st.data())
    def play(contents, arrival, data):
        assume(arrival != sorted(arrival) and len({str(rows) for rows in contents}) == 5)
        folder = pipeline.make_folder(f"{FIELDS}materialization: {{{STRATEGIES[strategy]}}}")
        files, sent = {}, {}

        def check():
            rows = (tuple(row.values()) for row in read_table("gold", folder.table).to_pylist())
            assert sorted(rows) == sorted(expected_gold(strategy, files))

        def send(day, rows, **options):
            text = "id,plan\n" + "".join(f"{key},{plan}\n" for key, plan in rows.items())
            sent[day], files[day] = pipeline.upload(folder, text, **options), rows
            check()

        for week in arrival:
            send(day := date(2025, 3, 1 + 7 * week), contents[week], as_of=day)
        corrected, archived = data.draw(st.permutations(sorted(files)))[:2]
        send(corrected, contents[4], replaces=sent[corrected].id)
        pipeline.do("archive", sent[archived])
        del files[archived]
        check()
        assert verify_folder(folder) == []

    # Every folder counts as large, so that gold takes the short way wherever it may.
    with settings_with(LAKEDOCK_LARGE_FOLDER_ROWS="1"):
        play()
