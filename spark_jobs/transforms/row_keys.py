"""Silver's `_row_key`, by which gold tells apart the rows that masks have made equal.

It is a keyed hash of the row's real values. Stored as it is, it would show which masked rows are
equal, so each row's is combined with a pad that follows from the folder's salt and the row's place.
Taking the pad off needs no personal-data key, so gold can still be written once that is shredded.
"""

from pyspark.sql import Column
from pyspark.sql import functions as F

from lakedock.contracts.protection import protection_of
from lakedock.names import FILE_ID, ROW_ID, ROW_KEY
from spark_jobs.transforms import masks
from spark_jobs.transforms.naming import named
from spark_jobs.transforms.plan import Plan

_WORD = 15  # This many hex digits always fit in a long.


def stored_key(plan: Plan) -> Column:
    """The padded key of a row whose `keyed_columns` still hold their real values."""
    values = [named(name) for name in plan.keyed_columns]
    skipped = {*plan.keyed_columns, *plan.contract.milestones}
    others = [named(name) for name in plan.compared_columns if name not in skipped]
    # With the other columns in it, not even the salt shows which rows are of one person.
    rest = F.xxhash64(F.lit(0), *others).cast("string")
    key = masks.keyed_hash(F.to_json(F.array(rest, *values)), protection_of(plan.contract))
    return _with_pad(key, plan).alias(ROW_KEY)


def comparable_key(plan: Plan) -> Column:
    """A silver row's key without its pad. It is equal for rows that were equal before masking."""
    return _with_pad(F.col(ROW_KEY), plan)


def compared_values(plan: Plan) -> Column:
    """A silver row as one value, which differs from another's only if the real rows do."""
    plain = [named(name) for name in plan.compared_columns if name not in plan.keyed_columns]
    return F.struct(*plain, *([comparable_key(plan).alias(ROW_KEY)] if plan.keyed_columns else []))


def _with_pad(digits: Column, plan: Plan) -> Column:
    """XOR the first two words of `digits` with the row's pad. Doing it twice undoes it."""
    # Other types give other keys, and a pad that was used for both would show through.
    seed = " ".join([str(plan.salt), *(column.rule_type for column in plan.schema.silver_columns)])
    pad = F.sha2(F.concat_ws("/", F.lit(seed), FILE_ID, F.col(ROW_ID).cast("string")), 256)

    def word(text: Column, number: int) -> Column:
        return F.conv(F.substring(text, 1 + number * _WORD, _WORD), 16, 10).cast("long")

    words = (word(digits, number).bitwiseXOR(word(pad, number)) for number in range(2))
    return F.concat(*(F.lpad(F.hex(each), _WORD, "0") for each in words))
