"""The shortcut to gold that a large masked file takes, on real tables."""

from spark_jobs.steps import layers
from tests.support.pipeline import values

CONTRACT = "model: {fields: [{name: name, type: string, pii: true}]}"
MASK = "***REDACTED***"


def test_gold_of_large_masked_files_is_distinct(pipeline, monkeypatch):
    monkeypatch.setattr(layers, "_LARGE_FILE_ROWS", range(1, 100))
    folder = pipeline.make_folder(CONTRACT)
    first = pipeline.upload(folder, "n,name\n1,Ann\n2,Bob\n")
    assert values("gold", folder, "n", "name") == [(1, MASK), (2, MASK)]

    pipeline.upload(folder, "n,name\n2,Cy\n3,Di\n3,Ed\n")
    assert values("gold", folder, "n", "name") == [(1, MASK), (2, MASK), (3, MASK)]

    pipeline.do("archive", first)
    assert values("gold", folder, "n", "name") == [(2, MASK), (3, MASK)]
