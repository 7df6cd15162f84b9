"""Many jobs in a row must leak neither connections nor memory."""

import psutil
import pytest
from sqlalchemy import text

from lakedock.registry.db import transaction
from tests.support.api import checked

pytestmark = [pytest.mark.soak, pytest.mark.timeout(3600)]

JOBS, WARM_UP = 200, 50


def usage(stack):
    with transaction() as session:
        query = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
        connections = session.scalar(text(query))
    server = psutil.Process(stack.pid("spark"))
    memory = sum(process.memory_info().rss for process in [server, *server.children(True)])
    return connections, memory // 2**20


def test_connections_and_spark_memory_stay_level(stack, admin):
    folder = admin.make_folder()
    file = admin.upload(folder, "a.csv", "item,n\na,1\nb,2\n")
    readings = []
    for number in range(1, JOBS + 1):
        checked(admin.post(f"/api/files/{file['id']}/reprocess"), 202)
        assert admin.wait_settled(file)["warnings"] == []
        if number % WARM_UP == 0:
            readings.append(usage(stack))
    print(f"Connections and Spark's MB after every {WARM_UP} jobs: {readings}")
    (connections, memory), (last_connections, last_memory) = readings[0], readings[-1]
    assert last_connections <= connections + 10
    assert last_memory <= memory * 1.25
