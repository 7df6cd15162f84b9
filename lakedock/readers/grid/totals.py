"""Recognises subtotals and totals, above or below their rows, chiefly by their arithmetic.

A row is a total if the evidence makes chance unlikely: the digits that its figures share with the
sums of a run of rows, the cells that it leaves blank, and its label. A date or a code of its own
speaks against it. Runs start only at the table's start, a heading, a gap or an earlier total, so
a long file offers no more coincidences than a short one.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from lakedock.readers.grid.cell_kinds import TYPED, char_pattern, kind_of
from lakedock.readers.grid.figures import ColumnSum
from lakedock.readers.grid.layout import LABEL_COLUMNS, Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.sums import MOST_ROUNDING, Match, Stated, Sums, match, stated_in
from lakedock.readers.grid.total_words import Word, is_firm, other_words, total_word, words_of

_ENOUGH = 7
_WORD_POINTS = {Word.NONE: 0, Word.MENTIONED: 3, Word.ALONE: 6}
_ROWS_REMEMBERED = 1000
_NEAREST = 20
_BREAKS_REMEMBERED = 6
_MOST_FORMS = 1000
_NEARLY = 0.9
_TINY = 1e-6

# What a report's totals have in common: the columns that they leave blank, and a word or "".
_Form = tuple[tuple[int, ...], str]
_PLAIN: _Form = ((), "")


class Total(NamedTuple):
    stated: Sequence[Stated]
    run: Sums | None  # The rows that it restates. None stands for all, which are yet to come.


class _Candidate(NamedTuple):
    line: Line
    stated: Sequence[Stated]
    word: Word
    label: str
    shape: tuple[int, ...]  # The columns that it leaves blank, or fills with words for numbers.
    details: Sequence[int]  # The columns in which it has a value of its own, besides its label.
    is_named: bool  # One of those is a date, a code or a firm's name.

    def forms(self) -> list[_Form]:
        words = words_of(self.label)
        return [(self.shape, word) for word in ([*words, ""] if self.shape else words)]


class TotalFinder:
    """Give it each line in order: `find` says if it is a total, and `add` takes it as data."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._width = len(layout.figures)
        self.all = Sums.of((), self._width)
        self.largest = [0.0] * self._width
        self._recent: deque[Line] = deque(maxlen=min(_ROWS_REMEMBERED, layout.rows_held))
        # Where the run of each level of nested totals starts, from the outermost.
        self._levels: list[tuple[int, Sums]] = [(1_000_000, self.all.copy())]
        self._breaks: deque[Sums] = deque(maxlen=_BREAKS_REMEMBERED)
        self._heading = ""
        self._group_starts = {0}  # The counts of rows at which a total above its rows can stand.
        self.opens_groups = False  # Each group starts with its sums, in a row like any other.
        self.has_totals_above = False  # Of groups, which may come anywhere.
        self._forms: Counter[_Form] = Counter()
        self._known_words: set[str] = set()

    def learn(self, lines: Sequence[Line]) -> None:
        """Learn the form of this report's totals from rows that add up time and again."""
        self.opens_groups = self._width > 0 and self._each_group_opens_with_its_sum(lines)
        trial = TotalFinder(self._layout)
        sums: dict[_Form, list[tuple[float, int]]] = defaultdict(list)
        ahead = deque(lines)
        while ahead and self._width:
            line = ahead.popleft()
            if line.reason or not line.has_figures():
                trial.mark_break()
                continue
            row = trial._candidate(line, ahead) if trial._is_near_a_sum(line) else None
            is_open = row and not row.details
            found = row and is_open and trial._best_match(row, ahead, ended=True, wide=False)
            if row and found and (found.addends > 1 or row.shape):
                trial._close(found.run, is_above=found.is_below)
                for form in row.forms() + [_PLAIN] * (not (row.shape or row.word)):
                    sums[form].append((row.stated[-1].value, found.points * (found.addends > 1)))
            else:
                trial.add(line)
        # Totals that are written like any row must be the more striking in their arithmetic.
        plain = dict(sums.pop(_PLAIN, ()))
        if sum(points > _ENOUGH // 2 for points in plain.values()) > 1:
            self._forms[_PLAIN] = len(plain) * (sum(plain.values()) >= _ENOUGH * 1.5)
        for (shape, word), hits in sums.items():
            points = sum(dict(hits).values()) + 2 * bool(shape)
            if len(hits) > 1 and points >= _ENOUGH - 1:
                alike = sum(self._has_form(line, shape, word) for line in lines if not line.reason)
                if len(hits) * 2 > alike:
                    self._forms[shape, word] = len(hits)
                    self._known_words.add(word)
        self._known_words.discard("")

    def _each_group_opens_with_its_sum(self, lines: Sequence[Line]) -> bool:
        """Whether the lines are groups that each start with their sums, as in a pivot table."""
        trial = TotalFinder(self._layout)
        trial.opens_groups = True
        ahead = deque(line for line in lines if not line.reason)
        found: list[Match] = []
        while len(ahead) > 1 and (
            below := trial._match_below(trial._candidate(ahead.popleft(), ahead), ahead, True)
        ):
            found.append(below)
            for _ in range(below.run.rows):
                trial.add(ahead.popleft())
        points = sum(each.points for each in found if each.addends > 1)
        if len(ahead) == 1 and match(stated_in(ahead[0], self._layout.figures), trial.all, ()):
            points += _WORD_POINTS[ahead[0].word]
        is_whole = len(ahead) <= 1 or len(found) >= _ENOUGH
        return is_whole and len(found) > 1 and points >= _ENOUGH

    def add(self, line: Line) -> None:
        self.all.add(line.figures)
        self._recent.appendleft(line)
        for at, value in enumerate(line.figures):
            if value and abs(value) > self.largest[at]:
                self.largest[at] = abs(value)

    def add_block(self, rows: int, columns: Sequence[ColumnSum]) -> None:
        self._recent.clear()
        self.all.rows += rows
        for at, column in enumerate(columns):
            self.all.sums[at] += column.sum
            self.all.addends[at] += column.values
            self.largest[at] = max(self.largest[at], column.largest)

    def may_be_in(self, columns: Sequence[ColumnSum]) -> bool:
        """Whether a block has a figure large enough to be the sum of the rows before it."""
        open_run = self.all.since(self._levels[-1][1])
        has_totals = len(self._levels) > 1
        return any(
            column.largest >= abs(total) * _NEARLY and column.largest > largest * (not has_totals)
            for column, total, largest in zip(columns, open_run.sums, self.largest, strict=True)
        )

    @property
    def has_found_any(self) -> bool:
        return bool(self._forms) or len(self._levels) > 1

    def mark_break(self, heading: str = "") -> None:
        """Note that a new group of rows may start here."""
        self._heading = heading or self._heading
        if not self._breaks or self._breaks[0].rows != self.all.rows:
            self._breaks.appendleft(self.all.copy())
        self._group_starts = {each for each in self._group_starts if each > self.all.rows}
        self._group_starts.add(self.all.rows)

    def find(self, line: Line, ahead: Sequence[Line], ended: bool) -> Total | None:
        """`ahead` has the next lines, and `ended` says that no more come after them."""
        is_last = ended and all(each.reason for each in ahead)
        at_edge = is_last or not self.all.rows
        if self.opens_groups and self.all.rows >= max(self._group_starts):
            row = self._candidate(line, ahead)
            if below := self._match_below(row, ahead, ended):
                return Total(row.stated, self._close(below.run, is_above=True))
        stands_out = line.word or line.blanks or at_edge or None in line.figures
        is_open = stands_out or self._forms[_PLAIN]
        may_be_total = is_open and ((stands_out and self._forms) or self._is_near_a_sum(line))
        if not (may_be_total or (self._known_words and self._is_known(line))):
            return None
        row = self._candidate(line, ahead)
        if row.word is not Word.ALONE and (row.is_named or not row.stated):
            return None
        known = [form for form in row.forms() if self._forms[form] > 1]
        found = self._best_match(row, ahead, ended=ended, wide=bool(row.word or known))
        is_usual = known and (not row.details or (row.word is Word.ALONE and not row.is_named))
        if found and (is_usual or self._is_proof(row, found, at_edge=at_edge)):
            if len(self._forms) < _MOST_FORMS:
                self._forms.update(row.forms())
            return Total(row.stated, self._close(found.run, is_above=found.is_below))
        is_known = any(word or not row.label for _, word in known)
        if row.details or not (row.word or is_known):
            return None
        return self._by_label(row, ahead, is_last=is_last, is_known=is_known)

    def is_doubtful(self, line: Line) -> bool:
        """Whether the table's last row, which was not proved to be a total, may yet be one."""
        if line.word is Word.ALONE and line.word_at == line.record.filled()[0]:
            return True
        row = self._candidate(line, ())
        if row.details or (row.word and row.shape):
            return not row.details
        found = match(row.stated, self.all, list(islice(self._recent, _NEAREST)))
        return bool(found and found.addends > 2 and found.points > 3 and row.label)

    def _is_near_a_sum(self, line: Line) -> bool:
        """A quick test, which nearly all rows fail, and no total that its figures can prove."""
        if line.word or self.all.rows in self._group_starts:
            return True
        for start in (*self._breaks, *(sums for _, sums in self._levels)):
            for value, now, then in zip(line.figures, self.all.sums, start.sums, strict=True):
                if value and abs(now - then - value) <= abs(value) * MOST_ROUNDING * 1.1:
                    return True
        return False

    def _has_form(self, line: Line, shape: tuple[int, ...], word: str) -> bool:
        labels = (line.cell(at) for at in self._layout.text_columns)
        has_word = not word or any(word in words_of(label) for label in labels)
        return has_word and {*line.blanks, *line.misplaced(self._layout)} == {*shape}

    def _is_known(self, line: Line) -> bool:
        labels = (line.cell(at) for at in self._layout.text_columns)
        return any(not self._known_words.isdisjoint(words_of(label)) for label in labels)

    def _candidate(self, line: Line, ahead: Sequence[Line]) -> _Candidate:
        layout = self._layout
        beside = [*islice(self._recent, 1), *islice(ahead, 1)]
        misplaced = line.misplaced(layout)
        own = [
            at
            for at in sorted({*layout.text_columns, *misplaced})
            if (cell := line.cell(at))
            and all(cell != each.cell(at) or each.word_at == at for each in beside)
        ]
        label_at = line.word_at if line.word else next(iter(own), -1)
        if label_at < 0:  # The label of each group's total may be the same.
            label_at = next((at for at in layout.text_columns if line.cell(at)), -1)
        label = line.cell(label_at)
        details = [at for at in own if at != label_at and not total_word(line.cell(at))]
        is_named = any(kind_of(line.cell(at)) in TYPED for at in own)
        if not line.word and label_at in own and any(map(str.isdigit, label)):
            is_named |= any(char_pattern(label) == char_pattern(e.cell(label_at)) for e in beside)
        word = line.word
        if word is Word.MENTIONED and (line.word_at in misplaced or self._names_group(label)):
            word = Word.ALONE
        is_named |= word is Word.MENTIONED and is_firm(label)
        details += [label_at] * (is_named and not details)
        shape = tuple(sorted({*line.blanks, *misplaced}))
        return _Candidate(
            line, stated_in(line, layout.figures), word, label, shape, details, is_named
        )

    def _names_group(self, label: str) -> bool:
        """Whether the label is like `North Total` below rows or a heading that say `North`."""
        cells = [c for line in islice(self._recent, 1) for c in line.record.cells[:LABEL_COLUMNS]]
        words = other_words(label)
        return any(words == words_of(each) for each in (self._heading, *cells) if each)

    def _is_proof(self, row: _Candidate, found: Match, *, at_edge: bool) -> bool:
        if not (row.word or row.shape or row.details) and self._forms[_PLAIN]:
            return found.addends > 1 and found.points > _ENOUGH // 2
        if not (row.word or row.shape or at_edge):
            return False
        # A blank says nothing where rows have such blanks too, and little in a column of figures.
        usual = {at for line in islice(self._recent, _NEAREST) for at in line.blanks}
        shape = sum(2 if at in self._layout.text_columns else 1 for at in {*row.shape} - usual)
        shape += 2 * any(row.line.cell(at) for at in row.shape)
        points = found.points + _WORD_POINTS[row.word] + at_edge + min(shape, 4)
        if row.details:
            points -= 4 if row.word is Word.ALONE else 8
        if row.word is Word.ALONE:
            fewest = 2 if row.details else 1
        else:
            fewest = 2 if row.word or shape > 1 else 3
        return points >= _ENOUGH and found.addends >= fewest and bool(row.label or row.shape)

    def _best_match(
        self, row: _Candidate, ahead: Sequence[Line], *, ended: bool, wide: bool
    ) -> Match | None:
        if not row.stated:
            return None
        nearest = list(islice(self._recent, _NEAREST))
        runs = self._runs_above(row, wide)
        found = [each for run in runs if run.rows and (each := match(row.stated, run, nearest))]
        best = max(found, key=lambda each: (each.addends > 1, each.points), default=None)
        if (not best or best.addends == 1) and (row.word or self.all.rows in self._group_starts):
            below = self._match_below(row, ahead, ended)
            return below if below and (below.addends > 1 or not best) else best
        return best

    def _match_below(self, row: _Candidate, ahead: Sequence[Line], ended: bool) -> Match | None:
        nearest, single = list(islice(ahead, _NEAREST)), None
        for run in self._runs_below(row, ahead, ended) if row.stated else ():
            if below := match(row.stated, run, nearest):
                if below.addends > 1 or self.opens_groups:
                    return below._replace(is_below=True)
                single = single or below._replace(is_below=True)
        return single

    def _runs_above(self, row: _Candidate, wide: bool) -> Iterator[Sums]:
        for start in (*self._breaks, *(sums for _, sums in reversed(self._levels))):
            yield self.all.since(start)
        if not (wide and self._recent):
            return
        # A group of one row may have had no total, so try the rows that share the last one's key.
        last, line = self._recent[0], row.line
        for at in self._layout.text_columns[:2]:
            if key := last.cell(at):
                group = takewhile(lambda each: each.cell(at) == key, self._recent)  # noqa: B023
                yield Sums.of(group, self._width)
        if row.word is Word.ALONE and row.details and not row.is_named:
            # In a table by region and sex, `Total, Women` adds up every region's row for women.
            alike = (e for e in self._recent if all(e.cell(n) == line.cell(n) for n in row.details))
            yield Sums.of(alike, self._width)

    def _runs_below(self, row: _Candidate, ahead: Sequence[Line], ended: bool) -> Iterator[Sums]:
        """Yield the sums down to each later row that may be a total too, and then to the end."""
        run, rows = Sums.of((), self._width), 0
        first, words = row.stated[-1], set(words_of(row.label))
        at = next((n for n in self._layout.text_columns if row.line.cell(n) == row.label), -1)
        for line in ahead:
            is_alike = (
                line.word
                or not set(line.blanks).isdisjoint(row.shape)
                or (words and not row.shape and line.cell(at) == row.label)
            )
            if line.reason or is_alike or line.after_gap or self.opens_groups:
                if run.rows > rows:
                    yield run.copy()
                rows = run.rows
            if not (line.reason or is_alike):
                run.add(line.figures)
                if self.all.rows and abs(run.sums[first.position]) > 3 * abs(first.value):
                    return
        if ended and run.rows > rows:
            yield run

    def _by_label(
        self, row: _Candidate, ahead: Sequence[Line], *, is_last: bool, is_known: bool
    ) -> Total | None:
        """Judge a row that is labelled as a total, but whose figures do not add up."""
        is_first = not self.all.rows
        run = self.all.since(self._levels[-1][1])
        if is_first:
            run = Sums.of((each for each in ahead if not (each.reason or each.word)), self._width)
        elif not run.rows or (is_last and _is_nearer(row.stated, self.all, run)):
            run = self.all.copy()
        is_large = any(
            abs(each.value) >= abs(run.sums[each.position]) * _NEARLY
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
            is_total = bool(is_last or is_first or is_apart or is_misplaced or is_large or is_known)
        else:
            is_total = is_known or (is_large and (is_first or is_last) and run.rows > 2)
        if not is_total:
            return None
        return Total(row.stated, None if is_first else self._close(run, is_above=False))

    def _close(self, run: Sums, *, is_above: bool) -> Sums:
        """Note that a total of `run` stands here, and return the run."""
        self.mark_break()
        if is_above:
            self.has_totals_above |= self.all.rows > 0
            self._group_starts.add(self.all.rows + run.rows)
            return run
        start = self.all.rows - run.rows
        level = 1 + max((n for n, sums in self._levels if sums.rows > start), default=-1)
        self._levels = [(n, sums) for n, sums in self._levels if sums.rows <= start and n > level]
        self._levels.append((level, self.all.copy()))
        return run


def _is_nearer(stated: Sequence[Stated], run: Sums, other: Sums) -> bool:
    return any(
        abs(each.value - run.sums[each.position]) < abs(each.value - other.sums[each.position])
        for each in stated[-1:]
    )
