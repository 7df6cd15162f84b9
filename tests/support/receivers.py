"""A real HTTP receiver and a real SMTP server, on loopback."""

import asyncio
import email
import email.policy
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from standardwebhooks import Webhook


def tls_of(authority, name="127.0.0.1"):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    return context


class Receiver:
    """It keeps its port while it is down. With `answers` cleared, it takes requests and waits."""

    def __init__(self, tls=None):
        self.requests, self.status, self.headers, self.tls = [], 200, {}, tls
        self.answers = threading.Event()
        self.answers.set()
        self._port = socket.socket()
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._port.bind(("127.0.0.1", 0))
        self.port = self._port.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/hook"
        self.up()

    def up(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.requests.append(SimpleNamespace(headers=dict(self.headers), body=body))
                receiver.answers.wait(120)
                self.send_response(receiver.status)
                for header in receiver.headers.items():
                    self.send_header(*header)
                self.end_headers()

            def log_message(self, *arguments):
                pass

        class Server(ThreadingHTTPServer):
            allow_reuse_port = True

        self._server = Server(("127.0.0.1", self.port), Handler)
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def down(self):
        self.answers.set()
        self._server.shutdown()
        self._server.server_close()

    def close(self):
        self.down()
        self._port.close()

    def bodies(self, secret):
        """Those that have come, as the scheme's reference library verifies them."""
        return [Webhook(secret).verify(each.body, each.headers) for each in list(self.requests)]


class MailServer:
    """It asks for a password, unless its `security` is `none`."""

    USER, PASSWORD = "lakedock", "a mail password"

    def __init__(self, tls=None, security="starttls"):
        self.messages, self.refusal, self.security = [], None, security
        self.asked, self.answers = threading.Event(), threading.Event()
        self.answers.set()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        options = {
            "starttls": {"tls_context": tls, "require_starttls": True, "auth_required": True},
            "tls": {"ssl_context": tls, "auth_require_tls": False},
            "none": {},
        }
        self._controller = Controller(
            self,
            "127.0.0.1",
            self.port,
            server_hostname="mail.test",
            ready_timeout=60,
            authenticator=self._authenticate,
            **options[security],
        )
        self._controller.start()
        self.close = self._controller.stop

    @property
    def settings(self):
        return {
            "LAKEDOCK_SMTP_HOST": "127.0.0.1",
            "LAKEDOCK_SMTP_PORT": str(self.port),
            "LAKEDOCK_SMTP_SECURITY": self.security,
            "LAKEDOCK_SMTP_USER": "" if self.security == "none" else self.USER,
            "LAKEDOCK_SMTP_PASSWORD": self.PASSWORD,
        }

    def to(self, person):
        address = getattr(person, "email", person)
        return [message for recipients, message in self.messages if address in recipients]

    async def handle_DATA(self, server, session, envelope):
        self.asked.set()
        if not self.answers.is_set():
            await asyncio.to_thread(self.answers.wait, 120)
            return "451 Too late"
        if self.refusal:
            return self.refusal
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.messages.append((envelope.rcpt_tos, message))
        return "250 OK"

    def _authenticate(self, server, session, envelope, mechanism, given):
        is_right = (given.login.decode(), given.password.decode()) == (self.USER, self.PASSWORD)
        return AuthResult(success=is_right, handled=False)
