"""Each home's ports: chosen once, then remembered."""

import socket
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress

import psutil

from lakedock_cli.stack.errors import StackError
from lakedock_cli.stack.home import Home
from lakedock_cli.stack.services import SERVICES

SUPERVISOR_PORT = "LAKEDOCK_SUPERVISOR_PORT"
PORT_SETTINGS = (*(s.port_setting for s in SERVICES.values() if s.port_setting), SUPERVISOR_PORT)

# These ports are below the range that the system uses for outgoing connections.
_FIRST, _BLOCKS, _BLOCK_SIZE = 20000, 1200, 10


def choose_ports(home: Home, given: Mapping[str, str]) -> dict[str, str]:
    ports = home.read("ports")
    for setting in PORT_SETTINGS:
        if setting in given:
            ports[setting] = _checked(setting, given[setting])
    free = (port for port in _candidates(home) if str(port) not in ports.values() and is_free(port))
    for setting in PORT_SETTINGS:
        if setting not in ports:
            ports[setting] = str(next(free))
    return ports


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def require_free(service: str, setting: str, port: int) -> None:
    if not is_free(port):
        raise StackError(
            f"Port {port}, which {service} needs, is in use{_holder(port)}. "
            f"Stop that program, or choose another port with {setting}."
        )


def _checked(setting: str, value: str) -> str:
    if not (value.isdecimal() and 0 < int(value) < 65536):
        raise StackError(f"{setting} must be a port number from 1 to 65535.")
    return str(int(value))


def _candidates(home: Home) -> Iterator[int]:
    # Starting from the path keeps two homes apart even if one is down when the other chooses.
    start = zlib.crc32(bytes(home.path)) % _BLOCKS * _BLOCK_SIZE
    count = _BLOCKS * _BLOCK_SIZE
    return (_FIRST + (start + step) % count for step in range(count))


def _holder(port: int) -> str:
    with suppress(psutil.Error):
        for link in psutil.net_connections("tcp"):
            if link.pid and link.laddr and link.laddr.port == port:
                return f" by {psutil.Process(link.pid).name()} (process {link.pid})"
    return ""
