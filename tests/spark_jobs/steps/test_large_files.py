"""The short ways for a large file give what plain Spark does."""

import random

import pyarrow.parquet as pq
import pytest

from lakedock.names import Layer
from lakedock.storage import warehouse_store
from lakedock.storage.catalog import find_table
from lakedock_cli.stack.native import runs_natively
from spark_jobs.lake.session import shared_session
from spark_jobs.steps import layers
from spark_jobs.verify import verify_folder
from tests.support.folder_files import table
from tests.support.pipeline import read_table, settings_with, values
from tests.support.type_cases import CASES

needs_comet = pytest.mark.skipif(not runs_natively({}), reason="Comet cannot run on this machine")


@pytest.fixture(autouse=True)
def every_file_is_large():
    with settings_with(LAKEDOCK_LARGE_FOLDER_ROWS="1"):
        yield


@pytest.fixture
def suspects(monkeypatch):
    """What each load took to be the rows that may repeat."""
    found, real = [], layers.may_repeat

    def noting(*arguments):
        found.append(real(*arguments))
        return found[-1]

    monkeypatch.setattr(layers, "may_repeat", noting)
    return found


def data_files(layer, folder):
    tasks = find_table(layer, folder.table).scan().plan_files()
    return {task.file.file_path.removeprefix("file:") for task in tasks}


def writers(layer, folder):
    return {pq.read_metadata(path).created_by for path in data_files(layer, folder)}


@needs_comet
def test_arrow_writes_bronze_and_comet_writes_silver_and_gold(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "id,city\n1,Oslo\n1, Oslo \n2,Rome\n")

    assert [name.split()[0] for name in writers(Layer.BRONZE, folder)] == ["parquet-cpp-arrow"]
    for layer in (Layer.SILVER, Layer.GOLD):
        assert ["Comet" in name for name in writers(layer, folder)] == [True]
        assert values(layer, folder, "id", "city") == [(1, "Oslo"), (2, "Rome")]
    for layer in Layer:  # A delete could not erase a value from a manifest.
        for task in find_table(layer, folder.table).scan().plan_files():
            assert not any((task.file.lower_bounds, task.file.upper_bounds))


@needs_comet
def test_comet_gets_no_operator_that_writes_rows_to_disk(pipeline, spark):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "id,city\n1,Oslo\n2,Rome\n")
    gold, native = f"lake.gold.{folder.table}", shared_session(folder.table, native=True)
    query = f"""
        SELECT /*+ MERGE(b) */ city, rank() OVER (PARTITION BY city ORDER BY n) FROM {gold}
        JOIN (SELECT city, count(*) AS n FROM {gold} GROUP BY city) b USING (city) ORDER BY 1
    """
    plan = native.sql(f"EXPLAIN {query}").head()[0]
    operators = {word for word in plan.split() if word.startswith("Comet")}
    assert operators <= {"CometIcebergNativeScan", "CometFilter", "CometProject"}
    assert operators


@pytest.mark.parametrize("with_misfits", [True, False], ids=["checked", "known to fit"])
def test_every_spelling_is_read_as_plain_spark_reads_it(pipeline, with_misfits):
    cases = [
        (name, sent, fitting.get(sent))
        for name, (_, fitting, misfits) in CASES.items()
        for sent in ((*fitting, *misfits) if with_misfits else fitting)
    ]
    cells = {name: [f" {sent} " if of == name else "" for of, sent, _ in cases] for name in CASES}
    fields = "".join(f"    - {{name: {n}, type: '{of}'}}\n" for n, (of, _, _) in CASES.items())
    folder = pipeline.make_folder(f"model:\n  fields:\n{fields}    - {{name: n, type: int}}\n")
    assert pipeline.upload(folder, table(**cells)).error is None

    kept = {row["n"]: row for row in read_table(Layer.GOLD, folder.table).to_pylist()}
    found = [(name, sent, kept.get(n, {}).get(name)) for n, (name, sent, _) in enumerate(cases, 1)]
    assert found == cases
    assert len(kept) == sum(sent in CASES[name][1] for name, sent, _ in cases)


@pytest.mark.parametrize(
    "contract",
    [
        None,
        "primary_key: id\nmaterialization: {strategy: merge}\n"
        "model: {fields: [{name: id, type: int, required: true}]}",
        "model: {fields: [{name: tag, type: string, pii: true, masking: redact}]}",
    ],
    ids=["plain", "keyed", "masked"],
)
def test_rows_that_repeat_in_another_spelling_are_found(pipeline, suspects, contract):
    draw = random.Random(0)
    rows = [
        (
            draw.choice(["{}", " {}", "{} "]).format(draw.randrange(2000)) if n % 50 else "",
            draw.choice(["a", "\xa0a", "b", "", "NA"]),
            draw.choice(["1.5", "1.50", "2"]),
        )
        for n in range(1, 1200)
    ]
    folder = pipeline.make_folder(contract)
    pipeline.set_reading(folder, null_values=["NA"])
    file = pipeline.upload(folder, "id,tag,price\n" + "".join(",".join(r) + "\n" for r in rows))

    typed = [(id.strip(), tag.strip().replace("NA", ""), float(price)) for id, tag, price in rows]
    accepted = [row for row in typed if row[0] or "required" not in (contract or "")]
    assert file.rows_silver == len(set(accepted)) < len(accepted)
    assert 0 < len(suspects[-1]) < len(rows)
    assert verify_folder(folder) == []


def test_a_file_whose_text_decides_no_value_has_all_its_rows_compared(pipeline, suspects):
    folder = pipeline.make_folder()
    file = pipeline.upload(folder, 'n,price,code\n-0,1.5,"=""07"""\n0,1.50,07\n1,2,08\n')
    assert (suspects, file.rows_silver) == ([None], 2)


def test_a_column_of_padding_gives_its_cells_to_no_later_column(pipeline):
    folder = pipeline.make_folder("model: {fields: [{name: id, type: int}]}")
    pipeline.upload(folder, "id,v,\n1,a, \n2,b, \n")
    pipeline.upload(folder, "id,v,note\n3,c,new\n")
    assert values("bronze", folder, "id", "note") == [("1", None), ("2", None), ("3", "new")]
    assert verify_folder(folder) == []


def test_a_refused_file_leaves_no_data_file_in_bronze(pipeline):
    folder = pipeline.make_folder()
    pipeline.upload(folder, "id\n1\n")
    assert pipeline.upload(folder, "other\nx\n").error_code == "other_columns"
    assert len(list(warehouse_store().list(f"bronze/{folder.table}/data"))) == 1


@pytest.mark.parametrize("strategy", ["merge", pytest.param("scd2", marks=pytest.mark.soak)])
def test_a_change_to_recent_keys_leaves_the_older_data_files_alone(pipeline, strategy):
    folder = pipeline.make_folder(f"primary_key: id\nmaterialization: {{strategy: {strategy}}}")
    pipeline.upload(folder, "id,v\n" + "".join(f"{n},a\n" for n in range(20)))
    first = data_files(Layer.GOLD, folder)
    for text in ("20,a\n21,a\n", "20,b\n0,a\n"):
        pipeline.upload(folder, f"id,v\n{text}")
    assert first < data_files(Layer.GOLD, folder)

    pipeline.upload(folder, "id,v\n0,c\n")
    assert first.isdisjoint(data_files(Layer.GOLD, folder))
    assert {(0, "c"), (20, "b"), (21, "a")} < set(values("gold", folder, "id", "v"))
    assert verify_folder(folder) == []
