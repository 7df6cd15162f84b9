"""Adds to a file's profile what the contract needs to know of it."""

from collections.abc import Iterable
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.contracts import Contract
from lakedock.names import ERROR, ROW_ID, column_keys
from lakedock.readers import ColumnProfile, FileProfile, ReadingSettings
from lakedock.readers.spellings import WHITE_SPACE, null_words
from lakedock.schema.declared import Candidate, DeclaredColumn
from lakedock.schema.facts import DeclaredFacts, FileFacts
from lakedock.schema.fields import fields_by_key, keeps_unknown, upstream_by_key
from lakedock.schema.patterns import DATES, NUMBERS

Setting = Literal["date_order", "decimal"]


class Inspector:
    """Feed it a reader's batches, still in clear, with `add`. Then ask for the `facts`."""

    def __init__(
        self, names: Iterable[str], settings: ReadingSettings, contract: Contract | None
    ) -> None:
        self._settings = settings
        self._null_words = pa.array(sorted(null_words(settings.null_values)), pa.string())
        self._keys = column_keys(names)
        self._columns: dict[str, DeclaredColumn] = {}
        self._not_inferred: set[str] = set()
        fields, upstream = fields_by_key(contract), upstream_by_key(contract)
        is_text = contract is not None and contract.policy.cast_to_string
        for name, key in self._keys.items():
            field = fields.get(key)
            if field and field.type and field.type.name != "string" and not field.generated:
                self._columns[name] = DeclaredColumn(field.type, settings)
            if field:
                is_inferred = not (field.type or field.generated)
            else:
                is_inferred = keeps_unknown(contract) and key not in upstream
            if is_text or not is_inferred:
                self._not_inferred.add(name)

    def add(self, batch: pa.RecordBatch) -> None:
        if not self._columns:
            return
        if batch[ERROR].null_count < len(batch):
            batch = batch.filter(batch[ERROR].is_null())
        for name, column in self._columns.items():
            values = pc.utf8_trim(batch[name].fill_null(""), WHITE_SPACE)
            filled = pc.invert(pc.is_in(values, self._null_words))
            column.add(values.filter(filled), batch[ROW_ID].filter(filled))

    def facts(self, profile: FileProfile) -> FileFacts:
        # What inference has to say of a column is beside the point once its type is settled.
        moot = tuple(f"Column {name} " for name in self._not_inferred)
        warnings = [warning for warning in profile.warnings if not warning.startswith(moot)]
        habits = self._habits(profile)
        declared = {}
        for inferred in profile.columns:
            column = self._columns.get(inferred.name)
            if column is None or not column.filled:
                continue
            chosen, unsettled = self._choose(column, inferred, habits)
            declared[self._keys[inferred.name]] = DeclaredFacts(
                spelling=chosen.spelling,
                unsettled=unsettled,
                all_fit=_all_fit(column, inferred),
                retyped=not chosen.any_fits,
                outgrown_at=chosen.outgrown_at,
                fits_double=chosen.fits_double,
            )
            if chosen is not column.candidates[0] and not unsettled:
                kind = "dates written" if column.type.name in DATES else "numbers written like"
                warnings.append(f"Column {inferred.name} was read as {kind} {chosen.example}.")
        profile = profile.model_copy(update={"warnings": tuple(warnings)})
        return FileFacts(profile=profile, declared=declared)

    def _habits(self, profile: FileProfile) -> set[str]:
        """The date orders and decimal marks that the file's plainer columns show."""
        habits: set[str] = set()
        for inferred in profile.columns:
            if inferred.name in self._columns:
                habits |= _sure_habit(self._columns[inferred.name])
            elif inferred.type == "date":
                habits.add(inferred.date_spelling)
            elif inferred.type == "double":
                habits.add(inferred.decimal)
        return habits

    def _choose(
        self, column: DeclaredColumn, inferred: ColumnProfile, habits: set[str]
    ) -> tuple[Candidate, Setting | None]:
        """The column's spelling, and the setting that must decide if that is only a guess."""
        leaders = column.leaders()
        if len(leaders) == len(column.candidates):
            return leaders[0], None
        if column.type.name in DATES:
            return _choose_order(leaders, inferred, habits)

        mark = self._settings.decimal
        if inferred.type in ("bigint", "double"):
            mark = inferred.decimal
        elif mark is None and habits & {".", ","} == {","}:
            mark = ","
        by_mark = {each.spelling.decimal: each for each in reversed(leaders)}
        if mark and mark in by_mark:
            return by_mark[mark], None
        # 1.234 is a plain number unless the file says otherwise. 1,234 is anyone's guess.
        is_open = len(by_mark) > 1 and column.has_open_number
        return by_mark.get(".", leaders[0]), "decimal" if is_open else None


def _choose_order(
    leaders: list[Candidate], inferred: ColumnProfile, habits: set[str]
) -> tuple[Candidate, Setting | None]:
    first = leaders[0]
    by_order = {
        str(each.spelling.date): each
        for each in leaders
        if each.spelling.marks == first.spelling.marks
    }
    if first.spelling.date != "dmy" or "mdy" not in by_order:
        return first, None
    orders = {inferred.date_spelling} if inferred.type == "date" else habits & {"dmy", "mdy"}
    return (by_order[orders.pop()], None) if len(orders) == 1 else (first, "date_order")


def _sure_habit(column: DeclaredColumn) -> set[str]:
    spellings = [leader.spelling for leader in column.leaders()]
    if column.type.name in NUMBERS:
        found = {str(spelling.decimal) for spelling in spellings}
    else:
        # Dotted dates are always day first, so they say nothing of the others.
        found = {spelling.date for spelling in spellings if spelling.marks != "."}
    return found if len(found) == 1 else set()


def _all_fit(column: DeclaredColumn, inferred: ColumnProfile) -> bool:
    match column.type.name:
        case "int" | "bigint":
            return inferred.type == "bigint"
        case "double":
            return inferred.type in ("bigint", "double") and inferred.fits_double
        case "date":
            return inferred.type == "date"
        case _:
            return False
