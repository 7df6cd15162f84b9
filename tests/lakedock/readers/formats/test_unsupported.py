import gzip
import io
import lzma
import tarfile

import pytest

from lakedock.errors import UnsupportedTypeError
from tests.support.reading import read
from tests.support.saving import as_zip


def tar_of(data):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        member = tarfile.TarInfo("a.csv")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


X12 = "ISA*00*          *00*          *ZZ*ACME*ZZ*BANK*240115*0830*U*00401*1*0*P*>~ST*810*1~"
NAMED = [
    ("X12", X12),
    ("X12", X12.replace("*", "|").replace("~", "\n")),
    ("EDIFACT", "UNA:+.? 'UNB+UNOC:3+ACME+BANK+240115:0830+1'UNH+1+INVOIC:D:96A:UN'"),
    ("EDIFACT", "UNB+UNOA:1+ACME+BANK+240115:0830+1'\nUNH+1+ORDERS:D:96A:UN'\n"),
    ("HL7", "MSH|^~\\&|LAB|ACME|||20240115||ORU^R01|1|P|2.3\rPID|1||7\r"),
    ("MT940", ":20:STARTUMS\r\n:25:123/456\r\n:28C:1/1\r\n:60F:C240115EUR12,50\r\n"),
    ("SWIFT", "{1:F01BANKBEBBAXXX0000000000}{2:O940}{4:\n:20:1\n-}"),
    ("NACHA", "101 091000019 1234567892401150830A094101BANK" + " " * 50 + "\n"),
    ("OFX", "OFXHEADER:100\nDATA:OFXSGML\n\n<OFX>\n"),
    ("QIF", "!Type:Bank\nD01/15/2024\nT-1,250.00\n^\n"),
    ("contacts", "BEGIN:VCARD\nN:Lee;Ada\nEND:VCARD\n"),
    ("SYLK", 'ID;PWXL;N;E\r\nP;PGeneral\r\nC;Y1;X1;K"id"\r\nE\r\n'),
    ("PDF", b"%PDF-1.7\n1,0\n"),
    ("picture", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1"),
    ("XML", "<rows>\n<row>1</row>\n</rows>"),
    ("XML", '<?xml version="1.0"?><Document><Amt>1,5</Amt></Document>'),
    ("e-mail", "Received: by a\nMIME-Version: 1.0\nContent-Type: multipart/mixed\n\nHello\n"),
    ("Word", as_zip({"[Content_Types].xml": "<a/>", "word/document.xml": "<a/>"})),
    ("archive", gzip.compress(tar_of(b"id,name\n1,Ada\n" * 9000))),
    ("archive", lzma.compress(b"id,name\n1,Ada\n")),
    ("no list of objects", "[[1, 2],\n[3, 4]]"),
]


@pytest.mark.parametrize(("type", "data"), NAMED, ids=[type for type, _ in NAMED])
@pytest.mark.parametrize("name", ["a.txt", "a.xls"])
def test_other_types_are_named_beside_the_known_ones(type, data, name):
    with pytest.raises(UnsupportedTypeError, match=rf"{type}.*xlsx.*Parquet"):
        read(data, name)


def test_prose_is_no_table():
    with pytest.raises(UnsupportedTypeError, match="This type of file"):
        read("# Notes\n\nHello, world.\nNothing here is a table.\n", "a.md")


def test_zip_with_no_table_is_refused():
    with pytest.raises(UnsupportedTypeError, match="a PDF document"):
        read(as_zip({"a.pdf": "%PDF-1.4", "b.pdf": "%PDF-1.5"}), "a.zip")


@pytest.mark.parametrize("header", ["ID;Preis", "ISA;Wert", "UNA;Wert", "MSH;Wert", "<5;Wert"])
def test_table_that_begins_like_another_type_is_read(header):
    assert read(f"{header}\nP;1\nC;2\n", header_row=1).silver == [["P", 1], ["C", 2]]
