"""Phrases that messages about columns share."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from lakedock.notices import listed

_MOST_PAIRED = 30
_MISSPELT = 0.85
_FILLERS = {"code", "name", "no", "num", "number", "of", "the"}
_ABBREVIATIONS = {"id": "ident", "no": "num", "nr": "num", "dt": "date"}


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
    pairs = [(wanted, sent) for wanted in missing for sent in unexpected]
    renames: dict[str, str] = {}
    for wanted, sent in sorted(pairs, key=lambda pair: -_likeness(*pair)):
        is_free = wanted not in renames and sent not in renames.values()
        if is_free and _likeness(wanted, sent):
            renames[wanted] = sent
    return [(wanted, renames[wanted]) for wanted in missing if wanted in renames]


def _likeness(one: str, other: str) -> float:
    """0 unless the names have the same words. Letters alone would pair amount and account."""
    words = [name.split("_") for name in (one, other)]
    readings = [words]
    if len(words[0]) != len(words[1]):
        readings.append([[word for word in each if word not in _FILLERS] or each for each in words])
        joined = "".join(words[0]), "".join(words[1])
        if SequenceMatcher(None, *joined).ratio() >= _MISSPELT:
            readings.append([[each] for each in joined])
    is_same = any(
        sorted(ours) == sorted(theirs) or all(map(_is_same_word, ours, theirs))
        for ours, theirs in readings
        if len(ours) == len(theirs)
    )
    return SequenceMatcher(None, one, other).ratio() if is_same else 0


def _is_same_word(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if short == long or long.startswith(_ABBREVIATIONS.get(short, " ")):
        return True
    if not (short + long).isalpha() or len(short) < 3:
        return False
    letters = iter(long)
    is_cut = len(short) <= 4 and long.startswith(short)  # As desc is, of description.
    # As qty is, of quantity.
    is_contracted = (
        short[0] == long[0]
        and not set(short[1:]) & set("aeiou")
        and all(letter in letters for letter in short)
    )
    return is_cut or is_contracted or SequenceMatcher(None, short, long).ratio() >= _MISSPELT
