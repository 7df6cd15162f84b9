"""Random histories on real Iceberg tables, against a model of what the tables must hold."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import or_

import pytest
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st

from lakedock.registry.files import counts_of
from spark_jobs.verify import verify_folder
from tests.support.pipeline import read_table, settings_with

KEYED = "primary_key: [code]\nmodel:\n  fields:\n    - {name: code, type: string}\n"
CONTRACTS = {
    "append": None,
    "keep": None,  # With the setting `repeats: keep`.
    "merge": "materialization: {strategy: merge}\n" + KEYED,
    "overwrite": "materialization: {strategy: overwrite}\n" + KEYED,
    "milestone": KEYED + "    - {name: netamount, milestone: true}\n",
}
AMOUNTS = {
    "whole": ["1", " 1", "2", ""],
    "fraction": ["1", "1.5", "1.50", ""],
    "code": ["1", "01", "1.50", "x"],
    "typo": ["1", "2"],
    "blank": [""],
}
NAMES = {"Net Amount": "net_amount", "NETAMOUNT": "netamount"}
DAMAGED = None
ALLOWED = {
    "reprocess": {"processed"},
    "archive": {"processed"},
    "restore": {"archived"},
    "delete": {"processed", "archived"},
}


@dataclass(eq=False)
class Upload:
    header: str
    swapped: bool
    rows: list  # (code, amount), or DAMAGED
    status: str = "processed"
    file: object = None
    kind: type | None = None  # The type of its amounts, as it was last read.

    @property
    def csv(self):
        step = -1 if self.swapped else 1
        lines = [row or ("d", "1", "surplus")[::step] for row in self.rows]
        lines = [("code", self.header), *lines]
        return "".join(",".join(line if len(line) > 2 else line[::step]) + "\n" for line in lines)

    @property
    def good(self):
        return [(number, *row) for number, row in enumerate(self.rows, 2) if row]


@st.composite
def uploads(draw):
    sort = draw(st.sampled_from(list(AMOUNTS)))
    amounts = st.sampled_from(AMOUNTS[sort])
    rows = draw(st.lists(st.tuples(st.sampled_from("ab"), amounts), min_size=3, max_size=6))
    rows += {"code": [("a", "01")], "typo": [("b", "x")]}.get(sort, [])
    if draw(st.booleans()):
        rows.insert(2, DAMAGED)
    return "upload", (draw(st.sampled_from(list(NAMES))), draw(st.booleans()), rows)


changes = st.tuples(st.sampled_from(list(ALLOWED)), st.integers(0, 5))


def type_of(processed):
    kinds = {upload.kind for upload in processed}
    return next((kind for kind in (str, float, int) if kind in kinds), None)


def read(upload, processed):
    """A folder of numbers holds its type against a typo, but not against a leading zero."""
    filled = {amount.strip() for _, _, amount in upload.good} - {""}
    held = upload.kind if upload in processed else type_of(processed)
    if "01" in filled or ("x" in filled and held in (str, None)):
        upload.kind = str
    elif filled:
        upload.kind = float if filled & {"1.5", "1.50"} else int


def accepted(upload, processed):
    return [row for row in upload.good if row[2] != "x" or type_of(processed) is str]


def expected_tables(strategy, processed):
    kind = type_of(processed)
    silver, typed_rows, milestones = [], [], {}
    for upload in processed:
        seen, typed = set(), []
        for number, code, amount in accepted(upload, processed):
            value = kind(amount.strip()) if amount.strip() else None
            is_new = (code, value) not in seen
            seen.add((code, value))
            if strategy == "milestone":
                value = milestones[code] = first_filled(milestones.get(code), value)
            typed.append((code, value))
            if is_new or strategy == "keep":
                silver.append((str(upload.file.id), number, code, value))
        typed_rows.append(typed)
    everything = [row for typed in typed_rows for row in typed]
    if strategy == "append":
        return silver, set(everything)
    if strategy == "keep":
        return silver, list(reduce(or_, map(Counter, typed_rows), Counter()).elements())
    if strategy == "overwrite":
        return silver, set(typed_rows[-1] if typed_rows else [])
    return silver, set(dict(everything).items())


def first_filled(earlier, later):
    return later if earlier is None else earlier


def rows_of(layer, folder, *lineage):
    table = read_table(layer, folder.table)
    amount = next(name for name in table.column_names if name.endswith("amount"))
    return [tuple(row.values()) for row in table.select([*lineage, "code", amount]).to_pylist()]


def assert_same(actual, expected):
    # By repr, since 1 == 1.0 would hide a wrong type.
    assert sorted(map(repr, actual)) == sorted(map(repr, expected))


def check(pipeline, folder, strategy, history):
    processed = [upload for upload in history if upload.status == "processed"]
    silver, gold = expected_tables(strategy, processed)
    bronze = [
        (str(upload.file.id), number, *(row or (None, None)))
        for upload in processed
        for number, row in enumerate(upload.rows, 2)
    ]
    assert_same(rows_of("bronze", folder, "_file_id", "_ROW_ID"), bronze)
    rejected = [r for r in bronze if not r[2] or (r[3] == "x" and type_of(processed) is not str)]
    assert_same(rows_of("quarantine", folder, "_file_id", "_ROW_ID"), rejected)
    assert_same(rows_of("silver", folder, "_file_id", "_ROW_ID"), silver)
    assert_same(rows_of("gold", folder), gold)

    for upload in history:
        file = pipeline.fresh(upload.file)
        assert file.status == upload.status
        if upload.status == "processed":
            kept = sum(row[0] == str(file.id) for row in silver)
            assert counts_of(file) == {
                "read": len(upload.rows),
                "silver": kept,
                "duplicates": len(accepted(upload, processed)) - kept,
                "rejected": len(upload.rows) - len(accepted(upload, processed)),
            }
    if processed and strategy == "append":
        names = ["code", NAMES[processed[0].header]][:: -1 if processed[0].swapped else 1]
        for layer in ("bronze", "silver", "gold", "quarantine"):
            assert read_table(layer, folder.table).column_names[:2] == names


def playable(steps):
    """The steps as (action, index of the upload), less those that no file's status allows."""
    history, played = [], []
    after = {"archive": "archived", "delete": "deleted"}
    for action, argument in steps:
        if action == "upload":
            history.append("processed")
            played.append((action, argument, "processed"))
        elif fit := [n for n, status in enumerate(history) if status in ALLOWED[action]]:
            index = fit[argument % len(fit)]
            history[index] = after.get(action, "processed")
            played.append((action, index, history[index]))
    return played


