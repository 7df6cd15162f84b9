import os
import socket

import pytest

from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.ports import PORT_SETTINGS, choose_ports
from tests.support.stack import lakedock

WEB = "LAKEDOCK_WEB_PORT"


def test_a_busy_port_is_passed_over_and_the_choice_is_kept(tmp_path):
    home = Home(tmp_path)
    first_choice = choose_ports(home, {})[WEB]
    with socket.create_server(("127.0.0.1", int(first_choice))):
        ports = choose_ports(home, {})
    home.write("ports", ports)

    assert first_choice not in ports.values()
    assert len(set(ports.values())) == len(PORT_SETTINGS)
    assert choose_ports(home, {}) == ports
    assert choose_ports(home, {WEB: "8123"}) == {**ports, WEB: "8123"}


@pytest.mark.parametrize("value", ["http", "0", "65536", "-1"])
def test_a_port_must_be_a_port(tmp_path, value):
    with pytest.raises(StackError, match=f"{WEB} must be a port number"):
        choose_ports(Home(tmp_path), {WEB: value})


def test_up_names_a_port_in_use_its_holder_and_the_log(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = lakedock("up", home=tmp_path, check=False, **{WEB: str(port)})

    assert done.returncode == 1
    assert f"Port {port}, which web needs, is in use" in done.stderr
    assert f"(process {os.getpid()})" in done.stderr
    assert str(tmp_path / "logs" / "up.log") in done.stderr
    assert "Traceback" not in done.stderr
    assert Home(tmp_path).read("ports") == {}, "a port that failed must not be remembered"
