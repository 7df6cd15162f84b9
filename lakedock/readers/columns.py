"""Turn headers as written into column names."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Unicode does not decompose these Latin letters into a base letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"}
)


class FileColumn(NamedTuple):
    name: str
    header: str


class KnownColumns(NamedTuple):
    """The columns that a file's folder has, in their order."""

    columns: Sequence[FileColumn] = ()
    # Other files have shown this order, so a file that lacks a header is taken to have it too.
    are_settled: bool = False
    loaded_parts: frozenset[int] = frozenset()  # Those that the file had when it was last read.
    one_table: bool = False  # An earlier release loaded the file, and so only one of its sheets.


def snake_case(header: str) -> str:
    """Turn `Net wt. (kg)` into `net_wt_kg`. A header with no letter or digit gives ""."""
    kept = [" "]
    for char in unicodedata.normalize("NFKD", header).lower().translate(_PLAIN_LETTERS):
        category = unicodedata.category(char)
        if category[0] == "M":
            # On a Latin letter a mark is an accent. In other scripts it is part of the letter.
            if not kept[-1].isascii():
                kept.append(char)
        elif category != "Cf":  # Invisible characters do not split a word.
            kept.append(char if char.isalnum() else " ")
    return unicodedata.normalize("NFC", "_".join("".join(kept).split()))


def name_columns(
    headers: Sequence[str], aliases: Mapping[str, str] | None = None
) -> tuple[FileColumn, ...]:
    """Give each header a unique column name, after applying the aliases."""
    renamed = {_alias_key(header): name for header, name in (aliases or {}).items()}
    wanted = [
        snake_case(renamed.get(_alias_key(header), header)) or f"column_{position}"
        for position, header in enumerate(headers, 1)
    ]
    taken = set(wanted)  # A suffix must not take the name that a later header asks for.
    copies: dict[str, int] = {}
    columns = []
    for base, header in zip(wanted, headers, strict=True):
        name = base
        while base in copies and name in taken:
            copies[base] += 1
            name = f"{base}_{copies[base]}"
        copies.setdefault(base, 1)
        taken.add(name)
        columns.append(FileColumn(name, header))
    return tuple(columns)


def _alias_key(header: str) -> str:
    return snake_case(header).replace("_", "") or header.strip()
