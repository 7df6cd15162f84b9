import pytest
import sqlglot
from pyspark.sql import functions as F
from sqlglot import exp

from lakedock.contracts import load_contract
from lakedock.contracts.model import Personal
from lakedock.contracts.protection import protection_of
from lakedock.contracts.unity import mask_statements, masked
from lakedock.errors import InvalidError
from spark_jobs.transforms.masks import mask
from tests.support.contract_text import with_fields

CONTRACT = load_contract(
    with_fields(
        "name: id",
        'name: a, pii: true, masking: partial, security_groups: [pii-readers, "o\'clock"]',
        "name: b, pii: true, masking: partial, masking_format: '{first2}..{last1}'",
        "name: c, pii: true, masking: partial, masking_format: '{first1}***@{domain}'",
        "name: d, pii: true",
        "name: e, pii: true, masking: nullify",
        "name: f, pii: true, masking: hash",
        "name: g, pii: true, masking: encrypt",
        "name: born, type: date, pii: true, security_groups: [hr]",
    )
)


def test_each_personal_field_gets_a_function_that_parses_and_a_mask():
    statements = mask_statements(CONTRACT, "main.`my sales`.orders")
    functions = [sqlglot.parse_one(sql, read="databricks") for sql in statements[::2]]
    assert [type(function) for function in functions] == [exp.Create] * 8
    calls = [c for c in functions[0].find_all(exp.Anonymous) if c.name == "is_account_group_member"]
    assert {call.expressions[0].name for call in calls} == {"pii-readers", "o'clock"}
    assert "is_account_group_member" not in statements[2]
    assert "ELSE CAST(NULL AS DATE)" in statements[-2]
    assert statements[1] == (
        "ALTER TABLE `main`.`my sales`.`orders` ALTER COLUMN `a` "
        "SET MASK `main`.`my sales`.`orders__a_mask`"
    )


@pytest.mark.parametrize("table", ["", "a.b.c.d", "a; drop table b", "`a"])
def test_a_table_needs_a_plain_name(table):
    with pytest.raises(InvalidError, match=r"CATALOG\.SCHEMA\.TABLE"):
        mask_statements(CONTRACT, table)


def test_what_is_encrypted_here_is_redacted_there():
    assert masked(Personal("encrypt")) == masked(Personal("redact"))


def test_the_masks_give_what_silver_holds(spark):
    values = ["jo@example.com", "j@example.com", "555-123-6789", "Johnston", "Joe", "Jo", None]
    ours = [mask(F.col("value"), name, protection_of(CONTRACT)) for name in "abcde"]
    theirs = [F.expr(masked(CONTRACT.personal_fields[name])) for name in "abcde"]
    frame = spark.createDataFrame([(value,) for value in values], "value string")
    rows = frame.select(F.array(*ours), F.array(*theirs)).collect()
    assert [row[1] for row in rows] == [row[0] for row in rows]
    assert rows[0][1][0] == "j***@example.com"
