"""Instants: a day in any spelling of dates, then perhaps a time. One with no zone is in UTC."""

import re
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import Match, Spelling
from lakedock.types.date import DateType

_ZONE = "Z|UTC|[-+](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?"
# A timestamp holds microseconds, so any further digit must be zero.
_PAST_THE_HOUR = r":[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6}0*)?)?"
# The day, hour, minute, second and zone of a valid value whose day is spelt year first.
PARTS = rf"([-0-9]+)(?:[T ]([0-9]+):([0-9]+)(?::([0-9.]+))?)? ?(?:({_ZONE})|[AaPp][Mm])?"


class TimestampType(DateType):
    aliases = ("timestamp", "datetime", "timestamp_ntz")
    description = (
        "a real date and time, written as in the file's other rows, such as 2024-01-31 14:30:00"
    )
    plural = "dates with times"
    _time = (
        f"[T ](?:[01]?[0-9]|2[0-3]){_PAST_THE_HOUR}(?: ?(?:{_ZONE}))?"
        f"| (?:0?[1-9]|1[0-2]){_PAST_THE_HOUR} ?[AaPp][Mm]"
    )

    def match(self, values: pa.Array, spelling: Spelling) -> Match:
        found = super().match(values, spelling)
        # An offset can lead out of the years 1 to 9999.
        at_edge = values.filter(found.fits)
        at_edge = at_edge.filter(pc.match_substring_regex(at_edge, "0001|9999|\uff10"))
        outside = [text for text in at_edge.to_pylist() if self.parse(text, spelling) is None]
        is_outside = pc.is_in(values, pa.array(outside, values.type))
        return found._replace(fits=pc.and_not(found.fits, is_outside))

    def _from_plain(self, plain: str) -> datetime | None:
        """The instant in UTC, with no zone attached."""
        day, hour, minute, second, zone = re.findall(PARTS, plain)[0]
        time = f"{hour:0>2}:{minute:0>2}:{second:0>2}{zone.removeprefix('UTC') or 'Z'}"
        try:
            instant = datetime.fromisoformat(f"{day}T{time}").astimezone(UTC).replace(tzinfo=None)
        except (ValueError, OverflowError):
            return None
        if plain[-1] in "Mm":
            afternoon = timedelta(hours=12 if plain[-2] in "Pp" else 0)
            return instant.replace(hour=instant.hour % 12) + afternoon
        return instant


TIMESTAMP = TimestampType("timestamp")