@pytest.mark.parametrize(
    ("strategy", "examples"),
    [
        *((strategy, 1) for strategy in ("append", "merge", "milestone")),
        *(pytest.param(strategy, 6, marks=pytest.mark.soak) for strategy in CONTRACTS),
    ],
)
def test_tables_equal_the_model_after_every_step(pipeline, strategy, examples):
    @seed(strategy)
    @settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # Each example takes seconds, so shrinking would take hours.
        suppress_health_check=list(HealthCheck),
    )
    @given(
        st.lists(uploads(), min_size=2, max_size=2),
        st.lists(uploads() | changes, min_size=7, max_size=8),
    )
    def play(first, rest):
        steps = playable(first + rest)
        actions = {action for action, _, _ in steps}
        assume(len(actions) >= 4 and "restore" in actions and first[0] != first[1])
        folder, history = pipeline.make_folder(CONTRACTS[strategy]), []
        if strategy == "keep":
            pipeline.set_reading(folder, repeats="keep")
        for action, argument, status in steps:
            upload = Upload(*argument) if action == "upload" else history[argument]
            if status == "processed":
                read(upload, [each for each in history if each.status == "processed"])
            if action == "upload":
                history.append(upload)
                upload.file = pipeline.upload(folder, upload.csv)
            else:
                pipeline.do(action, upload.file)
                upload.status = status
            check(pipeline, folder, strategy, history)
        assert verify_folder(folder) == []

    # Every folder counts as large, so that gold takes the short way wherever it may.
    with settings_with(LAKEDOCK_LARGE_FOLDER_ROWS="1"):
        play()
