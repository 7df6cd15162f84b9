"""Finding a type that fits all of a column, but that only a setting can give it."""

import pyarrow.compute as pc

from lakedock.types.base import DataType, Spelling
from lakedock.types.boolean import BOOLEAN
from lakedock.types.date import COMPACT, DATE
from lakedock.types.distinct import DistinctValues
from lakedock.types.settings import TypeSettings
from lakedock.types.timestamp import TIMESTAMP

_ANY_CENTURY = 1950
_LIKELY_YEARS = ("19", "20")


class Lookalikes:
    def __init__(self, settings: TypeSettings) -> None:
        days = DATE.spellings(settings)
        shorter = DATE.spellings(settings.model_copy(update={"first_year": _ANY_CENTURY}))
        self._short_years = [] if settings.first_year else [s for s in shorter if s not in days]
        self._open: list[tuple[DataType, Spelling]] = [
            *((DATE if each == COMPACT else TIMESTAMP, each) for each in days),
            *((TIMESTAMP, each) for each in self._short_years),
            (BOOLEAN, Spelling()),
        ]
        self._words: set[str] = set()

    @property
    def is_open(self) -> bool:
        return bool(self._open)

    @property
    def may_be_compact_dates(self) -> bool:
        return (DATE, COMPACT) in self._open

    def add(self, batch: DistinctValues) -> None:
        if not self._open:
            return
        first = batch.values[0].as_py()  # It rules most readings out at little cost.
        self._open = [
            (type, spelling)
            for type, spelling in self._open
            if type.parse(first, spelling) is not None
            and not batch.match(type, spelling).fits.false_count
        ]
        if self.may_be_compact_dates:
            ends = pc.min_max(batch.values).as_py().values()
            if not all(text.startswith(_LIKELY_YEARS) for text in ends):
                self._open.clear()
        elif (BOOLEAN, Spelling()) in self._open:
            self._words.update(text.lower() for text in batch.values.to_pylist())

    @property
    def needs_first_year(self) -> bool:
        """Whether the values are dates only if two digits can be a year."""
        return bool(self._open) and all(each in self._short_years for _, each in self._open)

    @property
    def type(self) -> DataType | None:
        if not self._open or self.needs_first_year:
            return None
        type = self._open[0][0]
        # One letter throughout could be a code, and 0 and 1 are numbers.
        is_telling = len(self._words) > 1 or any(len(word) > 1 for word in self._words)
        if type == BOOLEAN and not (is_telling and all(map(str.isalpha, self._words))):
            return None
        return type
