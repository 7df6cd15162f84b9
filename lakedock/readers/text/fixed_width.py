"""Finds the columns of text that is aligned with spaces, and cuts its lines into cells."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from lakedock.readers import limits
from lakedock.readers.grid.cell_kinds import TYPED, CellKind, kind_of
from lakedock.readers.grid.records import Record
from lakedock.readers.text.lines import split_lines

Cutter = Callable[[str], list[str] | None]  # None stands for a row that has slid to the right.
Span = tuple[int, int]

_FILLER = "\ud800"  # It takes the second place of a wide character. No decoded text holds it.
_RULE = re.compile(r" *[-=]+( +[-=]+)+ *")
_ORNAMENT = re.compile(r"[-=_*+~ ]*")
_TIME = re.compile(r" [0-9]{1,2}:[0-9]{2}[0-9:.]*( ?[AP]M)?$")
_SINGLE_SPACE = re.compile(r"(?<=[^ ]) (?=[^ ])")
_TOO_LONG = "A value is too long for its column, and has pushed the others out of theirs."
_SAMPLE_LINES = 1000
_WIDEST_LINE = 5000
_ROWS_FOR_KINDS = 50
_MOST_PARTS, _MOST_WORDS = 3, 4  # Of a single value, and of its column's name.
_ALIGNED = 0.5
_SHORTEST_PACKED = 20


def records(chunks: Iterable[str], cut: Cutter) -> Iterator[Record]:
    lines = (line.rstrip("\r\n") for chunk in chunks for line in split_lines(chunk))
    longest = limits.record_bytes()
    for number, line in enumerate(lines, 1):
        if len(line) * 4 > longest:
            limits.check_record(line, number)
        if (cells := cut(_spaced_out(line))) is None:
            yield Record(number, line.split(), line, _TOO_LONG)
            continue
        yield Record(number, [cell.replace(_FILLER, "").strip(" ") for cell in cells], line)


def by_widths(widths: Sequence[int]) -> Cutter:
    """Text past the last column is a surplus cell, which makes its record a damaged one."""
    limits.check_columns(len(widths))
    edges = [0, *accumulate(widths)]

    def cut(line: str) -> list[str]:
        cells = [line[start:end] for start, end in pairwise(edges)]
        return [*cells, line[edges[-1] :]] if line[edges[-1] :].strip(" ") else cells

    return cut


def by_alignment(sample: str) -> Cutter | None:
    """Find the gaps that run down the sample. Return None if it has no such columns."""
    lines = [_spaced_out(line.rstrip()) for line in split_lines(sample)[:_SAMPLE_LINES]]
    filled = [line for line in lines if not _ORNAMENT.fullmatch(line)]
    if len(filled) < 2 or "\t" in sample or max(map(len, filled)) > _WIDEST_LINE:
        return None
    readings = [gaps for gaps in (_gaps_of_rule(lines), _gaps_of_text(filled)) if gaps]
    if not readings:
        return None
    # A line of dashes may underline only some columns, or only their names.
    cutters = [_cutter(gaps, filled) for gaps in readings]
    cut = max(cutters, key=lambda each: sum(len(each(line) or ()) for line in filled))
    rows = [cut(line) or [line] for line in filled]
    lengths = list(map(len, rows))
    limits.check_columns(max(lengths))
    is_adjacent = lines[lines.index(filled[0]) + 1] == filled[1]
    # In packed records, a gap is only the padding of a field that is seldom full.
    if (is_adjacent and _is_one_named_column(rows)) or (1 in lengths and is_packed(sample)):
        return None
    return cut if len(filled) - lengths.count(1) >= max(len(filled) * _ALIGNED, 2) else None


def _is_one_named_column(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first line names values that have a gap, such as `M1  1AA`, and is no title."""
    name, first, *rest = rows
    if len(name) > 1 or not 1 < len(first) <= _MOST_PARTS or len(name[0].split()) > _MOST_WORDS:
        return False
    if any(kind_of(cell) in TYPED for cell in first):
        return True
    has_figures = any(kind_of(cell) in TYPED for row in rest for cell in row)
    return len(first) == 2 and not has_figures


