"""`--reading`, for the commands that read a data file themselves."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click
from pydantic import ValidationError

if TYPE_CHECKING:
    from lakedock.readers import ReadingSettings

reading_option = click.option(
    "--reading",
    "pairs",
    metavar="KEY=VALUE",
    multiple=True,
    help="A reading setting, such as date_order=dmy, null_values=N/A or aliases=Qty=quantity. "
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
        if key == "null_values":
            values.setdefault(key, []).append(value)
        elif key == "aliases":
            header, equals, column = value.rpartition("=")
            if not equals:
                raise _bad_reading("Write an alias as aliases=HEADER=COLUMN.")
            values.setdefault(key, {})[header] = column
        else:
            values[key] = value
    try:
        return ReadingSettings.model_validate(values)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise _bad_reading("; ".join(problems)) from error


def _bad_reading(message: str) -> click.BadParameter:
    return click.BadParameter(message, param_hint="--reading")
