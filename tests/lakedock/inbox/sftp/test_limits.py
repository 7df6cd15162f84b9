import pytest

from tests.support.pipeline import settings_with

LIMITS = {
    "queue is full": ({"LAKEDOCK_MAX_WAITING_FILES_PER_VENDOR": "1"}, "wait to be loaded"),
    "store is full": ({"LAKEDOCK_MAX_STORED_GB_PER_VENDOR": "8e-9"}, "no room"),
    "file does not fit": ({"LAKEDOCK_MAX_STORED_GB_PER_VENDOR": "12e-9"}, "no room"),
}


@pytest.mark.parametrize(("limit", "words"), LIMITS.values(), ids=list(LIMITS))
def test_a_file_over_the_vendors_limit_is_refused_with_the_reason(vendor, limit, words):
    with settings_with(**limit):
        assert vendor.openssh.sftp("put a.csv main/data/").returncode == 0
        for path in ("main/data/b.csv", "main/b.csv"):
            refused = vendor.openssh.sftp(f"put a.csv {path}")
            assert (refused.returncode, words in refused.stderr) == (1, True)
    assert [file["name"] for file in vendor.files()] == ["a.csv"]
