"""True and false."""

import pyarrow as pa
import pyarrow.compute as pc

from lakedock.types.base import DataType, Match, Spelling
from lakedock.types.rewrites import rewrite_array

_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}


class BooleanType(DataType):
    aliases = ("boolean", "bool")
    description = "true or false (or yes or no, 1 or 0)"
    plural = "yes or no"

    def pattern(self, spelling: Spelling) -> str:
        return f"(?i:{'|'.join(_WORDS)})"

    def match(self, values: pa.Array, spelling: Spelling) -> Match:
        # Not by the pattern: unlike Java, RE2 takes a long s (U+017F) for an s.
        fits = pc.is_in(
            pc.ascii_lower(rewrite_array(values, spelling.unwrapping)),
            pa.array(list(_WORDS), values.type),
        )
        return Match(fits, fits, fits)

    def _from_plain(self, plain: str) -> bool:
        return _WORDS[plain.lower()]


BOOLEAN = BooleanType("boolean")
