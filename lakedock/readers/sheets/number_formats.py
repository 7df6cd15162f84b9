"""What a spreadsheet's number format says about the meaning of a value."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

# Built-in formats have an id but no code. Those from 27 on are East Asian and Thai.
_DATE_FORMATS = {*range(14, 18), *range(27, 32), 36, *range(50, 59), *range(71, 75), 81}
_DATETIME_FORMATS = {22, 77}
_TIME_FORMATS = {*range(18, 22), *range(32, 36), 45, 47, 75, 76, 78, 80}
_DURATION_FORMATS = {46, 79}
# Excel's HTML and its XML of 2003 have names for the built-in formats.
_NAMED = {
    "general date": "y h",
    **{f"{size} date": "y" for size in ("long", "medium", "short")},
    **{f"{size} time": "h" for size in ("long", "medium", "short")},
    **dict.fromkeys(("general number", "currency", "euro currency", "fixed", "percent"), "0"),
    **dict.fromkeys(("scientific", "yes/no", "true/false", "on/off"), "0"),
}
_LITERAL = r'"[^"]*"|\\.'
_TOKEN = re.compile(rf"{_LITERAL}|[_*].|\[[^\]]*\]|.")
_DECORATION = re.compile(r"[_*].|\[(?!h+\]|m+\]|s+\])[^\]]*\]", re.IGNORECASE)
_DIGIT_MASK = re.compile(rf"(?:(?:{_LITERAL}|[-+() /])*[0#])+")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?[0-9]+(?:\.[0-9]+)?)\]")
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_LONGEST_FORMAT = 255


class _Section(NamedTuple):
    """The part of a format for the values that meet a condition."""

    comparison: str
    bound: float
    # Literal text, and for each digit whether it shows a leading zero. An amount has no mask.
    mask: tuple[str | bool, ...]


class NumberFormat(NamedTuple):
    """Styling, as in 1,234.50, is ignored."""

    kind: Literal["number", "date", "datetime", "time", "duration", "digits"] = "number"
    sections: tuple[_Section, ...] = ()  # Only `digits` has them.

    def masked(self, digits: str) -> str:
        """Write a whole number as the code that the format shows, if it shows one."""
        value = float(digits)
        fitting = (s.mask for s in self.sections if _COMPARISONS[s.comparison](value, s.bound))
        if not (mask := next(fitting, ())):
            return digits
        places = ["0" if part else "" for part in mask if isinstance(part, bool)]
        if len(digits) < len(places):
            parts = iter([*places[: -len(digits)], *digits])
        else:  # Any surplus digits go in the mask's first place.
            split = len(digits) - len(places) + 1
            parts = iter([digits[:split], *digits[split:]])
        return "".join(part if isinstance(part, str) else next(parts) for part in mask).strip()


GENERAL = NumberFormat()


@lru_cache(maxsize=1000)
def number_format(format_id: int, code: str | None) -> NumberFormat:
    if not code:
        if format_id in _DATE_FORMATS:
            return NumberFormat("date")
        if format_id in _DATETIME_FORMATS:
            return NumberFormat("datetime")
        if format_id in _DURATION_FORMATS:
            return NumberFormat("duration")
        return NumberFormat("time") if format_id in _TIME_FORMATS else GENERAL
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(_NAMED.get(code.lower(), code)[:_LONGEST_FORMAT]):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    letters = "".join(token for token in _undecorated(parts[0]) if token[0] not in '"\\').lower()
    letters = re.sub(r"general|standard|am/pm|a/p", "", letters)
    if "[" in letters:
        return NumberFormat("duration")
    if re.search("[dy]", letters) or ("m" in letters and not re.search("[hs0#]", letters)):
        return NumberFormat("datetime" if "h" in letters else "date")
    if re.search("h|m.*s|ss", letters):
        return NumberFormat("time")
    # A section with no condition takes the rest. Any after it are for negatives, zero and text.
    sections = []
    for tokens in parts:
        condition = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
        comparison, bound = condition.groups() if condition else (">=", "0")
        sections.append(_Section(comparison, float(bound), _mask(_undecorated(tokens))))
        if not condition:
            break
    return NumberFormat("digits", tuple(sections)) if any(s.mask for s in sections) else GENERAL


def _undecorated(tokens: list[str]) -> list[str]:
    return [token for token in tokens if not _DECORATION.fullmatch(token)]


def _mask(tokens: list[str]) -> tuple[str | bool, ...]:
    """Return the mask of a section that can show a leading zero, as `0####` does."""
    is_fraction = "#" in tokens and tokens.count("/") == 1
    if is_fraction or not _DIGIT_MASK.fullmatch("".join(tokens).strip()):
        return ()
    texts = [token.removeprefix("\\").strip('"') for token in tokens]
    places = re.sub("[^0#]", "", "".join(texts))
    if "0" not in places[:-1]:
        return ()
    return tuple(
        t == "0" if t in ("0", "#") else text for t, text in zip(tokens, texts, strict=True)
    )
