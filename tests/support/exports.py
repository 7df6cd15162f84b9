"""Save rows of Python values as report programs export them, mostly under the name .xls."""

import io
import struct
from datetime import date
from email.message import EmailMessage
from html import escape

import xlwt
from msoffcrypto.format.ooxml import OOXMLFile

from tests.support.saving import as_zip

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def html_table(rows):
    def cell(value):
        text = "&nbsp;" if value is None else escape(str(value)).replace("\n", "<br>")
        return f"<td>{text}</td>"

    lines = (f"<tr>{''.join(map(cell, row))}</tr>\n" for row in rows)
    return f"<table>\n{''.join(lines)}</table>"


def as_html(rows):
    return f"<html><body>{html_table(rows)}</body></html>"


def mhtml_of(pages, charset="utf-8", transfer="quoted-printable"):
    message = EmailMessage()
    message["MIME-Version"] = "1.0"
    for name, page in pages.items():
        subtype = "css" if name.endswith(".css") else "html"
        location = [f"Content-Location: file:///C:/report_files/{name}"]
        message.add_related(page, subtype, charset, transfer, headers=location)
    return message.as_bytes()


def as_mhtml(rows):
    return mhtml_of({"report.htm": as_html(rows)})


def xml_2003_of(body):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    return f'<?xml version="1.0"?>\n<Workbook xmlns="{space}" xmlns:ss="{space}">{body}</Workbook>'


def as_xml_2003(rows, **more_sheets):
    def cell(value):
        if value is None:
            return "<Cell/>"
        if isinstance(value, date):
            return f'<Cell><Data ss:Type="DateTime">{value}T00:00:00.000</Data></Cell>'
        type = "String" if isinstance(value, str) else "Number"
        return f'<Cell><Data ss:Type="{type}">{escape(str(value))}</Data></Cell>'

    def sheet(name, values):
        lines = "".join(f"<Row>{''.join(map(cell, row))}</Row>\n" for row in values)
        return f'<Worksheet ss:Name="{name}"><Table>{lines}</Table></Worksheet>'

    return xml_2003_of("".join(sheet(*each) for each in {"Sheet": rows, **more_sheets}.items()))


def as_biff(rows, encoding="cp1252"):
    """As the snippet that PHP sites copy writes it: one sheet, no container and no code page."""
    data = struct.pack("<6H", 0x809, 8, 0, 0x10, 0, 0)
    for y, row in enumerate(rows):
        for x, value in enumerate(row):
            if isinstance(value, int | float):
                data += struct.pack("<5Hd", 0x203, 14, y, x, 0, value)
            elif value is not None:
                text = str(value).encode(encoding)
                data += struct.pack("<6H", 0x204, 8 + len(text), y, x, 0, len(text)) + text
    return data + struct.pack("<2H", 0x0A, 0)


def as_biff8(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet")
    for y, row in enumerate(rows):
        for x, value in enumerate(row):
            sheet.write(y, x, str(value) if isinstance(value, date) else value)
    return book.get_biff_data()


def encrypted(workbook, password="VelvetSweatshop"):
    out = io.BytesIO()
    OOXMLFile(io.BytesIO(workbook)).encrypt(password, out)
    return out.getvalue()


def xlsb_record(type, body=b""):
    def varint(number):
        return (
            bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)
        )

    return varint(type) + varint(len(body)) + body


def xlsb_string(text):
    data = text.encode("utf-16-le")
    return struct.pack("<I", len(data) // 2) + data


def xlsb_of(sheets, strings=()):
    """A workbook of these sheets' records. Style 1 is a date, and style 2 is `00000`."""

    def related(*parts):
        links = (
            f'<Relationship Id="{id}" Type="{RELATIONS}/{k}" Target="{id}"/>' for k, id in parts
        )
        return f"<Relationships>{''.join(links)}</Relationships>"

    styles = xlsb_record(44, struct.pack("<H", 164) + xlsb_string("00000")) + xlsb_record(617)
    styles += b"".join(xlsb_record(47, struct.pack("<HH12x", 0, id)) for id in (0, 14, 164))
    parts = {f"sheet{at}.bin": name for at, name in enumerate(sheets)}
    return as_zip(
        {
            "_rels/.rels": related(("officeDocument", "xl/workbook.bin")),
            "xl/_rels/workbook.bin.rels": related(*(("worksheet", part) for part in parts)),
            "xl/workbook.bin": b"".join(
                xlsb_record(156, bytes(8) + xlsb_string(part) + xlsb_string(name))
                for part, name in parts.items()
            ),
            "xl/styles.bin": styles + xlsb_record(618),
            "xl/sharedStrings.bin": b"".join(
                xlsb_record(19, b"\0" + xlsb_string(s)) for s in strings
            ),
            **{f"xl/{part}": sheets[name] + xlsb_record(146) for part, name in parts.items()},
        }
    )


def as_xlsb(rows, **more_sheets):
    def cell(column, value):
        if isinstance(value, str):
            return xlsb_record(6, struct.pack("<II", column, 0) + xlsb_string(value))
        if isinstance(value, date):
            return xlsb_record(5, struct.pack("<IId", column, 1, (value - date(1899, 12, 30)).days))
        return b"" if value is None else xlsb_record(5, struct.pack("<IId", column, 0, value))

    def sheet(values):
        return b"".join(
            xlsb_record(0, struct.pack("<I", y)) + b"".join(cell(*each) for each in enumerate(row))
            for y, row in enumerate(values)
        )

    return xlsb_of({name: sheet(each) for name, each in {"Sheet": rows, **more_sheets}.items()})
