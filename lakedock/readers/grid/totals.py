"""Recognises subtotals and totals, above or below their rows, chiefly by their arithmetic.

A row is a total if the evidence makes chance unlikely: the digits that its figures share with the
sums of a run of rows, the cells that it leaves blank, and its label. A date or a code of its own
speaks against it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from lakedock.readers.grid.candidates import DURATION, Candidate
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.runs import NEARLY, Runs
from lakedock.readers.grid.sums import Match, Stated, Sums, match
from lakedock.readers.grid.total_forms import (
    ENOUGH,
    PLAIN,
    PLAIN_POINTS,
    WORD_POINTS,
    groups_open_with_sums,
    learn_forms,
)
from lakedock.readers.grid.total_words import Word, words_of

_MOST_FORMS = 1000
_LEAST_WITH_NO_WORD = 5  # The points that arithmetic alone must then give.
_FAR_LARGER = 2
_TINY = 1e-6


class Total(NamedTuple):
    stated: Sequence[Stated]
    run: Sums | None  # The rows that it restates. None stands for all, which are yet to come.


class TotalFinder:
    """Ask it of each line in order, and add those that are data to `runs`."""

    def __init__(self, layout: Layout, runs: Runs, first: Sequence[Line]) -> None:
        """`first` has the table's first lines, from which the form of its totals is learnt."""
        self._layout = layout
        self._runs = runs
        first = first if layout.figures else ()
        runs.opens_groups = groups_open_with_sums(first, layout)
        self._forms = learn_forms(first, layout)
        self._known_words = {word for _, word in self._forms if word}

    def find(
        self, line: Line, ahead: Sequence[Line], *, ended: bool, is_last: bool
    ) -> Total | None:
        """`ahead` has the next lines, and `ended` says that no more come after them."""
        runs = self._runs
        if runs.opens_groups and runs.is_between_groups:
            row = runs.candidate(line, ahead)
            if not row.details and (below := runs.match_below(row, ahead, ended=ended)):
                return Total(row.stated, runs.close(below.run, is_below=True))
        at_edge = is_last or not runs.all.rows
        if not self._is_worth_trying(line, at_edge):
            return None
        row = runs.candidate(line, ahead)
        if row.word is not Word.ALONE and (row.is_named or not row.stated):
            return None
        known = [form for form in row.forms() if self._forms[form] > 1]
        found = runs.best_match(row, ahead, ended=ended, by_keys=bool(row.word or known))
        is_usual = known and (not row.details or (row.word is Word.ALONE and not row.is_named))
        if found and (is_usual or self._is_proof(row, found, at_edge)):
            if len(self._forms) < _MOST_FORMS:
                self._forms.update(row.forms())
            return Total(row.stated, runs.close(found.run, is_below=found.is_below))
        is_known = any(word or not row.label for _, word in known)
        if row.details or not (row.word or is_known):
            return None
        return self._by_label(row, ahead, is_last=is_last, is_known=is_known)

    def is_doubtful(self, line: Line) -> bool:
        """Whether the table's last row, which was not proved to be a total, may yet be one."""
        if line.word is Word.ALONE and line.word_at == line.record.filled()[0]:
            return True
        row = self._runs.candidate(line, ())
        if row.details or (row.word and row.shape):
            return not row.details
        found = match(row.stated, self._runs.all, self._runs.nearest())
        return bool(found and found.addends > 2 and found.points >= PLAIN_POINTS and row.label)

    def _is_worth_trying(self, line: Line, at_edge: bool) -> bool:
        stands_out = line.word or line.blanks or at_edge or None in line.figures
        if stands_out and self._forms:
            return True
        if (stands_out or PLAIN in self._forms) and self._runs.may_end_at(line):
            return True
        labels = map(line.cell, self._layout.text_columns if self._known_words else ())
        return any(not self._known_words.isdisjoint(words_of(label)) for label in labels)

    def _is_proof(self, row: Candidate, found: Match, at_edge: bool) -> bool:
        if not (row.word or row.shape):
            if PLAIN in self._forms and not row.details:
                return found.addends > 1 and found.points >= PLAIN_POINTS
            if not (at_edge and row.label) or found.points < ENOUGH:
                return False
        if not row.word and found.points < _LEAST_WITH_NO_WORD:
            return False
        # A blank says nothing where rows have such blanks too, and little in a column of figures.
        usual = {at for line in self._runs.nearest() for at in line.blanks}
        shape = sum(2 if at in self._layout.text_columns else 1 for at in {*row.shape} - usual)
        shape += 2 * any(row.line.cell(at) for at in row.shape)
        points = found.points + WORD_POINTS[row.word] + at_edge + min(shape, 4)
        if row.word is Word.ALONE:
            penalty, fewest = (4, 2) if row.details else (0, 1)
        else:
            penalty, fewest = 8 * bool(row.details), 2 if row.word or shape > 1 else 3
        return points - penalty >= ENOUGH and found.addends >= fewest

    def _by_label(
        self, row: Candidate, ahead: Sequence[Line], *, is_last: bool, is_known: bool
    ) -> Total | None:
        """Judge a row that is labelled as a total, but whose figures do not add up."""
        whole, run = self._runs.all, self._runs.since_last_total()
        is_first = not whole.rows
        if is_first:
            run = Sums.of((e for e in ahead if not (e.reason or e.word)), len(whole.sums))
        elif not run.rows or (is_last and _is_nearer(row.stated, whole, run)):
            run = whole.copy()
        # A far larger figure is another measure, unless cells are blank or more rows are to come.
        is_open = bool(row.shape) or (is_first and len(ahead) >= self._layout.rows_held)
        is_large = any(
            NEARLY * (total := abs(run.sums[each.position])) <= abs(each.value)
            and (abs(each.value) <= total * _FAR_LARGER or is_open)
            for each in row.stated
            if run.addends[each.position] > 1
        )
        if not row.stated and row.line.has_figures():  # Debits and credits that cancel out.
            is_large = max(run.addends) > 1 and all(abs(each) < _TINY for each in run.sums)
        if row.word is not Word.ALONE:
            is_total = is_known and is_large
        elif row.shape:
            is_apart = not ahead or ahead[0].after_gap or ahead[0].reason or ahead[0].word
            is_misplaced = row.line.word_at in row.shape
            is_large |= any(map(DURATION.fullmatch, row.line.record.cells))
            is_total = bool(is_last or is_first or is_apart or is_misplaced or is_large or is_known)
        else:
            is_total = is_known or (is_large and (is_first or is_last) and run.rows > 2)
        if not is_total:
            return None
        return Total(row.stated, None if is_first else self._runs.close(run))


def _is_nearer(stated: Sequence[Stated], run: Sums, other: Sums) -> bool:
    return any(
        abs(each.value - run.sums[each.position]) < abs(each.value - other.sums[each.position])
        for each in stated[-1:]
    )
