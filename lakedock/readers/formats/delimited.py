"""Text with a record on each line: delimited, such as CSV, or in columns of fixed width."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

from lakedock.errors import FileError
from lakedock.notices import Code, Notices
from lakedock.readers.content import Content
from lakedock.readers.formats.unsupported import text_type
from lakedock.readers.grid import Grid, find_table
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract
from lakedock.readers.text import fixed_width
from lakedock.readers.text.chunks import Chunks
from lakedock.readers.text.decoding import DecodedText, head_text
from lakedock.readers.text.dialect_guess import DialectGuess
from lakedock.readers.text.lines import split_lines, whole_lines
from lakedock.readers.text.rare_delimiters import occurs_in_values
from lakedock.readers.text.sniffing import sniff
from lakedock.readers.text.splitter import Splitter

_TABLE_EXTENSIONS = {"", "csv", "tsv", "tab", "psv", "txt", "text", "dat", "prn", "asc"}
_SHEET_EXTENSIONS = {"xls", "xlsx", "xlsm", "xlsb", "ods"}
_QUOTED_LINE = re.compile(r'(?<![^\r\n])"((?:[^"]++|"")*+)"[,;\t]*(?![^\r\n])')
_IN_A_VALUE = re.compile(r"(?<=[0-9]),(?=[0-9])|(?<=[^\s\"])[,;](?= [^\s\"])")
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t|]*(?:\r\n|\r|\n|$)', re.IGNORECASE)
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_LINES = 30
_REGULAR = 0.8


def matches(content: Content) -> bool:
    text = head_text(content)
    if text is None or text_type(text):
        return False
    if content.extension in _TABLE_EXTENSIONS or _SEP_LINE.match(text):
        return True
    # With any other extension, the text may be prose or code, so it must look like a table.
    settings = ReadingSettings()
    guess = sniff(text, settings, Notices(), text.__contains__)
    if _is_quoted_whole(text, guess, settings) or _fixed_width(text, guess, settings):
        return True
    if guess.width == 1:
        return fixed_width.is_packed(text)
    lengths = [len(record.cells) for record in guess.records]
    is_ragged = min(lengths) > 1 and lengths[0] == max(lengths) and not guess.records[0].is_prose()
    return (
        content.extension in _SHEET_EXTENSIONS
        or len(guess.fitting) >= max(len(lengths) * _REGULAR, 2)
        or (is_ragged and len(lengths) > 2)
    )


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    text = DecodedText(content, settings.encoding)
    notices = text.notices
    chunks: Iterator[str] = whole_lines(text.pieces())
    head = next(chunks, "")
    # Spreadsheet programs neither show a `sep=` line nor count it as a row.
    if declared := _SEP_LINE.match(head):
        head = head[declared.end() :] or next(chunks, "")
        if not settings.delimiter and declared[1] not in (settings.quote, "\0"):
            settings = settings.model_copy(update={"delimiter": declared[1]})
    if head.count("\n") < _SAMPLE_LINES:
        head += next(chunks, "")

    def occurs(part: str) -> bool:
        return any(part in chunk for chunk in whole_lines(text.pieces()))

    sample, chunks = _sample(head, settings.header_row), chain([head], chunks)
    if settings.widths:
        cut = fixed_width.by_widths(settings.widths)
        yield _extract(find_table(fixed_width.records(chunks, cut), settings, notices), notices)
        return
    of_dialect = Notices()
    guess = sniff(sample, settings, of_dialect, occurs)
    if _is_quoted_whole(sample, guess, settings):
        of_dialect = Notices()
        guess = sniff(_unquoted(sample), settings, of_dialect, occurs)
        chunks = _unquoted_chunks(chunks)
    elif aligned := _fixed_width(sample, guess, settings):
        notices.add(
            Code.DELIMITER,
            "The file has no separator, so it was cut into columns where its text lines up. If "
            "that is wrong, set the reading setting widths.",
        )
        yield _extract(find_table(fixed_width.records(chunks, aligned), settings, notices), notices)
        return
    elif guess.width == 1 and _is_packed(sample, settings):
        raise FileError(
            "The file is fixed-width text with no gaps that show its columns. Set the reading "
            "setting widths, or, if it has only one column, set the reading setting delimiter.",
            code="widths",
        )
    notices.extend(of_dialect)
    splitter = Splitter(chunks, guess.dialect, guess.width, notices)
    grid = find_table(splitter, settings, notices, one_column=guess.width == 1)
    if grid:
        splitter.width, splitter.bulk = grid.usual_length, True
    yield _extract(grid, notices, semicolons=guess.dialect.delimiter == ";")


def _extract(grid: Grid | None, notices: Notices, *, semicolons: bool = False) -> Extract:
    if grid is None:
        raise FileError(
            "The file is empty but for blank rows. Export it again and upload that.",
            code="empty_file",
        )
    return Extract(grid.headers, grid.rows, notices, semicolons=semicolons, outline=grid.outline)


def _fixed_width(
    sample: str, guess: DialectGuess, settings: ReadingSettings
) -> fixed_width.Cutter | None:
    """Return how to cut aligned text, unless a separator on nearly every line explains it."""
    if settings.delimiter or "  " not in sample:
        return None
    mark = guess.dialect.delimiter
    lines = [record.text or "" for record in guess.records if len(record.cells) > 1]
    if guess.width > 1 and mark == "  " and "   " not in sample:
        return None
    if guess.width > 1 and not occurs_in_values(mark) and len(lines) * 2 >= len(guess.records):
        # Amounts and names have commas too, but none beside the padding or between letters.
        separating = sum(mark in _IN_A_VALUE.sub("", line) or "  " not in line for line in lines)
        if separating * 2 >= len(lines):
            return None
    return fixed_width.by_alignment(sample)


def _is_packed(sample: str, settings: ReadingSettings) -> bool:
    # A list of ids has lines of one length too, and its folder says that it has no header.
    may_be_ids = settings.header_row == 0 and "  " not in sample
    return not (settings.delimiter or may_be_ids) and fixed_width.is_packed(sample)


def _is_quoted_whole(sample: str, guess: DialectGuess, settings: ReadingSettings) -> bool:
    """Whether a table was opened as one column and saved again, which put each line in quotes."""
    has_columns = guess.width > 1 and any(any(record.cells[1:]) for record in guess.records)
    if has_columns or guess.dialect.quote != '"' or not _QUOTED_LINE.search(sample):
        return False
    inner = sniff(_unquoted(sample), settings, Notices(), sample.__contains__)
    return inner.is_convincing() and inner.dialect.delimiter != " "


def _unquoted(text: str) -> str:
    return _QUOTED_LINE.sub(lambda line: line[1].replace('""', '"'), text)


def _unquoted_chunks(chunks: Iterable[str]) -> Iterator[str]:
    return map(_unquoted, iter(Chunks(chunks, '"').take, ""))


def _sample(head: str, header_row: int | None) -> str:
    """Return whole lines to detect the dialect on, from the header on if its row is known."""
    lines = split_lines(head)
    lines = lines[max((header_row or 1) - 1, 0) :] or lines
    sample = "".join(lines).lstrip("\r\n")
    end = sample.rfind("\n", 0, _SAMPLE_CHARACTERS) + 1
    return sample[: end if end and len(sample) > _SAMPLE_CHARACTERS else _SAMPLE_CHARACTERS]
