import io

import pyarrow.parquet as pq
from click.testing import CliRunner

from lakedock_client.main import light

QUERY = (
    "SELECT a * 10000 + b AS n FROM UNNEST(sequence(0, 1)) x(a), UNNEST(sequence(1, 10000)) y(b)"
)


def test_the_server_writes_the_light_clients_files_whole(stack):
    def sql(*arguments):
        variables = {"LAKEDOCK_URL": stack.url, "LAKEDOCK_TOKEN": stack.token}
        return CliRunner().invoke(light, ["sql", *arguments], env=variables)

    table = pq.read_table(io.BytesIO(sql(QUERY, "--format", "parquet").stdout_bytes))
    assert sorted(table["n"].to_pylist()) == list(range(1, 20_001))
    failed = sql("SELECT 1 / 0", "--format", "csv")
    assert (failed.exit_code, failed.stdout) == (1, "")
    assert "Division by zero" in failed.stderr
