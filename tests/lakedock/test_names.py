import pytest

from lakedock.errors import InvalidError
from lakedock.names import FolderPath, check_code, clean_file_name, column_keys


@pytest.mark.parametrize("code", ["abc", "7up", "a_b", "chdc_health", "a" * 30])
def test_good_code_is_accepted(code):
    assert check_code(code, "vendor") == code


@pytest.mark.parametrize(
    "code", ["ab", "a" * 31, "Abc", "a__b", "_ab", "ab_", "a-b", "abc\n", "äbc", "view", ""]
)
def test_bad_vendor_code_is_refused(code):
    with pytest.raises(InvalidError):
        check_code(code, "vendor")


def test_view_may_name_a_folder():
    assert FolderPath.parse("acme/view/view").table == "acme__view__view"


def test_table_name_leads_back_to_its_folder():
    path = FolderPath.parse("chdc_health/cleaning/hospitals")
    assert path.table == "chdc_health__cleaning__hospitals"
    assert FolderPath.from_table(path.table) == path
    assert FolderPath.from_table("view__sales") is None


@pytest.mark.parametrize(
    ("sent", "cleaned"),
    [
        ("Orders 2024-01.csv", "Orders 2024-01.csv"),
        ("../../etc/orders.csv", "orders.csv"),
        ("C:\\Users\\me\\orders.csv", "orders.csv"),
        ("Zürich <1>.csv", "Zurich _1_.csv"),
        ("注文.csv", "__.csv"),
        ("a／b.csv", "a_b.csv"),
        ("..", "file"),
        ("x" * 300 + ".csv", "x" * 196 + ".csv"),
    ],
)
def test_stored_name_is_plain(sent, cleaned):
    assert clean_file_name(sent) == cleaned


def test_keys_ignore_underscores_and_column_order():
    assert column_keys(["zip_code"])["zip_code"] == column_keys(["zipcode"])["zipcode"]
    both = column_keys(["address2", "address_2"])
    assert len(set(both.values())) == 2
    assert both == column_keys(["address_2", "address2"])
