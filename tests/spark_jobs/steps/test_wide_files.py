import random
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import pytest

from lakedock.storage.catalog import find_table
from spark_jobs.lake.buffers import buffer_properties
from tests.support.pipeline import read_table


def numbers(columns, rows, seed=0):
    draw = random.Random(seed)
    return [tuple(draw.choices(range(10**6), k=columns)) for _ in range(rows)]


def as_csv(rows):
    header = [f"c{number}" for number in range(len(rows[0]))]
    return "".join(",".join(map(str, row)) + "\n" for row in (header, *rows))


def gold_rows(folder):
    columns = read_table("gold", folder.table).to_pydict().values()
    return sorted(zip(*columns, strict=True))


def test_a_wide_table_from_an_earlier_release_gets_small_buffers(pipeline, spark):
    folder, first, second = pipeline.make_folder(), numbers(110, 3), numbers(110, 3, seed=1)
    pipeline.upload(folder, as_csv(first))
    wanted = buffer_properties(110).items()
    assert wanted <= find_table("gold", folder.table).properties.items()
    spark.sql(
        f"ALTER TABLE lake.gold.{folder.table} "
        "SET TBLPROPERTIES ('write.parquet.dict-size-bytes' = '65536')"
    )

    pipeline.upload(folder, as_csv(second + first[:1]))

    assert wanted <= find_table("gold", folder.table).properties.items()
    assert gold_rows(folder) == sorted(first + second)


@pytest.mark.soak
def test_the_widest_file_takes_spark_little_more_than_its_heap(pipeline, services):
    folder, rows = pipeline.make_folder(), numbers(2000, 5000)
    server, peak = psutil.Process(services.pid("spark")), 0

    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(pipeline.upload, folder, as_csv(rows + rows[:1]))
        while wait([loading], 0.2).not_done:
            peak = max(peak, server.memory_info().rss)

    assert loading.result().rows_duplicate == 1
    assert gold_rows(folder) == sorted(rows)
    assert peak < 5 * 2**30
