"""Learns how a report writes its totals, from rows that add up time and again."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from lakedock.readers.grid.candidates import Form
from lakedock.readers.grid.layout import Layout
from lakedock.readers.grid.lines import Line
from lakedock.readers.grid.runs import Runs
from lakedock.readers.grid.sums import Match, match, stated_in
from lakedock.readers.grid.total_words import Word, words_of

ENOUGH = 7  # The points that prove a total.
WORD_POINTS = {Word.NONE: 0, Word.MENTIONED: 3, Word.ALONE: 6}
PLAIN: Form = ((), "")  # The form of totals that are written like any row.
PLAIN_POINTS = 4  # What each of those needs.

_MANY_GROUPS = 7


def learn_forms(lines: Sequence[Line], layout: Layout) -> Counter[Form]:
    """Count the totals of each form that chance would not explain."""
    forms: Counter[Form] = Counter()
    for form, hits in _rows_that_add_up(lines, layout).items():
        points = list(dict(hits).values())  # The same sum twice is no more evidence than once.
        if form == PLAIN:
            is_form = sum(each >= PLAIN_POINTS for each in points) > 1 and sum(points) > ENOUGH + 3
        else:
            is_form = len(hits) > 1 and sum(points) + 2 * bool(form[0]) >= ENOUGH - 1
            is_form = is_form and len(hits) * 2 > sum(_has(form, each, layout) for each in lines)
        if is_form:
            forms[form] = len(hits)
    return forms


def _rows_that_add_up(lines: Sequence[Line], layout: Layout) -> dict[Form, list[tuple[float, int]]]:
    """Take each row that adds up for a total, and give its sum and its points by its forms."""
    runs, ahead = Runs(layout), deque(lines)
    hits: dict[Form, list[tuple[float, int]]] = defaultdict(list)
    while ahead:
        line = ahead.popleft()
        if line.reason or not line.has_figures():
            runs.mark_break()
            continue
        if runs.may_end_at(line) and not (row := runs.candidate(line, ahead)).details:
            found = runs.best_match(row, ahead, ended=True, by_keys=False)
            if found and (found.addends > 1 or row.shape):
                runs.close(found.run, is_below=found.is_below)
                for form in row.forms() + ([] if row.shape or row.word else [PLAIN]):
                    hits[form].append((row.stated[-1].value, _points([found])))
                continue
        runs.add(line)
    return hits


def groups_open_with_sums(lines: Sequence[Line], layout: Layout) -> bool:
    """Whether the lines are groups that each start with their sums, as in a pivot table."""
    runs = Runs(layout, opens_groups=True)
    ahead = deque(line for line in lines if not line.reason)
    found: list[Match] = []
    while len(ahead) > 1:
        row = runs.candidate(ahead.popleft(), ahead)
        # A journal's entries balance too, but each of their rows has a side or a code of its own.
        if row.details or not (below := runs.match_below(row, ahead, ended=True)):
            break
        found.append(below)
        for _ in range(below.run.rows):
            runs.add(ahead.popleft())
    points = _points(found)
    if len(ahead) == 1 and match(stated_in(ahead[0], layout.figures), runs.all, ()):
        points += WORD_POINTS[ahead[0].word]
    sums = sum(each.addends > 1 for each in found)
    is_whole = len(ahead) <= 1 or len(found) >= _MANY_GROUPS
    return is_whole and sums > 1 and sums * 2 >= len(found) and points >= ENOUGH


def _points(found: Sequence[Match]) -> int:
    return sum(each.points for each in found if each.addends > 1)


def _has(form: Form, line: Line, layout: Layout) -> bool:
    shape, word = form
    if line.reason or {*line.blanks, *line.misplaced(layout)} != {*shape}:
        return False
    return not word or any(word in words_of(line.cell(at)) for at in layout.text_columns)
