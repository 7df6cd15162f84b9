import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest

from lakedock.crypto import KEY_VARIABLE, SALT_VARIABLE
from lakedock_cli import previewing
from lakedock_cli.preview_report import as_json
from lakedock_cli.previewing import preview_each, stack_spark_url
from lakedock_cli.stack.home import Home
from spark_jobs.standalone.preview import preview_file
from tests.support.stack import lakedock

STACK = {
    "LAKEDOCK_SERVICES": "postgres,spark",
    "LAKEDOCK_SPARK_PORT": "1234",
    "LAKEDOCK_SPARK_URL": "sc://spark:1234/;token=t;use_ssl=false",
    KEY_VARIABLE: "the stack's",
}
CHOICES = {  # What differs in the stack, the shell's key, the secrets needed, and the choice.
    "no personal field": ({}, "other", [], True),
    "the same key": ({}, "the stack's", [KEY_VARIABLE], True),
    "another key": ({}, "other", [KEY_VARIABLE], False),
    "a salt that the stack lacks": ({}, "the stack's", [KEY_VARIABLE, SALT_VARIABLE], False),
    "Spark is elsewhere": ({"LAKEDOCK_SERVICES": "postgres"}, "", [], False),
    "a cluster": ({"LAKEDOCK_SPARK_MASTER": "spark://master:7077"}, "", [], False),
}
CONTRACT = """
model:
  fields:
    - {name: email, type: string, pii: true, masking: encrypt}
    - {name: card, type: string, pii: true, masking: hash}
    - {name: at, type: timestamp}
    - {name: price, type: "decimal(6,2)"}
"""
ORDERS = (
    "email,card,at,price\nann@example.com,1, 2024-02-01 10:00,1.5\n"
    "ann@example.com,1,2024-02-01 10:00,1.50\nbo@example.com,2,,free\n"
)


@pytest.mark.parametrize(("changes", "key", "needed", "is_used"), CHOICES.values(), ids=CHOICES)
def test_when_the_stacks_spark_is_used(monkeypatch, tmp_path, changes, key, needed, is_used):
    monkeypatch.setattr(previewing, "running_environment", lambda home: STACK | changes)
    monkeypatch.setenv(KEY_VARIABLE, key)
    monkeypatch.setenv(SALT_VARIABLE, "salt")
    expected = "sc://localhost:1234/;token=t" if is_used else None
    assert stack_spark_url(Home(tmp_path), [], needed) == expected


def test_a_large_file_is_kept_out_of_the_stack(monkeypatch, tmp_path):
    monkeypatch.setattr(previewing, "running_environment", lambda home: STACK)
    with (tmp_path / "a.csv").open("wb") as large:
        large.truncate(20_000_001)
    assert stack_spark_url(Home(tmp_path), [tmp_path / "a.csv"], []) is None


def test_the_result_is_the_same_with_and_without_a_stack(spark, services, tmp_path):
    scratch = tmp_path / "tmp dir"
    scratch.mkdir()
    (tmp_path / "a.csv").write_text(ORDERS)
    (tmp_path / "c.yaml").write_text(CONTRACT)
    command = ("preview", "a.csv", "--contract", "c.yaml", "--json")
    keys = {name: services.env[name] for name in (KEY_VARIABLE, SALT_VARIABLE)}
    options = {"cwd": tmp_path, "TMPDIR": str(scratch), "TZ": "Asia/Tokyo", **keys}
    borrowed = services.run(*command, **options)
    assert "its own" not in borrowed.stderr
    assert list(scratch.iterdir()) == []

    own = lakedock(*command, home=tmp_path / "no stack", **options)
    answers = [json.loads(done.stdout) for done in (borrowed, own)]
    for answer in answers:
        answer["bronze"][0][1] = answer["bronze"][1][1] = answer["bronze"][2][1] = "a random token"
    assert answers[0] == answers[1]
    assert (len(answers[0]["silver"]), len(answers[0]["rejected"])) == (1, 1)


class Relay:
    """Passes connections on to a port, until it is told to hang as a paused server does."""

    def __init__(self, port):
        self.hangs = False
        self._port, self._sockets = port, [socket.create_server(("127.0.0.1", 0))]
        self.port = self._sockets[0].getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._sockets[0].accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._pass_on, args=pair, daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and not self.hangs:
                sink.sendall(data)

    def hang(self):
        self.hangs = True

    def close(self):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


@pytest.mark.parametrize("fault", [Relay.hang, Relay.close])
@pytest.mark.parametrize("files_before", [0, 1])
def test_our_own_spark_does_what_a_failing_one_leaves(
    spark, services, tmp_path, monkeypatch, fault, files_before
):
    @contextmanager
    def own_spark(java_home):
        started.append(len(reported))
        yield spark

    def report(result):
        reported.append(json.loads(as_json(result))["silver"])
        fault(relay)

    monkeypatch.setattr("spark_jobs.standalone.local_spark.local_spark", own_spark)
    monkeypatch.setattr("lakedock.spark_check._TIMEOUT_SECONDS", 5)
    if files_before:  # Other tests keep the server busy.
        monkeypatch.setattr(previewing, "_PATIENCE_SECONDS", 30)
    files, reported, started = [tmp_path / "a.csv", tmp_path / "b.csv"], [], []
    for number, path in enumerate(files):
        path.write_text(f"id\n{number}\n")
    url = services.env["LAKEDOCK_SPARK_URL"]
    relay = Relay(port := urlsplit(url).port)
    if not files_before:
        fault(relay)
    began = time.monotonic()
    try:
        preview_each(files, url.replace(f":{port}/", f":{relay.port}/"), preview_file, report)
    finally:
        relay.close()
    assert (reported, started) == ([[[0]], [[1]]], [files_before])
    assert time.monotonic() - began < 60
