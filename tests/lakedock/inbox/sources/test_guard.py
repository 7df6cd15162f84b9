"""Nothing here connects: the guard only reads a location, and numeric hosts need no look-up."""

import pytest

from lakedock.errors import InvalidError
from lakedock.inbox.sources.config import LOCATION
from lakedock.inbox.sources.guard import allowed_addresses
from tests.support.pipeline import settings_with

STORES = {
    "LAKEDOCK_RAW_URL": "s3://company/lakedock/raw",
    "LAKEDOCK_TASK_LOG_URL": "s3://logs",
    "LAKEDOCK_WAREHOUSE_URL": "file:///srv/lake/warehouse",
    "LAKEDOCK_OUTBOUND_ALLOW": "10.1.0.0/16",
}


def s3(bucket="theirs", prefix="", host="10.1.0.5"):
    return {"kind": "s3", "bucket": bucket, "prefix": prefix, "endpoint": f"https://{host}"}


def sftp(directory="", host="10.1.0.5"):
    pin = "SHA256:" + "A" * 43
    return {"kind": "sftp", "host": host, "username": "u", "directory": directory, "hostKey": pin}


CASES = {
    "an allowed network": (s3(), None),
    "loopback": (s3(host="127.0.0.1:9000"), "address_refused"),
    "loopback in IPv6": (s3(host="[::1]"), "address_refused"),
    "loopback as a number": (sftp(host="2130706433"), "address_refused"),
    "link-local": (sftp(host="169.254.7.7"), "address_refused"),
    "another private network": (sftp(host="10.2.0.5"), "address_refused"),
    "the raw bucket": (s3("company", "lakedock/raw"), "own_store"),
    "inside it": (s3("company", "/lakedock/raw/acme/"), "own_store"),
    "above it": (s3("company"), "own_store"),
    "beside it": (s3("company", "lakedock/raw_exports"), None),
    "the task logs": (s3("logs", "any"), "own_store"),
    "the warehouse's directory": (sftp("//srv/other/../lake/warehouse/gold"), "own_store"),
    "above it, which is not read deeply": (sftp("/srv/lake"), None),
}


@pytest.mark.parametrize(("location", "code"), CASES.values(), ids=list(CASES))
def test_where_a_source_may_lead(location, code):
    with settings_with(**STORES):
        try:
            outcome = allowed_addresses(LOCATION.validate_python(location))
        except InvalidError as error:
            outcome = error.code
    assert outcome == (code or ["10.1.0.5"])
