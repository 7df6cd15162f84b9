"""Words that label a total. They are only evidence, and other languages are learnt from sums."""

import re
from enum import IntEnum
from functools import lru_cache

_LONGEST_LABEL = 80
_SPACED = (
    r"(?:sub-? ?|del)?(?:total[es]?|totaal|totali|totalt|totaux|totais|totales|sum|summa)|somme"
    r"|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt|gesamtergebnis|eindtotaal|suma|soma|razem"
    r"|ogółem|celkem|spolu|összesen|yhteensä|i alt|toplam|ukupno|jumlah|σύνολο|итого?|всего|разом"
    r"|計|计|المجموع|الإجمالي"
)
_UNSPACED = "合計|合计|小計|小计|総計|總計|总计|総数|합계|소계|총계"
# Arrow searches blocks with this, so it uses only what both Python and RE2 know.
ANY_TOTAL_WORD = rf"(?:^|[^a-z])(?:{_SPACED})(?:$|[^a-z])|{_UNSPACED}"
_WORD = re.compile(rf"(?<!\w)(?:{_SPACED})(?!\w)|{_UNSPACED}")
# What else a label may say and still name nothing but the total.
_FILLER = re.compile(
    r"grand|overall|report|page|final|net|général|general|generale|geral|genel|sous|ara|amount"
    r"|sales|due|rows|records|items|count|[0-9]+"
)
_OF_WHAT = re.compile(r"\W*(?:all|for|of)\b|\s*[(:]")
_LEGAL_FORM = re.compile(
    r"\b(?:ltd|limited|plc|llc|llp|inc|corp|co|company|gmbh|ag|s\.?a\.?s?|se|sarl|srl|s\.?p\.?a"
    r"|[bn]\.?v|ab|a/?s|oy|pty|ltda)\W*$"
)
_PAYMENT = re.compile(
    r"\b(?:pay(?:ment|out)|paid|refund|transfer|deposit|settlement|paiement|pago)\b|zahlung"
)


class Word(IntEnum):
    NONE = 0
    MENTIONED = 1  # As in `Total UK`, but also `Total Tools`.
    ALONE = 2  # As in `Grand total:`.


def mentions_total(text: str) -> bool:
    return _WORD.search(text.lower()) is not None


def total_word(cell: str) -> Word:
    return _total_word(cell.strip().lower()) if len(cell) <= _LONGEST_LABEL else Word.NONE


@lru_cache(maxsize=10_000)
def _total_word(text: str) -> Word:
    if not (found := _WORD.search(text)):
        return Word.NONE
    after = text[found.end() :]
    rest = text[: found.start()] if _OF_WHAT.match(after) else _WORD.sub(" ", text)
    return Word.ALONE if all(map(_FILLER.fullmatch, words_of(rest))) else Word.MENTIONED


def other_words(label: str) -> list[str]:
    """Return the words of a label besides the one for a total: `north` for `North Total`."""
    return words_of(_WORD.sub(" ", label.lower()))


def words_of(label: str) -> list[str]:
    return re.findall(r"\w+", label[:_LONGEST_LABEL].lower())


def is_payment(label: str) -> bool:
    """Whether a label names a payment, which equals what it pays for and is a row all the same."""
    return _PAYMENT.search(label[:_LONGEST_LABEL].lower()) is not None


def is_firm(label: str) -> bool:
    """Whether a label ends as a firm's name does, as in `Total Ltd`."""
    return _LEGAL_FORM.search(label[:_LONGEST_LABEL].lower()) is not None
