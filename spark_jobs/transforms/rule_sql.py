"""Running a contract's SQL so that no row can stop the job."""

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, NullType

from lakedock.contracts import NOW, Contract
from lakedock.errors import FileError
from lakedock.names import ROW_ID
from lakedock.schema import FolderSchema
from lakedock.types import TIMESTAMP

FALSE, TRUE, UNKNOWN = 0, 1, 2
# Spark makes one Java method of them, which takes memory by the square of its length to compile.
_CHECKED_AT_ONCE = 100


def outcome(sql: str) -> Column:
    """FALSE, TRUE or UNKNOWN for each row, and null where the expression throws.

    An ANSI error would end the job and quote the value. Spark has no general `try`, but
    `try_add` on a date catches whatever its arguments throw. The outer `when` keeps Spark from
    computing a subexpression that two rules share outside of that.
    """
    answer = F.expr(sql).cast("boolean").cast("int")
    days = F.try_add(F.lit("1970-01-01").cast("date"), F.coalesce(answer, F.lit(UNKNOWN)))
    return F.when(F.col(ROW_ID) >= 0, F.unix_date(days))


def holds(sql: str) -> Column:
    return outcome(sql).eqNullSafe(TRUE)


def check_rules(spark: SparkSession, contract: Contract, schema: FolderSchema) -> None:
    """Raise FileError (code `bad_rule`) naming each rule that Spark cannot run on this schema."""
    names = {column.name for column in schema.columns}
    # We write the SQL for a required field ourselves, and it needs only its column.
    rules = [each for each in contract.rules if not (each.is_required and each.column in names)]
    expressions = [(f"The rule {rule.name}", rule.sql) for rule in rules]
    expressions += [(f"The `when` of {f.name}", f.when) for f in contract.fields if f.when]
    expressions += [("delete_when", contract.delete_when)] if contract.delete_when else []
    probe = _blank_row(spark, schema)
    faults = []
    for start in range(0, len(expressions), _CHECKED_AT_ONCE):
        some = expressions[start : start + _CHECKED_AT_ONCE]
        if _fault(probe, [sql for _, sql in some]):
            faults += [f"{what} {fault}." for what, sql in some if (fault := _fault(probe, [sql]))]
    if faults:
        raise FileError(f"{' '.join(faults)} An admin must correct the contract.", code="bad_rule")


def _blank_row(spark: SparkSession, schema: FolderSchema) -> DataFrame:
    """One row of nulls that the optimizer cannot see through. No message can quote a value."""
    types = {column.name: column.rule_type for column in schema.columns} | {NOW: TIMESTAMP}
    blank = F.when(F.col("id") < 0, F.col("id").cast("string"))
    columns = [blank.try_cast(type_name).alias(name) for name, type_name in types.items()]
    return spark.range(1, numPartitions=1).select(*columns, F.col("id").alias(ROW_ID))


def _fault(probe: DataFrame, expressions: list[str]) -> str | None:
    try:
        answers = probe.select(*map(F.expr, expressions)).schema
        for answer in answers:
            if not isinstance(answer.dataType, BooleanType | NullType):
                return f"gives {answer.dataType.simpleString()}, and must give true or false"
        # A filter refuses aggregates and windows, and running it compiles any patterns.
        total = F.coalesce(*map(outcome, expressions), F.lit(0))
        probe.where(total >= 0).select(*map(outcome, expressions)).collect()
    except PySparkException as error:
        if "PatternSyntaxException" in str(error):
            return "has a pattern that is not a regular expression of Java"
        if not _is_about_the_expression(error):
            raise
        reason = str(error).splitlines()[0].partition(" SQLSTATE")[0].rstrip(". ;")
        return f"cannot be run: {reason}"
    return None


def _is_about_the_expression(error: PySparkException) -> bool:
    """Whether the error's SQLSTATE class is that of bad data or bad syntax, not of a service."""
    return isinstance(error, AnalysisException) or (error.getSqlState() or "")[:2] in ("22", "42")