def is_packed(sample: str) -> bool:
    """Whether the lines look like records whose fields follow each other with no gap."""
    lines = [line.rstrip("\r\n") for line in split_lines(sample)[:_SAMPLE_LINES] if line.strip()]
    body = lines[1:-1] if len(lines) > 4 else lines  # A header or a trailer record may be shorter.
    return (
        len(lines) > 1
        and len({len(line) for line in body}) == 1
        and len(body[0]) >= _SHORTEST_PACKED
        and all(re.search("[0-9]{4}", line) for line in body)
        and re.search("[0-9]{6}" if len(lines[0]) < len(body[0]) else "[0-9]{4}", lines[0])
        is not None
    )


def _spaced_out(line: str) -> str:
    """Give each character the places that it takes on paper, and in an East Asian code page."""
    line = line.replace("\f", "").replace("\xa0", " ")  # A form feed starts a page.
    if line.isascii():
        return line
    return "".join(c + _FILLER if unicodedata.east_asian_width(c) in "WF" else c for c in line)


def _cutter(gaps: Sequence[Span], sample: Sequence[str]) -> Cutter:
    """A line that runs across a gap, as titles and notes do, stays one cell."""
    rows = [cells for line in sample if "  " in line and len(cells := _cut_at(gaps, line)) > 1]
    figures = [
        at
        for at, cells in enumerate(zip(*rows[1:_ROWS_FOR_KINDS], strict=True))
        if sum(kind_of(cell) in TYPED for cell in cells) * 2 > len(cells)
    ]
    are_narrow = all(end - start == 1 for start, end in gaps)

    spans = [_spans(cells) for cells in rows]
    roomy = [row for row in spans if _first_tight(row) is None] or spans
    starts = [{span[0] for span in column if span} for column in zip(*roomy, strict=True)]
    ends = [{span[1] for span in column if span} for column in zip(*roomy, strict=True)]
    last_kinds = {kind_of(row[-1]) for row in rows[1:]} if len(gaps) in figures else set()
    right_edge = max(ends[-1], default=0) if ends else 0

    def is_in_place(cells: list[str]) -> bool:
        """Whether the values after one that fills its column stand where those of other rows do."""
        row = _spans(cells)
        tight = None if are_narrow or not starts else _first_tight(row)
        return tight is None or all(
            span[0] == gaps[at - 1][1]
            or (span[0] in starts[at] if len(starts[at]) <= len(ends[at]) else span[1] in ends[at])
            for at, span in enumerate(row)
            if span and at >= tight
        )

    def cut(line: str) -> list[str] | None:
        cells = _cut_at(gaps, line)
        if len(cells) == 1 or not is_in_place(cells):
            before, _, last = line.rstrip(" ").rpartition("  ")
            is_long = before.strip(" ") and len(line.rstrip(" ")) > right_edge
            return None if is_long and kind_of(last) in last_kinds & set(TYPED) else [line]
        if are_narrow or "  " in line.strip(" "):
            return cells
        # A line with no padding is a sentence, unless it is a row that fills all its columns.
        is_row = figures and all(kind_of(cells[at]) in TYPED for at in figures)
        return cells if is_row else [line]

    return cut


def _spans(cells: Sequence[str]) -> list[Span | None]:
    """Return where each cell's text starts and ends in its line."""
    edges = accumulate(map(len, cells), initial=0)
    return [
        (at + len(cell) - len(cell.lstrip(" ")), at + len(cell.rstrip(" ")))
        if cell.strip(" ")
        else None
        for at, cell in zip(edges, cells, strict=False)
    ]


def _first_tight(spans: Sequence[Span | None]) -> int | None:
    """Return the position of the first cell that only one space parts from the one before."""
    pairs = enumerate(pairwise(spans), 1)
    return next(
        (at for at, (left, right) in pairs if left and right and right[0] - left[1] == 1), None
    )


def _cut_at(gaps: Sequence[Span], line: str) -> list[str]:
    edges = [0]
    padded = line + "  "
    for start, end in gaps:
        # A value may be longer than any in the sample, and reach into the gap from either side.
        at = start if start >= len(line) else padded.find("  ", start - 1, end + 1)
        if at < 0 and (at := padded.rfind(" ", start, end)) < 0:
            return [line]
        edges.append(at)
    cells = [line[start:end] for start, end in pairwise([*edges, len(line)])]
    return cells if "".join(cells[1:]).strip(" ") else cells[:1]


def _gaps_of_rule(lines: Sequence[str]) -> list[Span]:
    """Database tools underline each column's name for the column's whole width."""
    rule = next(
        (line for line in lines if _RULE.fullmatch(line) and "--" in line.replace("=", "-")), ""
    )
    return _between([run.span() for run in re.finditer("[-=]+", rule)])


