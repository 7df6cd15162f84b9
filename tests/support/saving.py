"""Save rows of Python values in each format, with the libraries that others write them with."""

import csv
import io
import json
import zipfile
from datetime import date

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt
from odf import opendocument, table, teletype, text


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def _saved(save):
    out = io.BytesIO()
    save(out)
    return out.getvalue()


def as_xlsx(rows, edit=None, **more_sheets):
    book = openpyxl.Workbook()
    for sheet, values in [
        (book.active, rows),
        *((book.create_sheet(name), values) for name, values in more_sheets.items()),
    ]:
        for row in values:
            sheet.append(row)
    if edit:
        edit(book)
    return _saved(book.save)


def as_xls(rows, edit=None, **more_sheets):
    book = xlwt.Workbook()
    dates = xlwt.easyxf(num_format_str="dd/mm/yy")
    for name, values in {"Sheet": rows, **more_sheets}.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for y, row in enumerate(values):
            for x, value in enumerate(row):
                sheet.write(y, x, value, *([dates] if isinstance(value, date) else []))
    if edit:
        edit(book)
    return _saved(book.save)


def as_ods(rows, **more_sheets):
    book = opendocument.OpenDocumentSpreadsheet()
    for name, values in {"Sheet": rows, **more_sheets}.items():
        sheet = table.Table(name=name)
        book.spreadsheet.addElement(sheet)
        for row in values:
            line = table.TableRow()
            sheet.addElement(line)
            for value in row:
                line.addElement(_ods_cell(value))
    return _saved(book.write)


def _ods_cell(value):
    if value is None:
        return table.TableCell()
    if isinstance(value, date):
        cell = table.TableCell(valuetype="date", datevalue=value.isoformat())
    elif isinstance(value, str):
        cell = table.TableCell(valuetype="string")
    else:
        cell = table.TableCell(valuetype="float", value=value)
    paragraph = text.P()
    teletype.addTextToElement(paragraph, str(value))
    cell.addElement(paragraph)
    return cell


def _objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def as_json(rows):
    return json.dumps(_objects(rows), default=str, indent=2)


def as_jsonl(rows):
    return "".join(json.dumps(row, default=str) + "\n" for row in _objects(rows))


def as_parquet(rows):
    data = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(_objects(rows))
    return _saved(lambda out: pq.write_table(data, out))


def as_zip(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


SHEET_PART = "xl/worksheets/sheet1.xml"


def xlsx_of_xml(rows):
    """A workbook whose sheet holds this markup, for what openpyxl would not write."""
    sheet = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    return as_zip(unzipped(as_xlsx([])) | {SHEET_PART: sheet})


def ods_of_xml(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Sheet">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return as_zip({"mimetype": mimetype, "content.xml": content})
