import pytest

from lakedock.errors import InvalidError
from lakedock.names import Layer
from lakedock.sql.filter_values import literal
from lakedock.sql.filters import Filter, FilterError, Operator
from lakedock.sql.selection import Selection, SortKey
from lakedock.types import TypeSettings

USUAL, CONTINENTAL = TypeSettings(), TypeSettings(decimal=",", date_order="dmy")
INSTANT = "timestamp(6) with time zone"


@pytest.mark.parametrize(
    ("text", "kind", "settings", "written"),
    [
        (" 1,000 ", "bigint", USUAL, "1000"),
        ("1,000", "decimal", CONTINENTAL, "DECIMAL '1.000'"),
        ("1.000", "bigint", CONTINENTAL, "1000"),
        ("1.500", "decimal", CONTINENTAL, "DECIMAL '1.500'"),
        ("1 234,5", "double", USUAL, "DOUBLE '1234.5'"),
        ("($1,200.50)", "decimal", USUAL, "DECIMAL '-1200.50'"),
        ("12.5%", "double", USUAL, "DOUBLE '0.125'"),
        ("007", "bigint", USUAL, "7"),
        ("1e3", "bigint", USUAL, "1000"),
        ("9007199254740995", "bigint", USUAL, "9007199254740995"),
        ("99999999999999999999", "bigint", USUAL, "DECIMAL '99999999999999999999'"),
        ("NaN", "double", USUAL, "DOUBLE 'NaN'"),
        ("Yes", "boolean", USUAL, "true"),
        ("13/02/2024", "date", USUAL, "DATE '2024-02-13'"),
        ("01/02/2024", "date", CONTINENTAL, "DATE '2024-02-01'"),
        ("2024-01-05T10:00+01:00", INSTANT, USUAL, "TIMESTAMP '2024-01-05 09:00:00 UTC'"),
        (
            "2024-01-05 10:00:00.000001",
            "timestamp(6)",
            USUAL,
            "TIMESTAMP '2024-01-05 10:00:00.000001'",
        ),
        (" it's ", "varchar", USUAL, "'it''s'"),
    ],
)
def test_a_value_is_read_as_a_files_would_be(text, kind, settings, written):
    assert literal(text, kind, settings) == written


@pytest.mark.parametrize(
    ("text", "kind", "said"),
    [
        ("four", "bigint", "Enter a number"),
        ("", "double", "Enter a number"),
        ("1,00,0", "double", "Enter a number"),
        ("1e999", "double", "smaller"),
        ("1e999999999", "decimal", "38 digits"),
        ("1e99999999999999999999999", "bigint", "Enter a number"),
        ("maybe", "boolean", "yes or no"),
        ("2024-02-30", "date", "real date"),
        ("01/02/2024", INSTANT, "year first"),
        ("25:00", "time", "14:30"),
    ],
)
def test_a_bad_value_gets_a_plain_message_at_the_value(text, kind, said):
    with pytest.raises(FilterError, match=said) as caught:
        Filter("c", Operator.EQ, text).sql({"c": kind}, USUAL)
    assert caught.value.part == "value"


@pytest.mark.parametrize("column", ["a", "a:b", "a:eq", "a:eq:b", '"a"', ":"])
def test_any_column_survives_a_url(column):
    written = Filter(column, Operator.NE, 'x":eq:y')
    assert Filter.parse(str(written)) == written


def test_a_colon_needs_no_quotes_and_an_operator_must_be_known():
    assert Filter.parse("a:b:eq:10:30") == Filter("a:b", Operator.EQ, "10:30")
    with pytest.raises(InvalidError, match="column:operator:value"):
        Filter.parse("a:equals:1")


def test_only_text_that_was_trimmed_is_compared_with_a_trimmed_value():
    def sql(layer):
        return Selection("t", layer, (Filter.parse("c:eq: a"),)).sql({"c": "varchar"})

    assert sql(Layer.GOLD).endswith("= 'a'")
    assert sql(Layer.BRONZE).endswith("= ' a'")


def test_a_sort_replaces_the_tables_own_order_and_every_column_breaks_ties():
    def order(sort):
        selection = Selection("t", sort=sort, order=(SortKey("b", True, True),))
        sql = selection.sql({"a": "bigint", "b": "bigint"}, total_order=True)
        return sql.partition("ORDER BY ")[2]

    assert order(None) == '"b" DESC NULLS FIRST, "a", "b"'
    assert order("-a") == '"a" DESC, "a", "b"'


def test_a_masked_column_is_filtered_as_the_type_behind_it():
    def sql(written, kind):
        return Filter.parse(written).sql({"c": f"masked {kind}"}, USUAL)

    assert sql("c:eq:1,200", "bigint") == '"c" = 1200'
    assert sql(f"c:eq:{'a' * 64}", "bigint") == f"\"c\" = '{'a' * 64}'"
    assert sql("c:filled", "date") == "\"c\" <> ''"
    with pytest.raises(FilterError, match="exact time"):
        sql("c:eq:2024-01-05", INSTANT)