def _gaps_of_text(lines: Sequence[str]) -> list[Span]:
    padded = [line for line in lines if "  " in line.strip(" ")]
    if len(padded) < 2:
        return []
    ink = _ink(padded)
    # Most lines are rows, so what most have in common is the core of the columns.
    core = ink.sum(axis=0) * 2 > len(padded)
    wide_gaps = [(start, end) for start, end in _between(_runs(core)) if end - start > 1]
    if not wide_gaps:
        return []
    # Add the lines that are most like the core first, and leave out those that would close a gap.
    union = np.zeros_like(core)
    core_ends = dict(_runs(core))
    rows = []
    for at in np.argsort(-(ink & core).sum(axis=1), kind="stable"):
        joined = union | ink[at]
        if at and _has_slid(padded[at], wide_gaps, core_ends):
            continue
        if not any(joined[start:end].all() for start, end in wide_gaps):
            union = joined
            rows.append(int(at))
    if len(rows) < 2:
        return []
    # Details such as a date of printing may come first, so the header has a word for most columns.
    rows.sort()
    most_words = [at for at in rows if len(padded[at].split()) > len(wide_gaps)] or rows
    touching = [at for at in most_words if _touched(ink[at], wide_gaps) > len(wide_gaps) * 0.75]
    first = (touching or most_words)[0]
    below = [padded[at] for at in rows if at > first]
    return _between(_columns(padded[first], below))


def _has_slid(line: str, gaps: Sequence[Span], ends: Mapping[int, int]) -> bool:
    """Whether a value runs across a gap, and what follows is not where other lines have it."""
    if not re.search("[0-9]", line):
        return False  # It may be the header, whose names need not stand as their values do.
    phrases = _SINGLE_SPACE.sub("x", line)
    crossed = [
        at
        for at, (a, b) in enumerate(gaps)
        if len(phrases) > b and " " not in phrases[a - 1 : b + 1]
    ]
    words = [word.span() for word in re.finditer("[^ ]+", line)]
    word_starts, word_ends = {start for start, _ in words}, {end for _, end in words}
    return bool(crossed) and not all(
        start in word_starts or ends[start] in word_ends or not line[start : ends[start]].strip(" ")
        for _, start in gaps[crossed[0] :]
    )


def _touched(ink: np.ndarray, gaps: Sequence[Span]) -> int:
    """Count the stretches between the middles of the gaps in which a line has text."""
    edges = [0, *((start + end) // 2 for start, end in gaps), len(ink)]
    return sum(bool(ink[start:end].any()) for start, end in pairwise(edges))


def _columns(header: str, rows: Sequence[str]) -> list[Span]:
    """Join the stretches of text that belong together, so that each has a name and values."""

    def name(span: Span) -> str:
        return header[slice(*span)].strip(" ")

    def values(span: Span) -> list[str]:
        return [value for row in rows if (value := row[slice(*span)].strip(" "))]

    def belong_together(left: Span, right: Span) -> bool:
        if right[0] - left[1] > 1:  # A name may stand to the left of its numbers.
            return not name(right) and not values(left)
        if not (name(right) and values(left) and values(right)):
            return True
        if "  " in header[max(left[1] - 1, 0) : right[0] + 1]:
            return False
        # One space runs through the name and every value, so only their kinds can tell.
        whole = values((left[0], right[1]))
        return all(kind_of(_TIME.sub("", each)) is CellKind.DATE for each in whole) or not any(
            all(kind_of(each) in TYPED for each in values(side)) for side in (left, right)
        )

    columns: list[Span] = []
    for span in _runs(_ink([header, *rows]).sum(axis=0) > 0):
        if columns and belong_together(columns[-1], span):
            span = columns.pop()[0], span[1]
        columns.append(span)
    return columns


def _ink(lines: Sequence[str]) -> np.ndarray:
    """Return whether each place of each line has a character."""
    width = max(map(len, lines))
    data = "".join(line.ljust(width) for line in lines).encode("ascii", "replace")
    return np.asarray(np.frombuffer(data, np.uint8).reshape(-1, width) != ord(" "))


def _runs(flags: np.ndarray) -> list[Span]:
    return [run.span() for run in re.finditer(b"\x01+", flags.tobytes())]


def _between(spans: Sequence[Span]) -> list[Span]:
    return [(left[1], right[0]) for left, right in pairwise(spans)]
