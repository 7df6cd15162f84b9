import io

import pyarrow.parquet as pq
import pytest

from lakedock.errors import InvalidError
from lakedock.sql import result_files
from lakedock.sql.result_files import FileFormat, file_chunks
from lakedock.sql.values import simple_column

INSTANT = {"rawType": "timestamp with time zone", "arguments": [{"value": 3}]}


def test_parquet_is_sent_a_row_group_at_a_time(monkeypatch):
    monkeypatch.setattr(result_files, "_ROW_GROUP_BYTES", 16)
    columns = [simple_column(name, "bigint") for name in ("n", "N", "n_2")]
    chunks = list(file_chunks(FileFormat.PARQUET, columns, [[[1, 2, 3]], [], [[4, None, 6]]]))
    assert len(chunks) == 3
    table = pq.read_table(io.BytesIO(b"".join(chunks)))
    assert table.to_pydict() == {"n": [1, 4], "N_3": [2, None], "n_2": [3, 6]}


def test_parquet_refuses_a_local_time_that_names_two_instants():
    columns = [{"name": "at", "typeSignature": INSTANT}]
    with pytest.raises(InvalidError, match="column at"):
        list(file_chunks(FileFormat.PARQUET, columns, [[["2024-10-27 02:30:00.000 Europe/Oslo"]]]))
