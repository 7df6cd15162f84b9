"""Phrases that messages about columns share."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from lakedock.notices import listed

_MOST_PAIRED = 30
_LIKELY = 0.6


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def column_difference(missing: Sequence[str], unexpected: Sequence[str]) -> str:
    """Sentences that list both kinds of column, and pair those that look renamed."""
    sentences = []
    if missing:
        sentences.append(f"Missing: {listed(missing)}.")
    if unexpected:
        sentences.append(f"Unexpected: {listed(unexpected)}.")
    if renames := likely_renames(missing[:_MOST_PAIRED], unexpected[:_MOST_PAIRED]):
        guesses = ", ".join(f"{sent} may be {wanted}" for wanted, sent in renames)
        sentences.append(f"Likely renamed: {guesses}.")
    return " ".join(sentences)


def likely_renames(missing: Sequence[str], unexpected: Sequence[str]) -> list[tuple[str, str]]:
    if len(missing) == len(unexpected) == 1:
        return [(missing[0], unexpected[0])]
    pairs = [(wanted, sent) for wanted in missing for sent in unexpected]
    renames: dict[str, str] = {}
    for wanted, sent in sorted(pairs, key=lambda pair: -_likeness(*pair)):
        is_free = wanted not in renames and sent not in renames.values()
        if is_free and _likeness(wanted, sent) >= _LIKELY:
            renames[wanted] = sent
    return [(wanted, renames[wanted]) for wanted in missing if wanted in renames]


def _likeness(one: str, other: str) -> float:
    short, long = sorted((one.replace("_", ""), other.replace("_", "")), key=len)
    letters = iter(long)
    # As qty is of quantity.
    abbreviates = len(short) > 2 and short[0] == long[0] and all(c in letters for c in short)
    return max(SequenceMatcher(None, short, long).ratio(), _LIKELY if abbreviates else 0)
