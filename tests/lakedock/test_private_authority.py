"""Airflow behind a certificate of a company's own authority."""

import ssl
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import trustme

CALL = """
from lakedock.dispatcher.airflow import Airflow, Settings
print(Airflow(Settings()).call("GET", "/answer"))
"""


def test_ssl_cert_file_is_trusted_and_a_proxy_is_not_used(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (tmp_path / "answer").write_text("42")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def call(**variables):
        variables["LAKEDOCK_AIRFLOW_URL"] = f"https://127.0.0.1:{server.server_port}"
        variables["HTTPS_PROXY"] = f"http://127.0.0.1:{server.server_port}"
        command = [sys.executable, "-c", CALL]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    with server:
        trusting, plain = call(SSL_CERT_FILE=str(tmp_path / "ca.pem")), call()
        server.shutdown()
    assert trusting.stdout == "42\n", trusting.stderr
    assert "CERTIFICATE_VERIFY_FAILED" in plain.stderr
