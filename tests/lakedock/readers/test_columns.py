import pytest
from pydantic import ValidationError

from lakedock.readers import ReadingSettings
from lakedock.readers.columns import name_columns, snake_case
from tests.support.reading import read

NAMES = {
    "ZIP Code": "zip_code",
    "Net wt. (kg)": "net_wt_kg",
    "InvoiceNo": "invoiceno",
    "Ship.To.City": "ship_to_city",
    " _row_id ": "row_id",
    "Größe/Prénom": "grosse_prenom",
    "Łódź İl": "lodz_il",
    "Район": "район",
    "データ 名": "データ_名",
    "हिंदी": "हिंदी",
    "area m²": "area_m2",
    "two\nlines": "two_lines",
    "zero\u200bwidth": "zerowidth",
    "x" * 300: "x" * 300,
    "%": "",
}


@pytest.mark.parametrize(("header", "name"), NAMES.items(), ids=range(len(NAMES)))
def test_header_becomes_lower_snake_case(header, name):
    assert snake_case(header) == name


def test_clashes_and_empty_headers_get_names_of_their_own():
    columns = name_columns(["a", "A", "", "a_2", "a", "#"])
    assert [name for name, _ in columns] == ["a", "a_3", "column_3", "a_2", "a_4", "column_6"]


def test_alias_renames_a_column_and_keeps_its_header():
    result = read("Post-Code,#,City\nAB1,1,Leeds\n", aliases={"postcode": "ZIP Code", "#": "n"})
    assert result.names == ["zip_code", "n", "city"]
    assert result.headers == ["Post-Code", "#", "City"]


@pytest.mark.parametrize(
    "settings",
    [
        {"delimiter": "ab"},
        {"delimiter": "\n"},
        {"delimiter": '"'},
        {"quote": "x"},
        {"encoding": "klingon"},
        {"encoding": "zlib"},
        {"header_row": -1},
        {"aliases": {"a": "?"}},
        {"separator": ","},
    ],
    ids=str,
)
def test_unusable_setting_is_refused(settings):
    with pytest.raises(ValidationError):
        ReadingSettings(**settings)
