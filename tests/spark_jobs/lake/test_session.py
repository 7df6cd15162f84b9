import subprocess
import sys

FAILING_CAST = """
from spark_jobs.lake.session import join_session
try:
    join_session("test").sql("SELECT CAST(reverse('llec-terces') AS int)").collect()
except Exception as error:
    print(error.getCondition())
"""


def test_client_prints_no_value_of_a_failed_cast(stack):
    # In a process of its own, because the client's loggers keep the stream that they first saw.
    done = subprocess.run([sys.executable, "-c", FAILING_CAST], capture_output=True, text=True)
    assert done.stdout == "CAST_INVALID_INPUT\n"
    assert "secret-cell" not in done.stderr
