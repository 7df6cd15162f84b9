import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from chispa import assert_df_equality

from lakedock.errors import FileError
from spark_jobs import apply_contract
from tests.support.folder_files import contract
from tests.support.layers import tuples
from tests.support.personal import stock_decrypt

ORDERS = """
model:
  fields:
    - {name: order_id, type: string, required: true}
    - {name: quantity, type: int, min: 1}
    - {name: agent, type: long, foreign_key: {contract: agents, column: id}}
"""


def test_good_and_rejected_rows(spark, tmp_path, caplog):
    rows = [("a", "2", 1), (" a ", "2", 1), ("b", "0", 1), (None, "x", 1), ("c", "3", 9)]
    frame = spark.createDataFrame(rows, "`Order ID` string, quantity string, agent int")
    good, rejected = apply_contract(frame, ORDERS)
    expected = spark.createDataFrame(
        [("a", 2, 1), ("c", 3, 9)], "order_id string, quantity int, agent long"
    )
    assert_df_equality(
        good.select(*expected.columns), expected, ignore_row_order=True, ignore_metadata=True
    )
    assert sorted(tuples(rejected.select("_ROW_ID", "quantity", "_errors.rule"))) == [
        (3, "0", ["quantity_min"]),
        (4, "x", ["quantity_type", "order_id_required"]),
    ]
    assert "The foreign key of agent was not checked" in caplog.text

    path = tmp_path / "orders.yaml"
    path.write_text(ORDERS)
    good, _ = apply_contract(frame, path, parents={"agents": spark.range(2)})
    assert tuples(good.select("order_id")) == [("a",)]


def test_typed_columns_meet_their_declaration_and_the_others_keep_their_type(spark):
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    others = (noon, True, Decimal("1.50"), 7, [1, 2], b"\x00\xff")
    schema = "a double, b timestamp, at timestamp, ok boolean, price decimal(5,2), n int, "
    frame = spark.createDataFrame([(1e7, noon, *others)], schema + "list array<int>, raw binary")
    good = apply_contract(frame, contract("a long", "b timestamp")).good.select(*frame.columns)
    assert good.dtypes == [("a", "bigint"), *frame.dtypes[1:]]
    assert tuples(good) == [(10_000_000, noon, *others)]


def test_fields_stay_in_clear_only_for_their_groups(spark):
    def personal(name, group):
        return {"name": name, "type": "long", "pii": True, "max": 99, "security_groups": [group]}

    terms = contract(personal("ours", "support"), personal("theirs", "payroll"))
    frame = spark.createDataFrame([(1, 2), (100, 3)], "ours long, theirs long")
    good, rejected = apply_contract(frame, terms, user_groups=["support"])
    assert tuples(good.select("ours", "theirs")) == [(1, "***REDACTED***")]
    ((ours, theirs),) = tuples(rejected.select("ours", "theirs"))
    assert (ours, stock_decrypt(theirs)) == ("100", "3")
    with pytest.raises(FileError, match="no column theirs"):
        apply_contract(frame.drop("theirs"), terms)


def test_what_would_fail_a_file_raises(spark):
    terms = contract(
        {"name": "id", "type": "long", "min": 1}, quarantine={"fail_on_quarantine": True}
    )
    with pytest.raises(FileError, match="allows no rejected row"):
        apply_contract(spark.range(3), terms)


def test_frame_with_no_rows(spark):
    good, rejected = apply_contract(spark.range(0), contract("id int"))
    assert (good.dtypes[0], good.count(), rejected.count()) == (("id", "int"), 0, 0)


def test_importing_the_package_does_not_import_spark():
    code = "import sys, spark_jobs; sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
