"""The parts of a text that could be the value which identifies a person.

Only a hash of that value is known, so each part is hashed and compared.
"""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from lakedock.readers.columns import snake_case

# Outside its column, a shorter value could well be somebody else's quantity or code.
SHORTEST_ELSEWHERE = 6

_MOST_WORDS = 4
_SEPARATORS = ",;|\t"
_FIELD = re.compile(r'"([^"]*)"|([^,;|\t"\r\n]+)')
_WORD = re.compile(r"\w(?:[\w@.+'-]*\w)?")
_JSON_MEMBER = re.compile(r'"([^"\\]+)"\s*:\s*("(?:[^"\\]|\\.)*"|[-0-9.]+)')


def whole_values(text: str) -> Iterator[str]:
    """The fields of a record, and its email addresses. Neither is a part of something else."""
    fields = (quoted or bare for quoted, bare in _FIELD.findall(text))
    addresses = (word for word in _WORD.findall(text) if "@" in word)
    return (each for each in (*fields, *addresses) if len(each.strip()) >= SHORTEST_ELSEWHERE)


def phrases(text: str) -> Iterator[str]:
    """Also each run of a few words, which may be part of another name: Parker, of Parker Ltd."""
    yield from whole_values(text)
    words = _WORD.findall(text)
    for start in range(len(words)):
        runs = (" ".join(words[start : start + n + 1]) for n in range(_MOST_WORDS))
        yield from (run for run in runs if len(run) >= SHORTEST_ELSEWHERE)


def values_of_column(record: str, key: str, position: int | None) -> Iterator[str]:
    """What a record that was not split into cells has under the column's name, or in its place."""
    if record.lstrip().startswith("{"):
        for name, value in _JSON_MEMBER.findall(record):
            if snake_case(name).replace("_", "") == key:
                with suppress(ValueError):
                    yield json.loads(value) if value.startswith('"') else value
    elif position is not None:
        with suppress(csv.Error):
            fields = next(csv.reader([record], delimiter=max(_SEPARATORS, key=record.count)), [])
            yield from fields[position : position + 1]
