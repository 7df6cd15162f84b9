"""A batch job's ledger: a row for each item, with its output's fields as columns."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.errors import FileError
from lakedock.json_members import Number, ObjectError, as_text, is_text, members_of
from lakedock.names import ERROR
from lakedock.notices import Code
from lakedock.readers import limits
from lakedock.readers.content import Content
from lakedock.readers.formats.json_lines import whole_records
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract, Row
from lakedock.readers.text.decoding import DecodedText
from lakedock.readers.text.json_objects import check_depth
from lakedock.warehouse.ledger import COMPLETED, Item, Ledger, LedgerError

OWN_COLUMNS = ("node", "item", "status", "concluded_at")
_UNFINISHED = {"failed": "The item failed", "escalated": "The item was escalated"}
# A browser names a second download `run.ledger (1).jsonl`.
_NAME = re.compile(r"\.ledger( \(\d+\))?\.jsonl[. ]*$", re.IGNORECASE)


def matches(content: Content) -> bool:
    # Only the name counts, since an ordinary JSON Lines file may have the same keys.
    return _NAME.search(content.name) is not None


@contextmanager
def read(content: Content, settings: ReadingSettings) -> Iterator[Extract]:
    text = DecodedText(content, settings.encoding)
    fields = _output_fields(text)
    extract = Extract([*OWN_COLUMNS, *fields], (), text.notices, errors_are_damage=False)
    extract.rows = _rows(text, fields, extract)
    yield extract


def without_job_errors(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Remove the text of a job's errors, which could quote a personal value."""
    errors = pc.replace_substring_regex(
        batch[ERROR],
        rf"(?s)^({'|'.join(_UNFINISHED.values())}): .*",
        r"\1. The folder holds personal data, so only the original file says why.",
    )
    return batch.set_column(batch.schema.get_field_index(ERROR), ERROR, errors)


def _items(text: DecodedText) -> Iterator[tuple[str, Item | LedgerError]]:
    ledger = Ledger()
    for number, line in whole_records(text):
        check_depth(line, number)
        try:
            yield line, ledger.item(number, line)
        except LedgerError as error:
            yield line, error


def _output_fields(text: DecodedText) -> list[str]:
    """Find the columns in a first pass, since any item may add a field."""
    fields: dict[str, None] = {}
    good_minus_bad, first_fault = 0, None
    for _, item in _items(text):
        if isinstance(item, LedgerError):
            good_minus_bad, first_fault = good_minus_bad - 1, first_fault or item
        else:
            good_minus_bad += 1
            fields.update(dict.fromkeys(_output(item)))
            limits.check_columns(len(fields))
    if first_fault and good_minus_bad < 0:
        raise FileError(
            f"Most lines are not items of a ledger. Line {first_fault.line} {first_fault.fault}. "
            "Correct the file or, if it is plain JSON Lines, take .ledger out of its name.",
            code=first_fault.code,
        )
    return list(fields)


def _output(item: Item) -> dict[str, str]:
    """Return the output's fields. An output that is not an object becomes the field `output`."""
    if item.output in (None, "null"):
        return {}
    try:
        members = members_of(str(item.output))
    except ObjectError:
        members = None
    if members is None or not all(map(is_text, members)):
        members = members_of(f'{{"output": {item.output}}}')
    return {
        name: value if isinstance(value, Number) else as_text(value, raw) or ""
        for name, (value, raw) in members.items()
    }


def _rows(text: DecodedText, fields: list[str], extract: Extract) -> Iterator[Row]:
    for line, item in _items(text):
        if isinstance(item, LedgerError):
            extract.notices.add(Code.DAMAGED_ROWS, "Rejected as damaged: {rows}.", item.line)
            yield Row(item.line, None, f"The line {item.fault}.", line)
            continue
        output = _output(item)
        cells = [item.node, str(item.item), item.status, item.concluded_at or ""]
        cells += [output.get(field, "") for field in fields]
        extract.stored_values.update(at for at, c in enumerate(cells) if isinstance(c, Number))
        error = None
        if item.status != COMPLETED:
            extract.notices.add(
                Code.INCOMPLETE_ITEMS, "Rejected, as the item did not complete: {rows}.", item.line
            )
            error = _UNFINISHED[item.status] + (f": {item.error}" if item.error else ".")
        # A rollup has no input, so its whole line is recorded as the row's source.
        yield Row(item.line, cells, error, item.input or line)
