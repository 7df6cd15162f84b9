"""Unity Catalog column masks, for a copy of a table that holds personal fields in clear."""

import re

from lakedock.contracts.expressions.writing import quote_name, quote_text
from lakedock.contracts.model import Contract, Field, Personal
from lakedock.crypto import FORMAT_TOKEN, REDACTED, Masking
from lakedock.errors import InvalidError

SALT = "secret('lakedock', 'pii_salt')"

_PART = r"[\w-]+|`[^`\n$]+`"
_STARS = "repeat('*', length(value))"
_DIGITS = "regexp_replace(value, '[^0-9]+', '')"
_DOMAIN = "if(contains(value, '@'), substring_index(value, '@', -1), '')"
_PARTIAL = rf"""CASE
      WHEN value RLIKE '\\A[^@\\s]+@[^@\\s]+\\z'
        THEN concat(if(instr(value, '@') > 2, left(value, 1), ''), '***@', substring_index(value, '@', -1))
      WHEN length({_DIGITS}) >= 7
        THEN concat('***-***-', right({_DIGITS}, 4))
      WHEN length(value) > 2
        THEN concat(left(value, 1), repeat('*', length(value) - 2), right(value, 1))
      ELSE {_STARS}
    END"""  # noqa: E501


def mask_statements(contract: Contract, table: str) -> list[str]:
    """Return SQL that creates a mask function for each personal field, and sets it."""
    if not re.fullmatch(rf"({_PART})(\.({_PART})){{0,2}}", table):
        raise InvalidError("Name the table as CATALOG.SCHEMA.TABLE, such as main.sales.orders.")
    *schema, name = (part.strip("`") for part in re.findall(_PART, table))
    target = ".".join(map(quote_name, (*schema, name)))
    statements = []
    for field in contract.fields:
        if field.personal:
            function = ".".join(map(quote_name, (*schema, f"{name}__{field.name}_mask")))
            statements += [
                _function(function, field, field.personal),
                f"ALTER TABLE {target} ALTER COLUMN {quote_name(field.name)} SET MASK {function}",
            ]
    return statements


def _function(name: str, field: Field, personal: Personal) -> str:
    type_name = str(field.type or "string").upper()
    # A mask must keep the column's type, and only text can hold stars or a hash.
    body = masked(personal) if type_name == "STRING" else f"CAST(NULL AS {type_name})"
    if personal.groups:
        tests = (f"is_account_group_member({quote_text(group)})" for group in personal.groups)
        body = f"CASE\n    WHEN {' OR '.join(tests)} THEN value\n    ELSE {body}\n  END"
    return (
        f"CREATE OR REPLACE FUNCTION {name}(value {type_name})\n"
        f"  RETURNS {type_name}\n  RETURN {body}"
    )


def masked(personal: Personal) -> str:
    """Return SQL that masks the text `value`. SQL cannot encrypt as we do, so that is redacted."""
    match personal.masking:
        case Masking.NULLIFY:
            return "CAST(NULL AS STRING)"
        case Masking.HASH:
            return f"sha2(concat({SALT}, value), 256)"
        case Masking.PARTIAL:
            return _formatted(personal.format) if personal.format else _PARTIAL
    return f"if(value IS NULL, NULL, {quote_text(REDACTED)})"


def _formatted(masking_format: str) -> str:
    pieces, shown = [], {"first": 0, "last": 0}
    for place, part in enumerate(FORMAT_TOKEN.split(masking_format)):
        if place % 2 == 0:
            pieces += [quote_text(part)] if part else []
        elif part == "domain":
            pieces.append(_DOMAIN)
        else:
            end, count = part[:-1], int(part[-1])
            shown[end] = max(shown[end], count)
            pieces.append(f"{'left' if end == 'first' else 'right'}(value, {count})")
    from_end = str(shown["last"])
    if "{domain}" in masking_format:
        from_end = f"greatest({from_end}, if(contains(value, '@'), length({_DOMAIN}) + 1, 0))"
    return (
        f"if(length(value) > {shown['first']} + {from_end}, concat({', '.join(pieces)}), {_STARS})"
    )
