"""Compares the counts and sums that a file states with what was read."""

from collections.abc import Sequence

from lakedock.notices import ROWS_SHOWN
from lakedock.readers.grid.figures import Amount
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.outline import Control
from lakedock.readers.grid.runs import Runs
from lakedock.readers.grid.sums import Stated, Sums
from lakedock.readers.grid.totals import Total
from lakedock.readers.grid.trailers import Trailer, count_in_label
from lakedock.types.profile import Agreement

_NEAR, _FAR = 3, 100  # As ratios of a stated figure to the one that was read.


class Controls:
    """Keeps the first controls that disagree, and those that speak for the whole table."""

    def __init__(self, layout: Layout, runs: Runs, lines_above: int) -> None:
        self._layout = layout
        self._runs = runs
        self.lines = lines_above  # All so far that are not blank, whether data or not.
        self._batch, self._batch_lines = runs.all.copy(), 0  # As at the latest trailer.
        self._disagreeing: list[Control] = []
        self._agreeing: dict[int | None, tuple[int, Control]] = {}  # With the rows it covers.
        self._at_top: list[tuple[Line, Total]] = []

    def finish(self) -> list[Control]:
        for line, total in self._at_top:
            self.add_total(line, total._replace(run=self._runs.all))
        whole = [each for rows, each in self._agreeing.values() if rows == self._runs.all.rows]
        found = [*self._disagreeing, *whole]
        return sorted(found, key=lambda control: (control.row, control.column or -1))

    def add_total(self, line: Line, total: Total) -> None:
        row, run = line.record.number, total.run
        if run is None:
            self._at_top = [*self._at_top[:1], (line, total)]
            return
        if (count := count_in_label(line.cell(line.word_at))) is not None:
            agreement = Agreement.EXACT if count == run.rows else Agreement.DIFFERS
            self._add(Control(row, None, str(count), str(run.rows), agreement), run.rows)
        if (
            len(line.record.cells) < self._layout.named_width
            and not self._layout.omits_trailing_cells
        ):
            return  # Its figures do not stand under their columns.
        controls = [_compared(row, each, run) for each in total.stated]
        any_agrees = any(each.agreement is not Agreement.DIFFERS for each in controls)
        for stated, control in zip(total.stated, controls, strict=True):
            # A totals row can also give an average, a year or the number of rows.
            mean = run.sums[stated.position] / max(run.addends[stated.position], 1)
            is_sum = abs(stated.value) > max(self._runs.largest[stated.position], abs(mean) * 1.5)
            is_sum = (is_sum and stated.value != run.rows) or (
                not any_agrees and stated is total.stated[-1]
            )
            if is_sum or control.agreement is not Agreement.DIFFERS:
                self._add(control, run.rows)

    def add_trailer(self, row: int, trailer: Trailer, *, binds: bool = True) -> bool:
        """Compare a trailer with the rows since the last one, or with all. Say if it is one."""
        runs = [(self._runs.all, self.lines)]
        if self._batch_lines:
            runs.append((self._runs.all.since(self._batch), self.lines - self._batch_lines))
        runs = [(run, lines if trailer.may_count_lines else run.rows) for run, lines in runs]
        readings = [self._read_trailer(row, trailer.numbers, *each) for each in runs]
        controls = max(readings, key=lambda found: sum(map(_agrees, found)))
        covered = runs[readings.index(controls)][0].rows
        is_near = any(each.column is None for each in controls) and all(
            _distance(float(each.stated), float(each.read)) <= _NEAR for each in controls
        )
        is_proved = trailer.is_certain or (trailer.is_likely and is_near)
        if not is_proved and sum(map(_agrees, controls)) < 2:
            return False
        for control in controls:
            self._add(control._replace(binds=binds and control.column is None), covered)
        self._batch, self._batch_lines = self._runs.all.copy(), self.lines
        return True

    def _read_trailer(
        self, row: int, numbers: Sequence[tuple[int, Amount]], run: Sums, lines: int
    ) -> list[Control]:
        """A trailer has a layout of its own, so any number may be the count or a column's sum."""
        whole = [each for each in numbers if not each[1].decimals and each[1].value >= 0]
        count = next((each for each in whole if each[1].value == run.rows), None)
        sums: dict[int | None, Control] = {}
        unexplained = []
        for number in (each for each in numbers if each is not count):
            if (control := self._as_sum(row, number[1], run)) and control.column not in sums:
                sums[control.column] = control
            else:
                unexplained.append(number)
        if count is None:
            # A number of six digits or more that is far off is a date, a time or a hash total.
            most = max(run.rows * _FAR, 99_999)
            counts = [each for each in unexplained if each in whole and each[1].value <= most]
            count = min(counts, key=lambda each: _distance(each[1].value, run.rows), default=None)
        for at, amount in unexplained:
            if amount.decimals and (stated := self._likely_sum(at, amount, run, sums)):
                sums[stated.column.at] = _compared(row, stated, run, may_round=False)
        if count is None:
            return list(sums.values())
        claimed, agreement = int(count[1].value), Agreement.DIFFERS
        # Some senders count the header or the trailer too, which must not hide a missing row.
        sums_agree = all(map(_agrees, sums.values()))
        if claimed == run.rows:
            agreement = Agreement.EXACT
        elif sums_agree and (claimed == lines or (sums and run.rows < claimed < lines)):
            agreement = Agreement.WITH_OTHER_LINES
        return [Control(row, None, str(claimed), str(run.rows), agreement), *sums.values()]

    def _as_sum(self, row: int, amount: Amount, run: Sums) -> Control | None:
        for position, column in reversed(list(enumerate(self._layout.figures))):
            readings = [(amount.value, amount.decimals)]
            if not amount.decimals:  # Banks leave out the decimal point.
                readings += [(amount.value / 10**n, n) for n in {2, column.decimals}]
            for value, decimals in readings:
                stated = Stated(position, value, max(decimals, column.decimals), column)
                if value and stated.is_exactly(run.sums[position]):
                    return _compared(row, stated, run)
        return None

    def _likely_sum(
        self, at: int, amount: Amount, run: Sums, taken: dict[int | None, Control]
    ) -> Stated | None:
        claims = [
            Stated(position, amount.value, amount.decimals, column)
            for position, column in enumerate(self._layout.figures)
            if column.at not in taken and (column.decimals or column.at == at)
        ]
        return min(claims, key=lambda c: _distance(c.value, run.sums[c.position]), default=None)

    def _add(self, control: Control, rows: int) -> None:
        if not _agrees(control):
            if len(self._disagreeing) < ROWS_SHOWN or control.binds:
                self._disagreeing[ROWS_SHOWN:] = []
                self._disagreeing.append(control)
        elif rows >= self._agreeing.get(control.column, (0,))[0]:
            self._agreeing[control.column] = rows, control


def _agrees(control: Control) -> bool:
    return control.agreement is not Agreement.DIFFERS


def _distance(stated: float, read: float) -> float:
    return max(abs(stated), abs(read), 1) / max(min(abs(stated), abs(read)), 0.5)


def _compared(row: int, stated: Stated, run: Sums, *, may_round: bool = True) -> Control:
    read = run.sums[stated.position]
    agreement = Agreement.DIFFERS
    if stated.is_exactly(read):
        agreement = Agreement.EXACT
    elif may_round and stated.digits_matched(run):
        agreement = Agreement.ROUNDED
    decimals = min(max(stated.decimals, stated.column.decimals), 6)
    figures = (f"{round(each, decimals) + 0:.{decimals}f}" for each in (stated.value, read))
    return Control(row, stated.column.at, next(figures), next(figures), agreement)
