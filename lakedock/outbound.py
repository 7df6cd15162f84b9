"""Keeps the addresses that users give, for sources and webhooks, away from inner networks."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from lakedock.errors import InvalidError, UnavailableError
from lakedock.settings import get_settings

# A gateway passes these on to the IPv4 address in their last four bytes.
_IPV4_CARRIERS = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))


class AddressRefusedError(InvalidError):
    code = "address_refused"


def is_allowed(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address) and any(ip in network for network in _IPV4_CARRIERS):
        ip = IPv4Address(ip.packed[-4:])
    is_inner = ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False)
    is_public = ip.is_global and not is_inner and not getattr(ip, "sixtofour", None)
    return is_public or any(ip in network for network in get_settings().outbound_allow)


def resolve(host: str, port: int) -> list[str]:
    """The host's allowed addresses. Connect to these, since a second look-up may give others."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UnavailableError(
            f"The host {host} was not found. Check its spelling.", code="host_not_found"
        ) from None
    addresses = dict.fromkeys(str(address[0]) for *_, address in found)
    if allowed := list(filter(is_allowed, addresses)):
        return allowed
    raise AddressRefusedError(
        f"{host} is a loopback, link-local or private address, which Lakedock does not call. To "
        "allow it, add its network to LAKEDOCK_OUTBOUND_ALLOW."
    )
