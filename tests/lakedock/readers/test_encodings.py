import json

import pytest

from lakedock.errors import FileError
from lakedock.readers.text.encodings import CODE_PAGES, specimens
from tests.support import exports, saving
from tests.support.reading import read

WORDS = {
    "cp1252": ["Société Générale", "Crème brûlée", "Boîte à outils", "5 € pièce"],
    "cp1250": ["Łódź", "Śruba stalowa", "Papier biurowy żółty", "Skrzynka narzędziowa"],
    "cp1251": ["Болт стальной", "Бумага офисная", "Коробка", "Поддон"],
    "cp1253": ["Αθήνα", "Θεσσαλονίκη", "Χαρτί γραφείου", "Κουτί"],
    "cp1254": ["İstanbul", "Çelik cıvata", "Kâğıt", "Şişe kapağı"],
    "cp932": ["ポンプ部品", "配送用ソケット", "作業台", "表示ランプ①"],
    "gb18030": ["办公用纸", "不锈钢螺栓", "北京分公司", "纸箱"],
    "cp950": ["辦公用紙", "不鏽鋼螺栓", "台北分公司", "紙箱"],
    "cp949": ["사무용 종이", "스테인리스 볼트", "서울 지점", "상자"],
}


def table_of(code_page):
    return [["item", "n"], *([word, str(n)] for n, word in enumerate(WORDS[code_page]))]


@pytest.mark.parametrize("code_page", WORDS)
def test_code_page_is_detected_and_named_without_a_word_of_the_file(code_page):
    result = read(saving.as_csv(table_of(code_page)).encode(code_page))
    assert result.bronze == table_of(code_page)[1:]
    [notice] = result.profile.notices
    assert (notice.code, notice.text.isascii()) == ("encoding", True)
    assert CODE_PAGES[code_page] in notice.text


@pytest.mark.parametrize("code_page", ["cp1252", "cp1251", "cp932", "gb18030"])
@pytest.mark.parametrize("shift", range(2))
def test_letters_are_found_however_late_they_come(code_page, shift):
    plain = f"item,n\n{'x' * shift}" + f"{'plain' * 40},1\n" * 6000
    result = read((plain + saving.as_csv(table_of(code_page)[1:] * 9)).encode(code_page))
    assert result.bronze[-4:] == table_of(code_page)[1:]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("given", [None, "windows-1252"])
def test_unicode_is_read_whatever_the_setting_and_with_no_warning(encoding, mark, given):
    result = read(f'{mark}"Stadt"\tn\r\n上海 Łódź 😀\t1\r\n'.encode(encoding), encoding=given)
    assert [result.headers, *result.bronze] == [["Stadt", "n"], ["上海 Łódź 😀", "1"]]
    assert not result.warnings


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("windows-1252", "Größe"),
        ("windows-1250", "Ł"),
        ("koi8-r", "Болт"),
        ("cp850", "café"),
        ("mac-roman", "café"),
        ("euc-jp", "作業台"),
        ("iso2022_jp", "作業台"),
    ],
)
@pytest.mark.parametrize("rows", [0, 500])
def test_setting_takes_the_place_of_the_code_pages(encoding, word, rows):
    result = read(
        ("a,b\n" + "1,plain\n" * rows + f"2,{word}\n").encode(encoding), encoding=encoding
    )
    assert result.bronze[-1] == ["2", word]
    assert ("as encoding says" in result.warnings) == (encoding != "iso2022_jp")


@pytest.mark.parametrize(
    "text", ["a,b\r\n1,café\r\n\x1a", "a,b\r\n1,café\r\n" + "\0" * 99, "a\x01b\n1\x01café\n"]
)
def test_control_characters_of_old_systems_hide_no_code_page(text):
    assert read(text.encode("cp1252")).bronze == [["1", "café"]]


def test_page_break_in_ascii_is_no_code_page():
    assert not read("a,b\n1,x\f\n").warnings


def test_code_page_after_the_mark_of_utf8_needs_the_setting():
    data = "\ufeff".encode() + "a,b\n1,café\n".encode("cp1252")
    with pytest.raises(FileError, match="Line 2 is not valid utf-8"):
        read(data)
    result = read(data, encoding="windows-1252")
    assert [result.headers, *result.bronze] == [["a", "b"], ["1", "café"]]


def test_bytes_that_contradict_the_setting_fail_the_file():
    with pytest.raises(FileError, match=r"Line 3 .* encoding") as caught:
        read("a,b\n1,x\n2,é\n".encode("cp1252"), encoding="utf-8")
    assert caught.value.code == "encoding"


@pytest.mark.parametrize("rows", [100, 150_000])
@pytest.mark.parametrize("given", [None, "windows-1252"])
def test_stray_byte_well_into_utf8_fails_the_file_and_is_located(rows, given):
    data = ("a,b\n" + "1,Zürich\n" * rows + "2,Łódź\n" * 50).encode() + "3,Genève\n".encode(
        "cp1252"
    )
    with pytest.raises(FileError, match=f"Line {rows + 52:,} is not valid utf-8") as caught:
        read(data, encoding=given)
    assert caught.value.code == "encoding"


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: exports.as_html(rows).encode("cp1251"),
        lambda rows: exports.as_xml_2003(rows).encode("cp1251"),
        lambda rows: exports.as_biff(rows, "cp1251"),
        lambda rows: json.dumps(
            [{"item": a, "n": b} for a, b in rows[1:]], ensure_ascii=False
        ).encode("cp1251"),
    ],
    ids=["html", "xml", "biff", "json"],
)
def test_other_formats_that_name_no_encoding_have_it_detected(save):
    result = read(save(table_of("cp1251")), "export.xls")
    assert result.bronze == table_of("cp1251")[1:]
    assert "Windows-1251" in result.warnings


@pytest.mark.parametrize(
    ("label", "encoding", "word"),
    [
        ("iso-8859-2", "iso8859-2", "ąś"),
        ("ISO-8859-1", "cp1252", "£€"),
        ("shift_jis", "cp932", "①"),
    ],
)
def test_markup_is_read_in_the_encoding_that_it_names(label, encoding, word):
    rows = [["a", "b"], ["1", word]]
    for text in (
        f'<meta content="text/html; charset={label}">{exports.html_table(rows)}',
        exports.as_xml_2003(rows).replace("?>", f' encoding="{label}"?>'),
    ):
        result = read(text.encode(encoding), "export.xls")
        assert (result.bronze, result.warnings) == (rows[1:], "")


def test_specimens_are_a_few_unlike_words_in_each_code_page_that_fits():
    found = specimens([b"a|b\n", "1|£1.50|x\n2|£2.50|y\n3,Café noir\n".encode("cp1252")])
    assert (found["cp1252"], found["cp1250"]) == (["£1.50", "Café"], ["Ł1.50", "Café"])
    assert "cp932" not in found
