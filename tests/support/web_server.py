"""The site under gunicorn, on this process's registry, and clients that take their time."""

import http.client
import json
import os
import select
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx

from lakedock_cli.stack.launch import _web
from tests.support.waiting import wait_for

MULTIPART = "multipart/form-data; boundary=edge"


@contextmanager
def web_server(workers=2, threads=16, **settings):
    """Started as the stack starts it. `settings` are named without their prefix."""
    environment = os.environ | {
        "LAKEDOCK_BIND_ADDRESS": "127.0.0.1",
        "LAKEDOCK_WEB_WORKERS": str(workers),
        "LAKEDOCK_WEB_THREADS": str(threads),
        **{f"LAKEDOCK_{name.upper()}": str(value) for name, value in settings.items()},
    }
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        bind = f"--bind=fd://{listener.fileno()}"
        command = [bind if "--bind=" in each else each for each in _web(None, environment)]
        process = subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()])
        server = WebServer(listener.getsockname()[1], process.pid)
    try:
        assert server.get("/sign-in").status_code == 200
        yield server
    finally:
        server.hang_up()
        process.terminate()
        process.wait()


class WebServer:
    def __init__(self, port, pid):
        self.port, self.pid, self.url = port, pid, f"http://127.0.0.1:{port}"
        self._open = ExitStack()

    def request(self, method, path, person=None, **options):
        headers = {"Authorization": f"Bearer {person.token}"} if person else {}
        with httpx.Client(trust_env=False, verify=False, timeout=60) as client:
            return client.request(method, self.url + path, headers=headers, **options)

    def get(self, path, person=None):
        return self.request("GET", path, person)

    def upload(self, person, folder, content=b"a\n1\n"):
        return self.request(
            "POST", f"{folder.url}/files", person, files={"file": ("a.csv", content)}
        )

    def connect(self, sent=b""):
        line = self._open.enter_context(Line())
        line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        line.settimeout(60)
        line.connect(("127.0.0.1", self.port))
        line.sendall(sent)
        return line

    def begin(self, method, path, person=None, **headers):
        """Send a request's head, and nothing more."""
        if person:
            headers["Authorization"] = f"Bearer {person.token}"
        lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
        return self.connect(f"{method} {path} HTTP/1.1\r\nHost: x\r\n{''.join(lines)}\r\n".encode())

    def begin_upload(self, path, person=None, size=10**6, **headers):
        return self.begin(
            "POST", path, person, Content_Type=MULTIPART, Content_Length=size, **headers
        )

    def hang_up(self):
        self._open.close()


class Line(socket.socket):
    """A connection on which the test decides when to send and when to read."""

    def close(self):
        with suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)  # An answer that is half read would keep it open.
        super().close()

    def has_answer(self):
        poller = select.poll()
        poller.register(self, select.POLLIN)
        return bool(poller.poll(0))

    def answer(self):
        response = http.client.HTTPResponse(self)
        response.begin()
        return response

    def error(self):
        return json.load(self.answer())["error"]


def multipart(content):
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    return head + content + b"\r\n--edge--\r\n"


def split_answered(lines, count):
    """Wait until `count` of the lines have an answer. Give those, and the others."""
    wait_for(lambda: sum(line.has_answer() for line in lines) >= count, 60, 0.05)
    answered = [line for line in lines if line.has_answer()]
    return answered, [line for line in lines if line not in answered]
