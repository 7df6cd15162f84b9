"""Choosing the type and spelling that fit every value of a column."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from lakedock.notices import Code, Notice, RowList
from lakedock.types.base import STRING, DataType, Setting, Spelling, TypeSettings
from lakedock.types.date import DATE, DateSpelling
from lakedock.types.double import DOUBLE
from lakedock.types.integer import BIGINT
from lakedock.types.number import PLAIN, NumberSpelling
from lakedock.types.scan import ColumnScan

_STRAY_SHARE = 0.1  # Up to this share of misfits, "nearly all" values fit.
_FEWEST_FOR_ONE_STRAY = 4

Fields = dict[str, Any]  # Some fields of a ColumnProfile.
Misfits = Mapping[DataType, Iterable[RowList]]  # For each type, the misfits of each spelling.


class Inference:
    """Where a column can be read in two ways, the settings or the file's other columns decide."""

    def __init__(
        self, columns: Collection[ColumnScan], settings: TypeSettings, semicolons: bool
    ) -> None:
        self.notices: list[Notice] = []
        self._settings = settings
        self._semicolons = semicolons
        filled = [scan for scan in columns if scan.count]
        # The spellings of the columns that can be read in one way only.
        self._sure_dates = {found[0] for found in map(_dates, filled) if len(found) == 1}
        self._sure_numbers = {
            found[0] for found in map(_numbers, filled) if len({s.decimal for s in found}) == 1
        }

    def infer(self, name: str, scan: ColumnScan, stored_numbers: bool) -> Fields:
        if not scan.count:
            return {}
        if dates := _dates(scan):
            return self._as_dates(name, scan, dates)
        if numbers := [s for s in _numbers(scan) if not (stored_numbers and "." in s.group_marks)]:
            return self._as_numbers(name, scan, numbers, stored_numbers)
        self._notice_strays(name, scan)
        return _as_text(scan, only_plain=stored_numbers)

    def _as_dates(self, name: str, scan: ColumnScan, spellings: list[DateSpelling]) -> Fields:
        example, order = spellings[0].example, self._settings.date_order
        spellings = [each for each in spellings if each.agrees_with(self._settings)]
        if not spellings:
            why = f"its dates are written {example}, but the reading setting date_order is {order}."
            return self._stays_text(name, scan, Code.DATE_ORDER, why)
        chosen, *others = [each for each in spellings if each in self._sure_dates] or spellings
        if others:
            why = (
                "its dates could be day first or month first. "
                "Set the reading setting date_order to dmy or mdy."
            )
            return self._stays_text(name, scan, Code.DATE_ORDER, why, "date_order")
        if chosen != scan.dates[0]:
            self.notices.append(spelling_notice(name, chosen))
        misfit = _first_rows({type: [scan.misfits[type, PLAIN]] for type in (BIGINT, DOUBLE)})
        return {"type": DATE, "spelling": chosen, "first_misfit": misfit}

    def _as_numbers(
        self, name: str, scan: ColumnScan, spellings: list[NumberSpelling], stored_numbers: bool
    ) -> Fields:
        chosen = spellings[0]
        # As in 1,234, whose mark could be a decimal mark or set thousands apart.
        is_ambiguous = len({each in scan.has_fraction for each in _numbers(scan)}) > 1
        if chosen is not PLAIN or (is_ambiguous and not stored_numbers):
            decimal = self._settings.decimal or (self._file_decimal() if is_ambiguous else None)
            if decimal:
                spellings = [each for each in spellings if each.decimal == decimal]
                if not spellings:
                    why = (
                        f"its numbers are written like {chosen.example}, "
                        f"but the reading setting decimal is '{decimal}'."
                    )
                    return self._stays_text(name, scan, Code.DECIMAL, why)
                chosen = spellings[0]
            elif is_ambiguous and chosen is not PLAIN:
                why = (
                    "the mark in its numbers could be a decimal mark or set thousands apart. "
                    "Set the reading setting decimal to '.' or ','."
                )
                return self._stays_text(name, scan, Code.DECIMAL, why, "decimal")
            elif is_ambiguous and self._points_are_in_doubt():
                text = (
                    f"Column {name} was read with the point as its decimal mark. If the points set "
                    "thousands apart, set the reading setting decimal to ','."
                )
                self.notices.append(Notice(Code.DECIMAL, text, name))
        if chosen is not PLAIN:
            self.notices.append(spelling_notice(name, chosen))
        misfits: Misfits = {type: [scan.misfits[type, chosen]] for type in (BIGINT, DOUBLE)}
        return {
            "type": DOUBLE if chosen in scan.has_fraction else BIGINT,
            "spelling": chosen,
            "fits_double": not scan.misfits[DOUBLE, chosen].count,
            "first_misfit": _first_rows({**misfits, DATE: _date_misfits(scan)}),
        }

    def _file_decimal(self) -> str | None:
        # Programs write plain numbers everywhere, so those alone do not show the writer's habit.
        marks = {each.decimal for each in self._sure_numbers}
        return marks.pop() if len(marks) == 1 and self._sure_numbers != {PLAIN} else None

    def _points_are_in_doubt(self) -> bool:
        marks = {each.decimal for each in self._sure_numbers}
        return "," in marks or (self._semicolons and not marks)

    def _stays_text(
        self, name: str, scan: ColumnScan, code: Code, why: str, needs: Setting | None = None
    ) -> Fields:
        self.notices.append(Notice(code, f"Column {name} stays text: {why}", name))
        return _as_text(scan, only_plain=True) | {"needs_setting": needs}

    def _notice_strays(self, name: str, scan: ColumnScan) -> None:
        candidates = [("numbers", _number_misfits(scan, each)) for each in scan.numbers]
        candidates += [("dates", misfits) for misfits in _date_misfits(scan)]
        kind, strays = min(candidates, key=lambda candidate: candidate[1].count)
        allowed = max(scan.count * _STRAY_SHARE, scan.count >= _FEWEST_FOR_ONE_STRAY)
        # Digits of one length, several with a leading zero, are postal codes or the like.
        are_codes = len(scan.digit_lengths or ()) == 1 and scan.misfits[BIGINT, PLAIN].count > 1
        if not (scan.is_text or are_codes) and 0 < strays.count <= allowed:
            text = (
                f"Column {name} stays text: nearly all its values are {kind}, but not in {strays}. "
                "If a word there stands for no value, add it to the reading setting null_values."
            )
            self.notices.append(Notice(Code.STRAY_VALUES, text, name, strays.first))


