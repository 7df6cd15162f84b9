"""`--reading`, for the commands that read a data file themselves."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click
from pydantic import ValidationError

if TYPE_CHECKING:
    from lakedock.readers import ReadingSettings

_PAIRS = {"aliases": "HEADER=COLUMN", "types": "COLUMN=TYPE", "column_null_values": "COLUMN=VALUE"}

reading_option = click.option(
    "--reading",
    "pairs",
    metavar="KEY=VALUE",
    multiple=True,
    help="A reading setting, such as date_order=dmy, null_values=N/A or types=shipped=timestamp. "
    "Repeat it for more.",
)


def parse_reading(pairs: Iterable[str]) -> "ReadingSettings":
    from lakedock.readers import ReadingSettings

    values: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or key not in ReadingSettings.model_fields:
            known = ", ".join(ReadingSettings.model_fields)
            raise _bad_reading(f"Write KEY=VALUE, where KEY is one of {known}.")
        if key in ("null_values", "column_names"):
            values.setdefault(key, []).append(value)
        elif key in ("skip_rows", "keep_rows", "skip_parts", "keep_parts"):
            values.setdefault(key, []).append(int(value) if value.isdecimal() else value)
        elif key == "widths":
            values[key] = value.split(",")
        elif key in _PAIRS:
            # A header may hold an equals sign, and so may a word for blank.
            name, equals, rest = value.rpartition("=") if key == "aliases" else value.partition("=")
            if not equals:
                raise _bad_reading(f"Write {key}={_PAIRS[key]}.")
            by_name = values.setdefault(key, {})
            by_name[name] = [*by_name.get(name, []), rest] if key == "column_null_values" else rest
        else:
            values[key] = value
    try:
        return ReadingSettings.model_validate(values)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise _bad_reading("; ".join(problems)) from error


def _bad_reading(message: str) -> click.BadParameter:
    return click.BadParameter(message, param_hint="--reading")
