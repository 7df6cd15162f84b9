import subprocess
import sys

from spark_jobs.lake.session import join_session

FAILING_CAST = """
from spark_jobs.lake.session import join_session
try:
    join_session("test").sql("SELECT CAST(reverse('llec-terces') AS int)").collect()
except Exception as error:
    print(error.getCondition())
"""


def test_client_prints_no_value_of_a_failed_cast(postgres, spark):
    # In a process of its own, because the client's loggers keep the stream that they first saw.
    done = subprocess.run([sys.executable, "-c", FAILING_CAST], capture_output=True, text=True)
    assert done.stdout == "CAST_INVALID_INPUT\n"
    assert "secret-cell" not in done.stderr


def test_process_keeps_one_client_and_tags_work_with_its_latest_folder(postgres, spark):
    first, second = join_session("one"), join_session("two")
    assert first is second
    assert second.getTags() == {"two"}
