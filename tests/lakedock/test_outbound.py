"""The guard on outbound addresses. Nothing here opens a connection."""

import pytest

from lakedock import outbound
from tests.support.pipeline import settings_with

INNER = [
    *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1"),
    *("169.254.0.9", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "fec0::1"),
    *("::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::1", "::10.1.2.3"),
]


@pytest.mark.parametrize("address", INNER)
def test_inner_addresses_are_refused(address):
    with settings_with(LAKEDOCK_OUTBOUND_ALLOW=""):
        assert not outbound.is_allowed(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220::1", "::ffff:93.184.216.34"])
def test_public_addresses_are_allowed(address):
    assert outbound.is_allowed(address)


@pytest.mark.parametrize(
    "networks", ["10.1.0.0/16, ::1", "10.1.0.0/16 ::1", '["10.1.0.0/16","::1"]']
)
def test_the_setting_allows_only_its_networks(networks):
    with settings_with(LAKEDOCK_OUTBOUND_ALLOW=networks):
        assert list(filter(outbound.is_allowed, INNER)) == [
            *("10.1.2.3", "::1", "::ffff:10.1.2.3", "64:ff9b::a01:203")
        ]


@pytest.mark.parametrize("host", ["localhost", "127.1", "2130706433", "0x7f000001"])
def test_a_host_is_judged_by_its_address(host):
    with settings_with(LAKEDOCK_OUTBOUND_ALLOW=""), pytest.raises(outbound.AddressRefusedError):
        outbound.resolve(host, 80)
    with settings_with(LAKEDOCK_OUTBOUND_ALLOW="127.0.0.0/8"):
        assert outbound.resolve(host, 80) == ["127.0.0.1"]
