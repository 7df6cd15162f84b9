"""Finds the parts that repeat or add up the others, whose figures would count twice."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lakedock.errors import FileError
from lakedock.names import ERROR
from lakedock.notices import Code, Notices
from lakedock.readers.parts.bundle import Entry
from lakedock.readers.parts.date_orders import add_orders
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract, batch_schema, to_batches
from lakedock.types.parts import Doubt, LeftOut, part_name

_SUMMARY = re.compile(
    r"(?<![^\W\d_])(summary|totals?|overview|recap|ytd|consolidated|combined|all|pivot|gesamt"
    r"|summe|zusammenfassung|übersicht|resumen|résumé|synthèse|riepilogo|totaal|totale)(?![^\W\d_])",
    re.IGNORECASE,
)
# A firm or a place can have one of the words above in its name, but hardly these.
_PLAIN_SUMMARY = re.compile(r"\b(summary|recap|pivot)\b|^\W*(grand )?totals?(\.\w+)?\W*$", re.I)
_PERIOD = re.compile(r"\b(q[1-4]|h[12]|quarter|year|annual|fy ?[0-9]*|by \w+)\b", re.I)
_COPY = re.compile(r"\([0-9]\)|\b(copy|old|backup)\b", re.I)
_NOT_ACTUAL = re.compile(
    r"(?<![^\W\d_])(example|sample|template|budget|forecast|plan|prior)s?(?![^\W\d_])", re.I
)
_ADVICE = "If it should not count, leave it out on the file's page."
_MOST_FOR_RUNS = 60
_AMBIGUOUS = r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_AMOUNT = r"^[-(]?\p{Sc}?\s?-?[0-9][0-9., ]{0,20}\s?\p{Sc}?\)?$"
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"
_SAMPLE = 100
_CHANCE_DIGITS = 4  # Sums with fewer digits than this often agree by chance.


class Tally(NamedTuple):
    rows: NDArray[np.int64]  # A hash of each row of data.
    sums: dict[str, float]  # By key, for the columns of numbers.
    size: int
    decimal: str
    is_ambiguous: bool  # It has a number such as 1.250.
    date_orders: dict[str, tuple[str, ...]]  # See `Part`.


def is_named_as_summary(entry: Entry) -> bool:
    return _is_named(entry, _SUMMARY)


def _own_name(entry: Entry) -> str:
    name = entry.sheet if entry.sheet is not None else (entry.member or "").split("/")[-1]
    return name.replace("_", " ")


def tally(extract: Extract, keys: Mapping[str, int], settings: ReadingSettings) -> Tally:
    hashes, size = [np.empty(0, np.int64)], 0
    sums: dict[str, float] = {}
    date_orders: dict[str, tuple[str, ...]] = {}
    is_ambiguous = False
    decimal = settings.decimal or ("," if extract.semicolons else ".")
    for batch in to_batches(extract.rows, batch_schema([*map(str, range(len(keys)))])):
        size += batch.nbytes
        data = batch.filter(batch[ERROR].is_null())
        cells = {key: pc.utf8_trim_whitespace(data[keys[key]]) for key in sorted(keys)}
        # Empty cells are left out, since parts can differ in their optional columns.
        named = [
            pc.if_else(pc.equal(each, ""), "", pc.binary_join_element_wise("\0" + key, each, "\0"))
            for key, each in cells.items()
        ]
        lines = pc.binary_join_element_wise(*named, "", null_handling="replace").to_pylist()
        hashes.append(np.fromiter(map(hash, lines), np.int64, len(lines)))
        for key, column in cells.items():
            add_orders(date_orders, key, column)
            if key in sums or pc.match_substring_regex(column[:_SAMPLE], _AMOUNT).true_count:
                sums[key] = sums.get(key, 0) + _sum(column, decimal)
                is_ambiguous = (
                    is_ambiguous or pc.match_substring_regex(column, _AMBIGUOUS).true_count > 0
                )
    return Tally(np.concatenate(hashes), sums, size, decimal, is_ambiguous, date_orders)


def check_decimal_marks(tallies: Mapping[Entry, Tally], settings: ReadingSettings) -> None:
    """One part must not settle what 1.250 means in another that was written by other rules."""
    texts = {entry: each for entry, each in tallies.items() if entry.format == "delimited"}
    if settings.decimal is None and len({each.decimal for each in texts.values()}) > 1:
        for entry in (entry for entry, each in texts.items() if each.is_ambiguous):
            raise FileError(
                f"{part_name(entry.member, entry.sheet)} has numbers that can be read in two ways, "
                "and another separator than other members have. Upload each kind on its own.",
                code="decimal",
            )


def judge(
    tallies: Mapping[Entry, Tally], kept: Collection[Entry], notices: Notices, keeps_repeats: bool
) -> tuple[dict[Entry, LeftOut], dict[Entry, Doubt]]:
    """Return the parts to leave out and those to ask about, and warn of slighter doubts."""
    rest = {entry: each for entry, each in tallies.items() if len(each.rows)}
    # Of two parts that repeat each other, the later one is taken for the copy.
    suspects = sorted(
        (entry for entry in rest if entry not in kept),
        key=lambda entry: (is_named_as_summary(entry), _is_named(entry, _COPY), entry.number),
        reverse=True,
    )
    left_out: dict[Entry, LeftOut] = {}
    doubts: dict[Entry, str] = {}
    asked: dict[Entry, Doubt] = {}
    for entry in suspects:
        if (verdict := _as_summary(entry, rest)) is LeftOut.SUMMARY:
            left_out[entry] = verdict
            del rest[entry]
        elif isinstance(verdict, Doubt):
            asked[entry] = verdict
        elif verdict:
            doubts[entry] = verdict

    kinds = {entry: _kind_of_figures(entry) for entry in rest}
    if len(set(kinds.values())) > 1:
        asked |= {entry: Doubt.NOT_ACTUAL for entry in suspects if kinds.get(entry)}

    every_row = np.concatenate([np.empty(0, np.int64), *(each.rows for each in rest.values())])
    hashes, counts = np.unique(every_row, return_counts=True)
    for entry in (each for each in suspects if each in rest):
        own, own_counts = np.unique(rest[entry].rows, return_counts=True)
        places = np.searchsorted(hashes, own)
        share = np.minimum(own_counts, counts[places] - own_counts).sum() / own_counts.sum()
        # Without `keeps_repeats` silver drops the repeats, and a merge still sees their order.
        is_edited_copy = 1 / 2 < share < 1 and _is_named(entry, _COPY)
        if (share == 1 and keeps_repeats) or is_edited_copy or _is_in_another_format(entry, rest):
            left_out[entry] = LeftOut.COPY
        elif share == 1:
            doubts[entry] = "the other parts have all its rows, so they count once."
            asked.pop(entry, None)
        elif share > 1 / 2:
            doubts[entry] = f"most of its rows are in other parts too, as in a copy. {_ADVICE}"
        else:
            continue
        counts[places] -= own_counts
        del rest[entry]
    asked = {entry: doubt for entry, doubt in asked.items() if entry not in left_out}
    for entry in (each for each in doubts if each not in left_out and each not in asked):
        name = part_name(entry.member, entry.sheet)
        notices.add(Code.OVERLAPPING_PARTS, f"{name} was loaded, but {doubts[entry]}")
    return left_out, asked


def _as_summary(entry: Entry, parts: Mapping[Entry, Tally]) -> LeftOut | Doubt | str | None:
    """SUMMARY, or in words why it may be one."""
    part, others = parts[entry], [other for other in parts if other is not entry]
    unnamed = [other for other in others if not is_named_as_summary(other)]
    plain = [parts[other] for other in unnamed if not _is_named(other, _PERIOD)]
    if is_named_as_summary(entry) and unnamed:
        is_plain = [other for other in parts if _is_named(other, _PLAIN_SUMMARY)] == [entry]
        digits = _agreeing_digits(part, [parts[other] for other in unnamed])
        if is_plain or digits or _digits_of_a_run(part, plain) >= _CHANCE_DIGITS:
            return LeftOut.SUMMARY
        return Doubt.SUMMARY
    if _is_named(entry, _PERIOD) and _digits_of_a_run(part, plain) >= _CHANCE_DIGITS:
        return LeftOut.SUMMARY
    if digits := _agreeing_digits(part, [parts[other] for other in others]):
        if digits >= _CHANCE_DIGITS * (1 if len(others) > 1 else 2):
            return LeftOut.SUMMARY
        return f"its figures add up to those of the other parts, as in a summary. {_ADVICE}"
    return None


def _kind_of_figures(entry: Entry) -> frozenset[str]:
    """Such as budget or forecast, by the name of the sheet or of its workbook in a zip."""
    name = part_name((entry.member or "").split("/")[-1], entry.sheet)
    return frozenset(word.lower() for word in _NOT_ACTUAL.findall(name))


def _is_named(entry: Entry, words: re.Pattern[str]) -> bool:
    return words.search(_own_name(entry)) is not None


def _is_in_another_format(entry: Entry, parts: Mapping[Entry, Tally]) -> bool:
    """Such as orders.xlsx beside orders.csv, whose dates and numbers are spelt differently."""

    def outline(each: Entry) -> tuple[object, ...]:
        sums = {key: round(total, 2) for key, total in parts[each].sums.items()}
        return (each.member or "").rpartition(".")[0], len(parts[each].rows), sums

    twins = (other for other in parts if other.format != entry.format)
    return bool(parts[entry].sums) and any(outline(other) == outline(entry) for other in twins)


def _digits_of_a_run(part: Tally, others: list[Tally]) -> int:
    """As a quarter adds up three neighbouring months."""
    ends = range(1, len(others) + 1) if len(others) <= _MOST_FOR_RUNS else ()
    runs = (others[start:end] for end in ends for start in range(end))
    return max(_agreeing_digits(part, run) for run in (others, *runs))


def _agreeing_digits(part: Tally, others: list[Tally]) -> int:
    """The digits of the sums that a shorter part shares with the others together."""
    if len(part.rows) >= sum(len(each.rows) for each in others):
        return 0
    return sum(
        len(f"{abs(total):.2f}".replace(".", "").strip("0"))
        for key, total in part.sums.items()
        if abs(total - sum(each.sums.get(key, 0) for each in others)) < 0.0051
    )


def _sum(column: pa.Array, decimal: str) -> float:
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # Plain numbers need no pattern, which is far slower.
            numbers = column.cast(pa.float64())
            return float(pc.sum(numbers.filter(pc.is_finite(numbers))).as_py() or 0)
    amounts = column.filter(pc.match_substring_regex(column, _AMOUNT))
    plain = pc.replace_substring_regex(
        pc.replace_substring(amounts, "(", "-"), f"[^-0-9{decimal}]", ""
    )
    plain = pc.replace_substring(plain, ",", ".")
    numbers = plain.filter(pc.match_substring_regex(plain, _NUMBER)).cast(pa.float64())
    return float(pc.sum(numbers).as_py() or 0)
