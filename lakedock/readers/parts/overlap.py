"""Finds the parts that repeat or add up the others, whose figures would count twice."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lakedock.names import ERROR
from lakedock.notices import Code, Notices
from lakedock.readers.parts.bundle import Entry
from lakedock.readers.reading_settings import ReadingSettings
from lakedock.readers.rows import Extract, batch_schema, to_batches
from lakedock.types.parts import LeftOut, part_name

_SUMMARY = re.compile(
    r"(?<![^\W\d_])(summary|totals?|overview|recap|ytd|consolidated|combined|all|pivot|gesamt"
    r"|summe|zusammenfassung|übersicht|resumen|résumé|synthèse|riepilogo|totaal|totale)(?![^\W\d_])",
    re.IGNORECASE,
)
# A firm or a place can have one of the words above in its name, but hardly these.
_PLAIN_SUMMARY = re.compile(r"\b(summary|recap|pivot)\b|^\W*(grand )?totals?(\.\w+)?\W*$", re.I)
_AMOUNT = r"^[-(]?\p{Sc}?\s?-?[0-9][0-9., ]{0,20}\s?\p{Sc}?\)?$"
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"
_SAMPLE = 100
_CHANCE_DIGITS = 4  # Sums with fewer digits than this often agree by chance.


class Tally(NamedTuple):
    rows: NDArray[np.int64]  # A hash of each row of data.
    sums: dict[str, float]  # By key, for the columns of numbers.
    size: int


def is_named_as_summary(entry: Entry) -> bool:
    return _SUMMARY.search(_own_name(entry)) is not None


def _own_name(entry: Entry) -> str:
    name = entry.sheet if entry.sheet is not None else (entry.member or "").split("/")[-1]
    return name.replace("_", " ")


def tally(extract: Extract, keys: Mapping[str, int], settings: ReadingSettings) -> Tally:
    hashes, size = [np.empty(0, np.int64)], 0
    sums: dict[str, float] = {}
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
            if key in sums or pc.match_substring_regex(column[:_SAMPLE], _AMOUNT).true_count:
                sums[key] = sums.get(key, 0) + _sum(column, decimal)
    return Tally(np.concatenate(hashes), sums, size)


def judge(
    tallies: Mapping[Entry, Tally], kept: Collection[Entry], notices: Notices, keeps_repeats: bool
) -> dict[Entry, LeftOut]:
    """Return the parts to leave out, and warn of those that load although they are in doubt."""
    hashes, counts = np.unique(
        np.concatenate([t.rows for t in tallies.values()]), return_counts=True
    )
    left_out: dict[Entry, LeftOut] = {}
    rest = {entry: each for entry, each in tallies.items() if len(each.rows)}

    def warn(entry: Entry, doubt: str) -> None:
        name = part_name(entry.member, entry.sheet)
        notices.add(Code.OVERLAPPING_PARTS, f"{name} was loaded, but {doubt}")

    advice = "If it should not count, leave it out on the file's page."
    # Of two parts that repeat each other, the later one is taken for the copy.
    suspects = sorted(rest, key=lambda e: (is_named_as_summary(e), e.number), reverse=True)
    for entry in (each for each in suspects if each not in kept):
        own, own_counts = np.unique(rest[entry].rows, return_counts=True)
        places = np.searchsorted(hashes, own)
        repeated = int(np.minimum(own_counts, counts[places] - own_counts).sum())
        if repeated == len(rest.pop(entry).rows):
            # Otherwise silver drops the repeats, and a merge by key still sees their order.
            if keeps_repeats:
                left_out[entry] = LeftOut.COPY
            else:
                warn(entry, "the other parts have all its rows, so they count once.")
        elif repeated * 2 > len(tallies[entry].rows):
            warn(entry, f"most of its rows are in other parts too, as in a copy. {advice}")
        else:
            rest[entry] = tallies[entry]
            continue
        counts[places] -= own_counts

    for entry in (each for each in suspects if each in rest and each not in kept):
        others = [each for other, each in rest.items() if other is not entry]
        digits, is_named = _agreeing_digits(rest[entry], others), is_named_as_summary(entry)
        is_shorter = len(rest[entry].rows) < sum(len(each.rows) for each in others)
        stands_out = is_named and not all(map(is_named_as_summary, rest))
        adds_up = is_shorter and len(others) > 1 and digits >= _CHANCE_DIGITS
        if adds_up or (stands_out and (digits or _PLAIN_SUMMARY.search(_own_name(entry)))):
            left_out[entry] = LeftOut.SUMMARY
            del rest[entry]
        elif digits and is_shorter:
            warn(
                entry, f"its figures add up to those of the other parts, as in a summary. {advice}"
            )
        elif stands_out:
            warn(entry, f"its name is that of a summary. {advice}")
    return left_out


def _agreeing_digits(part: Tally, others: list[Tally]) -> int:
    """The most digits in a sum of the part's that is also the sum of the others. 0 if none is."""
    agreeing = [
        len(f"{abs(total):.2f}".replace(".", "").strip("0"))
        for key, total in part.sums.items()
        if abs(total - sum(each.sums.get(key, 0) for each in others)) < 0.0051
    ]
    return max(agreeing, default=0)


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
