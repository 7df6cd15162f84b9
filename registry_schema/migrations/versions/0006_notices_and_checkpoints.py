"""Warnings become notices, a file's facts its profile, and a job's notes its checkpoint."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0006"
down_revision = "0005"

Json = dict[str, Any]

_SPACES = " \xa0\u2009\u202f"
_CHECKPOINT_KEYS = {
    "wrote_bronze": "bronze_written",
    "wrote_silver": "silver_written",
    "report": "rejects_kept",
    "reshaped": "all_silver_rewritten",
    "warnings": "reading_notices",
    "rule_warnings": "rule_notices",
    "fault": "fault",
    "cause": "last_failure",
    "erases": "must_erase",
}


def upgrade() -> None:
    op.alter_column("folders", "layout", new_column_name="schema")
    op.alter_column("folders", "unsettled", new_column_name="silver_is_stale")
    op.alter_column("files", "facts", new_column_name="profile")
    op.alter_column("files", "warnings", new_column_name="notices")
    op.add_column("jobs", sa.Column("checkpoint", JSONB(), nullable=False, server_default="{}"))
    _rewrite("files", ("profile", "notices"), "true", _file)
    _rewrite("jobs", ("result", "checkpoint"), "result <> '{}'", _job)
    op.execute("UPDATE jobs SET checkpoint = '{}' WHERE state IN ('done', 'failed')")


def _rewrite(name: str, columns: tuple[str, ...], where: str, change: Callable[..., Json]) -> None:
    table = sa.table(
        name, sa.column("id"), *(sa.column(c, JSONB(none_as_null=True)) for c in columns)
    )
    connection = op.get_bind()
    query = sa.select(table).where(sa.text(where)).execution_options(yield_per=100)
    for id, *values in connection.execute(query):
        connection.execute(table.update().where(table.c.id == id).values(change(*values)))


def _file(facts: Json | None, warnings: list[str]) -> Json:
    return {"profile": facts and _profile(facts), "notices": _notices(warnings)}


def _job(result: Json, checkpoint: Json) -> Json:
    for old, new in _CHECKPOINT_KEYS.items():
        if (value := result.pop(old, None)) is not None:
            checkpoint[new] = _notices(value) if new.endswith("notices") else value
    return {"result": result, "checkpoint": checkpoint}


def _notices(warnings: list[str]) -> list[Json]:
    def code(text: str) -> str:
        return "not_reprocessed" if text.startswith("Reprocessing did not finish") else "other"

    return [{"code": code(text), "text": text, "column": None, "rows": []} for text in warnings]


def _profile(facts: Json) -> Json:
    profile: Json = facts["profile"]
    profile["notices"] = _notices(profile.pop("warnings"))
    for column in profile["columns"]:
        order, decimal = column.pop("date_spelling"), column.pop("decimal")
        # Which mark a file used was not recorded, so any that it could have used is taken.
        marks = {".": ",", ",": "."}[decimal] + _SPACES if column.pop("grouped") else ""
        column["needs_setting"] = column.pop("unsettled")
        if column["type"] == "date":
            column["spelling"] = _dates(order, "-/" if order == "ymd" else "-/.")
        elif column["type"] in ("bigint", "double"):
            column["spelling"] = {"decimal": decimal, "group_marks": marks}
    profile["declared"] = facts["declared"]
    for declared in profile["declared"].values():
        old = declared["spelling"]
        # Only the contract says whether the column holds dates or numbers, but the marks show it.
        if old["date"] != "ymd" or old["marks"] in ("-", "/"):
            declared["spelling"] = _dates(old["date"], old["marks"])
        else:
            declared["spelling"] = {"decimal": old["decimal"], "group_marks": old["marks"]}
        declared["needs_setting"] = declared.pop("unsettled")
        declared["none_fit"] = declared.pop("retyped")
    return profile


def _dates(order: str, separators: str) -> Json:
    if order == "d mon y":
        return {"order": "dmy", "separators": " -", "month_names": True}
    return {"order": order, "separators": separators}
