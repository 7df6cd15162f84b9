"""Checks a node's outputs against its declared record type, and turns them into columns."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.json_members import Number, ObjectError, is_text, members_of
from lakedock.warehouse.job import Type
from lakedock.warehouse.ledger import Item
from lakedock.warehouse.numbers import ParsedNumber, read_number

# A number is kept as both int64 and float64 until the whole ledger has decided its column's type.
_PENDING_NUMBER = pa.struct(
    zip(ParsedNumber._fields, (pa.int64(), pa.float64(), pa.bool_(), pa.bool_()), strict=True)
)
_COLUMN_TYPES = {
    "text": pa.string(),
    "json": pa.string(),
    "bool": pa.bool_(),
    "number": _PENDING_NUMBER,
}
_LINES_SHOWN = 10


def fits(value: Any, declared: Type) -> bool:
    """Whether a value has the type. Null fits every type, since none can be marked optional."""
    if value is None:
        return True
    if isinstance(declared, dict):
        return isinstance(value, dict) and all(fits(value.get(k), t) for k, t in declared.items())
    if isinstance(declared, list):
        return isinstance(value, list) and all(fits(inner, declared[0]) for inner in value)
    match declared:
        case "text":
            return is_text(value)
        case "number":
            return isinstance(value, Number)
        case "bool":
            return isinstance(value, bool)
    return True  # Jobs encode bytes, images and documents in different ways.


def column_fields(declared: Type) -> dict[str, str]:
    """The fields that get a column, in name order, with their types."""
    record = declared if isinstance(declared, dict) else {}
    return {k: t for k, t in sorted(record.items()) if isinstance(t, str) and t in _COLUMN_TYPES}


class OutputColumns:
    """The `f_` columns of one node. Call `cells` on every output before calling `finalize`."""

    def __init__(self, record: dict[str, Type]) -> None:
        self._record = record
        self._fields = column_fields(record)
        self._floats: set[str] = set()
        self._rejected: Counter[str] = Counter()
        self._lines: dict[str, list[int]] = {}
        self._rounded: Counter[str] = Counter()
        self.pending_type = pa.struct((k, _COLUMN_TYPES[t]) for k, t in self._fields.items())

    def cells(self, item: Item) -> tuple[Any, ...] | None:
        """An output as a value of `pending_type`, or None if it breaks the declared type."""
        try:
            members = members_of(item.output or "null")
        except ObjectError as error:
            self._reject(f"The output {error}.", [item.line])
            return None
        for name, declared in self._record.items():
            if name in members and not fits(members[name][0], declared):
                self._reject(f"The field {name} is not of its declared type.", [item.line])
                return None

        cells = []
        for name, declared in self._fields.items():
            value, raw = members.get(name, (None, ""))
            if value is not None and declared == "json":
                value = raw
            elif value is not None and declared == "number":
                value = read_number(raw)
                if value.needs_float:
                    self._floats.add(name)
            cells.append(value)
        return tuple(cells)

    def columns(self) -> list[pa.Field]:
        types = {name: _COLUMN_TYPES[declared] for name, declared in self._fields.items()}
        for name in self._numbers():
            types[name] = pa.float64() if name in self._floats else pa.int64()
        return [pa.field(f"f_{name}", type_) for name, type_ in types.items()]

    def finalize(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Add the `f_` columns, and drop each row that has a value which they cannot hold."""
        batch = batch.filter(batch["cells"].is_valid())
        for name in self._numbers():
            sent = pc.struct_field(batch["cells"], [name]).is_valid()
            lost = pc.and_(sent, self._column(batch, name).is_null())
            if lost.true_count:
                column = "a float64" if name in self._floats else "an int64"
                reason = f"The field {name} has a number that {column} column would change."
                self._reject(reason, batch["line"].filter(lost).to_pylist())
                batch = batch.filter(pc.invert(lost))
        for name in self._floats:
            self._rounded[name] += pc.struct_field(batch["cells"], [name, "rounded"]).true_count
        for name in self._fields:
            batch = batch.append_column(f"f_{name}", self._column(batch, name))
        return batch

    def report(self) -> dict[str, Any]:
        """Describe what the table lacks and why, for the manifest."""
        details = {
            "rejections": [
                {"reason": reason, "rows": rows, "first_lines": self._lines[reason]}
                for reason, rows in self._rejected.items()
            ],
            "rounded": {f"f_{name}": rows for name, rows in sorted(self._rounded.items()) if rows},
            "fields_left_out": sorted(self._record.keys() - self._fields.keys()),
        }
        return {"rejected": self._rejected.total()} | {k: v for k, v in details.items() if v}

    def _numbers(self) -> list[str]:
        return [name for name, declared in self._fields.items() if declared == "number"]

    def _column(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        if self._fields[name] != "number":
            return pc.struct_field(batch["cells"], [name])
        return pc.struct_field(batch["cells"], [name, "real" if name in self._floats else "whole"])

    def _reject(self, reason: str, lines: list[int]) -> None:
        self._rejected[reason] += len(lines)
        shown = self._lines.setdefault(reason, [])
        shown.extend(lines[: _LINES_SHOWN - len(shown)])
