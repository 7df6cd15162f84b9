import hashlib
import os
from datetime import date

import pytest
from pyspark.errors import PythonException
from pyspark.sql import functions as F

from lakedock.crypto import Masking, PersonalField, Protection, SecretError
from spark_jobs.transforms import masks
from tests.support.personal import documented_masks, stock_decrypt


def protect(masking, masking_format=None, key_name=None):
    return Protection((PersonalField("value", masking, masking_format, ("hr",)),), key_name)


def frame_of(spark, values):
    return spark.createDataFrame(list(enumerate(values)), "n int, value string").coalesce(1)


def evaluate(frame, column):
    return [row[1] for row in sorted(frame.select("n", column).collect())]


PARTIAL = [
    *documented_masks(),
    (None, None, None),
    ("j@company.com", None, "***@company.com"),
    ("+1 (555) 010-2345", None, "***-***-2345"),
    ("123456", None, "1****6"),
    ("Zoë", None, "Z*ë"),
    ("😀ab😀", None, "😀**😀"),
    ("see me @ noon", None, "s***********n"),
    (None, "{first1}", None),
    ("abcd", "{first2}{last2}", "****"),
    ("abcde", "{first2}{last2}", "abde"),
    ("jo@x.org", "{first2}@{domain}", "********"),
    ("no address", "{first1}@{domain}", "n@"),
    ("secret", "$1 \\ {other} {last1}", "$1 \\ {other} t"),
]


def test_partial_masks(spark):
    columns = [
        masks.mask(F.lit(value).cast("string"), "value", protect(Masking.PARTIAL, pattern))
        for value, pattern, _ in PARTIAL
    ]
    [[actual]] = spark.range(1).select(F.array(*columns)).collect()
    assert actual == [expected for *_, expected in PARTIAL]


def test_the_other_masks_keep_null_as_null(spark):
    order = (Masking.REDACT, Masking.NULLIFY, Masking.HASH, Masking.ENCRYPT)
    masked = F.array(*(masks.mask(F.col("value"), "value", protect(each)) for each in order))
    first, nulls, again = evaluate(frame_of(spark, ["Zoë", None, "Zoë"]), masked)

    salted = hashlib.sha256((os.environ["LAKELOGIC_PII_SALT"] + "Zoë").encode()).hexdigest()
    assert first[:3] == ["***REDACTED***", None, salted]
    assert stock_decrypt(first[3]) == "Zoë"
    assert again == first
    assert nulls == [None] * 4


def test_a_token_is_that_of_the_cleaned_value_however_it_was_sent(spark):
    protection = protect(Masking.ENCRYPT)
    bronze = frame_of(spark, ["ann", " ann ", "", None]).select(
        "n", masks.seal(F.col("value"), "value", protection).alias("token")
    )
    opened = bronze.withColumn("sent", masks.decrypt(F.col("token"), protection))
    cleaned = F.nullif(F.trim("sent"), F.lit(""))
    silver = masks.mask(cleaned, "value", protection, sent=(F.col("sent"), F.col("token")))

    plain, padded, blank, null = evaluate(opened, silver)
    assert stock_decrypt(plain) == "ann"
    assert (padded, blank, null) == (plain, None, None)


@pytest.mark.parametrize("masking", [Masking.HASH, Masking.ENCRYPT])
def test_the_shortcut_from_a_token_gives_the_same_mask(spark, masking):
    protection, value = protect(masking), F.col("value")
    short = masks.mask_as_sent(masks.seal(value, "value", protection), "value", protection)
    long = masks.mask(F.nullif(value, F.lit("")), "value", protection)

    filled, blank, null = evaluate(frame_of(spark, ["Zoë", "", None]), F.array(short, long))
    assert filled[0] == filled[1] is not None
    assert blank == null == [None, None]


def test_a_typed_value_is_masked_as_its_text(spark):
    masked = masks.mask(F.lit(date(1980, 2, 29)), "value", protect(Masking.ENCRYPT))
    assert stock_decrypt(spark.range(1).select(masked).first()[0]) == "1980-02-29"


def test_only_a_clear_hashed_or_encrypted_parent_can_be_compared(spark):
    value = F.col("value")
    comparable = {
        each for each in Masking if masks.in_parents_form(value, "value", protect(each)) is not None
    }
    assert comparable == {Masking.HASH, Masking.ENCRYPT}
    assert masks.in_parents_form(value, "other", protect(Masking.REDACT)) is value


def test_no_secret_travels_in_the_plan(spark):
    frame = frame_of(spark, ["ann"]).select(
        masks.mask(F.col("value"), "value", protect(Masking.HASH)),
        masks.mask(F.col("value"), "value", protect(Masking.ENCRYPT)),
        masks.decrypt(F.col("value"), protect(Masking.ENCRYPT)),
    )
    sent = frame._plan.to_proto(spark.client).SerializeToString()

    assert b"LAKELOGIC_PII_KEY" in sent
    for variable in ("LAKELOGIC_PII_KEY", "LAKELOGIC_PII_SALT"):
        secret = os.environ[variable].encode()
        assert secret not in sent
        assert hashlib.sha256(secret).digest()[:16] not in sent


@pytest.mark.parametrize(
    ("key_name", "message"),
    [
        (None, "LAKELOGIC_PII_KEY is different on Spark's workers"),
        ("unknown", "LAKELOGIC_PII_KEY_UNKNOWN is not set on Spark's workers"),
    ],
)
def test_a_worker_with_another_key_refuses_plainly(spark, monkeypatch, key_name, message):
    protection = protect(Masking.ENCRYPT, key_name=key_name)
    monkeypatch.setenv(protection.key_variable, "only this process has this key")
    with pytest.raises(PythonException) as raised:
        evaluate(frame_of(spark, ["ann"]), masks.mask(F.col("value"), "value", protection))

    error = masks.secret_error_in(raised.value)
    assert isinstance(error, SecretError)
    assert error.message.startswith(message)
    assert "only this process" not in str(raised.value)
