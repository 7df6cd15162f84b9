"""SHOW CREATE TABLE, as a query of the table's columns.

Trino's own statement prints where the files are stored, and is only for a table's owner.
"""

from lakedock.sql.lexer import quote_name, quote_text
from lakedock.sql.rights import TableName

# Trino's reserved words, which are names only in quotes.
_RESERVED = (
    "alter|and|as|between|by|case|cast|constraint|create|cross|cube|current_.*|deallocate|delete|"
    "describe|distinct|drop|else|end|escape|except|execute|exists|extract|false|for|from|full|"
    "group|grouping|having|in|inner|insert|intersect|into|is|join|json_.*|left|like|listagg|"
    "localtime|localtimestamp|natural|normalize|not|null|on|or|order|outer|prepare|recursive|"
    "right|rollup|select|skip|table|then|trim|true|uescape|union|unnest|using|values|when|where|with"
)
_PLAIN_NAME = quote_text(rf"\A(?!(?:{_RESERVED})\z)[a-z_][a-z0-9_]*\z")


def show_create_sql(name: TableName) -> str:
    missing = quote_text(f"The table {name} does not exist.")
    start = quote_text(f"CREATE TABLE {name.catalog}.{name.schema}.")
    return f"""
        SELECT if(
            count(*) = 0,
            CAST(fail({missing}) AS varchar),
            {start} || {_as_name("min(table_name)")} || ' (' || chr(10) || array_join(
                array_agg(
                    '   ' || {_as_name("column_name")} || ' ' || data_type
                    ORDER BY ordinal_position
                ),
                ',' || chr(10)
            ) || chr(10) || ')'
        ) AS "Create Table"
        FROM {quote_name(name.catalog)}.information_schema.columns
        WHERE table_schema = {quote_text(name.schema)} AND table_name = {quote_text(name.table)}
    """


def _as_name(text: str) -> str:
    quoted = f"""'"' || replace({text}, '"', '""') || '"'"""
    return f"if(regexp_like({text}, {_PLAIN_NAME}), {text}, {quoted})"