def spelling_notice(name: str, spelling: Spelling) -> Notice:
    return Notice(Code.SPELLING, f"Column {name} was read as {spelling.description}.", name)


def _numbers(scan: ColumnScan) -> list[NumberSpelling]:
    return [each for each in scan.numbers if not _number_misfits(scan, each).count]


def _dates(scan: ColumnScan) -> list[DateSpelling]:
    return [each for each in scan.dates if not scan.misfits[DATE, each].count]


def _number_misfits(scan: ColumnScan, spelling: Spelling) -> RowList:
    """The rows that keep the column from being numbers. It is a double only with a fraction."""
    bigint, double = scan.misfits[BIGINT, spelling], scan.misfits[DOUBLE, spelling]
    return double if spelling in scan.has_fraction and double.count <= bigint.count else bigint


def _date_misfits(scan: ColumnScan) -> list[RowList]:
    return [scan.misfits[DATE, each] for each in scan.dates]


def _as_text(scan: ColumnScan, *, only_plain: bool) -> Fields:
    tried = 1 if only_plain else None
    bigints = [scan.misfits[BIGINT, each] for each in scan.numbers[:tried]]
    doubles = [scan.misfits[DOUBLE, each] for each in scan.numbers[:tried]]
    doubles = [double if double.count else b for b, double in zip(bigints, doubles, strict=True)]
    misfits = {BIGINT: bigints, DOUBLE: doubles, DATE: _date_misfits(scan)[:tried]}
    return {"type": STRING, "first_misfit": _first_rows(misfits)}


def _first_rows(misfits: Misfits) -> dict[str, int]:
    """For each type, the row at which the last of its spellings stopped fitting."""
    rows = {
        type: [each.first[0] for each in found if each.count] for type, found in misfits.items()
    }
    return {type: max(found) for type, found in rows.items() if found}
