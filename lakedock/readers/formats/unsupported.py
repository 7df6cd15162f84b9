"""Names for the types of file that cannot be read, some of which would pass for delimited text."""

import re

from lakedock.readers.compound_files import has_stream
from lakedock.readers.compression import is_archive, zip_names
from lakedock.readers.content import Content
from lakedock.readers.text.decoding import head_text

# How each type of text begins.
_TEXTS = {
    "an X12 EDI message": r"ISA(\W)[0-9]{2}\1[^\r\n]{0,10}\1[0-9]{2}\1",
    "an EDIFACT message": r"UNA.{6}\s*UN[BH]|UNB\+[A-Z]{4}:|UNH\+\w+\+[A-Z]{6}:",
    "a TRADACOMS message": r"STX=ANAA?:",
    "an HL7 message": r"(MSH|FHS|BHS)\|\^~",
    "a SWIFT message, such as MT940": r"\{1:[FAL][0-9]{2}|(.*\n){0,4}:20:.*\n:2[1358][A-Z]?:",
    "a FIX message": r"8=FIXT?\.[0-9]",
    "a NACHA payment file": r"101[ 0-9]{30}[ 0-9]{0,4}[A-Z0-9]094101",
    "an OFX bank statement": r"OFXHEADER:|(<\?xml[^>]*>\s*)?<\??OFX",
    "a QIF bank statement": r"!(Type:|Account\s|Option:)",
    "a calendar or a card of contacts": r"BEGIN:V(CARD|CALENDAR)",
    "a SYLK spreadsheet": r"ID;P.*\n([PFBO];.*\n)*C;[XY][0-9]",
    "a DIF spreadsheet": r"TABLE\r?\n0,1\r?\n",
    "a PDF document": r"%PDF-",
    "a PostScript document": r"%!PS",
    "an RTF document": r"\{\\rtf",
    "a script": r"#!/",
    "a dump of a database in SQL": r"-- (MySQL|MariaDB) dump|--\s+-- PostgreSQL|(?i:insert into )",
    "an encrypted or signed PGP message": r"-----BEGIN PGP ",
    "an e-mail": r"(Received|Return-Path|Delivered-To|MIME-Version): .*\n([-\w]+:|\s)",
    "an XML document": r"<\?xml|<!(?i:doctype)|<!--|<[A-Za-z][-\w:.]*(\s[^<>]*)?>\s*<[A-Za-z/!]",
    "JSON that holds no list of objects": r'\{\s*"|\[\s*[\[{"]|\[[-0-9.,\s]*\]\s*$',
}
_BINARIES = {
    "a PDF document": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyphei",
    "an archive of another kind than zip or gzip": (
        rb"7z\xbc\xaf|Rar!\x1a|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar"
    ),
    "an SQLite database": rb"SQLite format 3\0",
    "an Access database": rb"....Standard (Jet|ACE) DB",
    "a dBase table": rb"[\x03\x30\x83\x8b\xf5].[\x01-\x0c][\x01-\x1f].{8}\0\0",
    "an Avro file": rb"Obj\x01",
    "an Arrow file": rb"ARROW1\0",
    "a file of SAS, SPSS or Stata": rb".{84}SAS FILE|\$FL[23]@|<stata_dta>",
}
_ZIP_FOLDERS = {"word/": "a Word document", "ppt/": "a PowerPoint presentation"}


def text_type(text: str) -> str | None:
    text = text.lstrip()
    return next((name for name, start in _TEXTS.items() if re.match(start, text)), None)


def type_name(content: Content) -> str | None:
    for name, start in _BINARIES.items():
        if re.match(start, content.head, re.DOTALL):
            return name
    if has_stream(content, ["WordDocument"]):
        return _ZIP_FOLDERS["word/"]
    if is_archive(content):
        return "a zip of several files inside another zip"
    if members := zip_names(content):
        folders = (name for f, name in _ZIP_FOLDERS.items() for m in members if m.startswith(f))
        return next(folders, "a document that is no spreadsheet")
    return text_type(head_text(content) or "")
