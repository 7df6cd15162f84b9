"""Which columns of the lake's tables are masked, and how."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot
from sqlalchemy.orm import Session
from sqlglot import exp

from lakedock.contracts.protection import protection_of
from lakedock.crypto import KEY_VARIABLE, Masking
from lakedock.errors import LakedockError, NotFoundError
from lakedock.names import CATALOG, SOURCE_INPUT, FolderPath, Layer
from lakedock.registry import jobs
from lakedock.registry.folders import columns_of, contract_of, find_folder
from lakedock.registry.views import is_view, view_of
from lakedock.sql.lexer import tokenize
from lakedock.sql.parsing import parse_query
from lakedock.sql.personal.operations import require_ordered
from lakedock.sql.personal.relations import Tracer
from lakedock.sql.personal.scopes import UNKNOWN, Column, Relation
from lakedock.sql.personal.values import CLEAR, Mask, Value, either
from lakedock.sql.rights import TableName
from lakedock.sql.scopes import Name
from lakedock.sql.trino import Context
from lakedock.storage.catalog import find_table
from lakedock.types import DOUBLE, STRING
from registry_schema import ContractVersion, Folder, Job, View

Masked = dict[str, Value]  # By the column's name.
_VIEW_CONTEXT = Context("", schema=Layer.GOLD)


class Lake:
    """The lake's tables, as one statement sees them."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.masked = cache(self._masked)
        self._folder = cache(self._find_folder)
        self._view = cache(lambda table: view_of(session, table))
        self._traced = cache(self._trace_view)
        self._iceberg = cache(find_table)

    def find(self, context: Context, name: Name, travel: exp.Expr | None) -> Relation:
        table = TableName(*(context.catalog, context.schema or "")[: 3 - len(name)], *name)
        found = self._relation(table._replace(table=table.table.removesuffix("$data")), travel)
        return Relation(found.columns, found.is_complete, table)

    def _masked(self, name: TableName) -> Masked:
        """This reads only the registry, so that a query of other tables costs little."""
        table = name.table.removesuffix("$data")
        if name.catalog != CATALOG or name.is_metadata:
            return {}
        if folder := self._folder(table):
            return self._masked_in_folder(folder, name.schema)
        view = self._view(table) if is_view(table) else None
        if view is None:
            return {}
        runs = view.runs if name.schema == Layer.BRONZE else view.runs[-1:]
        return self._masked_in_view(view, runs)

    def _relation(self, name: TableName, travel: exp.Expr | None) -> Relation:
        if name.catalog != CATALOG or name.is_metadata or "$" in name.table:
            return UNKNOWN
        masked = self.masked(name)
        view = self._view(name.table) if is_view(name.table) else None
        if view and not view.built_at and name.schema == Layer.GOLD:
            return self._traced(view) or UNKNOWN
        if (table := self._iceberg(name.schema, name.table)) is None:
            return Relation(tuple(map(Column, masked, masked.values())), is_complete=False)
        past = _past_snapshots(table, travel)
        if masked and self._is_outdated(name.table, past):
            masked = {column: _outdated(value.masks) for column, value in masked.items()}
        schemas = table.schemas()
        read = [schemas[each.schema_id] for each in past if each.schema_id in schemas]
        layouts = {tuple(f.name.lower() for f in each.fields) for each in read or [table.schema()]}
        names = dict.fromkeys(column for layout in layouts for column in layout)
        columns = tuple(Column(column, masked.get(column, CLEAR)) for column in names)
        return Relation(columns, is_complete=len(layouts) == 1)

    def _find_folder(self, table: str) -> Folder | None:
        if path := FolderPath.from_table(table):
            with suppress(NotFoundError):
                return find_folder(self._session, path)
        return None

    def _masked_in_folder(self, folder: Folder, layer: str) -> Masked:
        contract = contract_of(self._session, folder)
        if contract is None or not (protection := protection_of(contract)):
            return {}
        as_sent = layer in (Layer.BRONZE, Layer.QUARANTINE)
        is_typed = not (as_sent or contract.policy.cast_to_string)
        types = {field.name: field.type or STRING for field in contract.fields}
        types |= {column.name: column.rule_type for column in columns_of(folder)}
        base = Mask(folder.table, SOURCE_INPUT, Masking.REDACT, protection.key_variable)
        masks = [base._replace(as_sent=True)] if as_sent else []
        masks += (
            base._replace(
                field=field.name,
                masking=field.masking,
                groups=field.groups,
                type=str(types[field.name] if is_typed else STRING),
                format=field.masking_format,
                as_sent=as_sent,
            )
            for field in protection.fields
        )
        return {mask.field.lower(): Value(frozenset({mask})) for mask in masks}

    def _is_outdated(self, table: str, past: Sequence[Snapshot]) -> bool:
        """Whether the rows may be older than the contract in effect, or than a view's kept runs."""
        if folder := self._folder(table):
            version = self._session.get_one(ContractVersion, (folder.id, folder.contract_version))
            job = self._session.get_one(Job, version.job_id)
            if job.state in jobs.OPEN:
                return True
        elif past and (view := self._view(table)) and view.runs:
            job = self._session.get_one(Job, uuid.UUID(view.runs[0]["id"]))
        else:
            return False
        since = (job.started_at or job.created_at).timestamp() * 1000
        return any(snapshot.timestamp_ms < since for snapshot in past)

    def _masked_in_view(self, view: View, runs: Sequence[dict[str, Any]]) -> Masked:
        if runs and all("masks" in run for run in runs):
            found = defaultdict(list)
            for run in runs:
                for column, stored in run["masks"].items():
                    found[column].append(_stored_value(stored))
            return {column: either(values) for column, values in found.items()}
        # No build has recorded the masks, so the view's SQL has to tell.
        sources = (TableName(CATALOG, Layer.GOLD, table) for table in (*view.sources, *view.holds))
        if not any(map(self.masked, sources)):
            return {}
        is_of_this_sql = all(run["version"] == view.version for run in runs)
        if is_of_this_sql and (traced := self._traced(view)):
            return {name: value for name, value in traced.columns if name and value.masks}
        texts = (column["name"] for column in view.columns if column["type"] == STRING)
        return {name: _unknown(view, name) for name in texts}

    def _trace_view(self, view: View) -> Relation | None:
        try:
            tokens = [token for token in tokenize(view.sql) if token.key != ";"]
            query = without_final_order(parse_query(view.sql, tokens))
            return Tracer(tokens, lambda *table: self.find(_VIEW_CONTEXT, *table)).trace(query)
        except LakedockError:
            return None


def masked_columns(session: Session, table: TableName) -> set[str]:
    return set(Lake(session).masked(table))


def masked_types(session: Session, table: TableName) -> dict[str, str]:
    """The type behind each column of tokens or hashes that can be compared with a typed value."""
    found = {}
    for column, value in Lake(session).masked(table).items():
        [type_, *others] = {STRING if mask.is_lossy else mask.type for mask in value.masks}
        if not (others or value.is_mixed or type_ in (STRING, DOUBLE)):
            found[column] = type_
    return found


def require_sortable(session: Session, table: TableName, column: str) -> None:
    require_ordered([Lake(session).masked(table).get(column, CLEAR)])


def stored_masks(result: Relation) -> dict[str, Any]:
    """The masked columns of a view's result, in the form that its run keeps."""
    return {
        name: {
            "mixed": value.is_mixed,
            "of": sorted((mask._asdict() for mask in value.masks), key=repr),
        }
        for name, value in result.columns
        if name and value.masks
    }


def without_final_order(query: exp.Query) -> exp.Query:
    """Drop the plain keys of the outermost ORDER BY, unless it decides which rows there are."""
    order = query.args.get("order")
    if order and not (query.args.get("limit") or query.args.get("offset")):
        # An expression stays, since it may compare a value.
        kept = [
            key for key in order.expressions if not isinstance(key.this, exp.Column | exp.Literal)
        ]
        order.set("expressions", kept)
    return query


def _stored_value(stored: dict[str, Any]) -> Value:
    masks = (
        Mask(**mask | {"masking": Masking(mask["masking"]), "groups": tuple(mask["groups"])})
        for mask in stored["of"]
    )
    return Value(frozenset(masks), is_clear=stored["mixed"])


def _outdated(masks: Iterable[Mask]) -> Value:
    return Value(frozenset(mask._replace(outdated=True) for mask in masks))


def _unknown(view: View, column: str) -> Value:
    return _outdated([Mask(view.table, column, Masking.ENCRYPT, KEY_VARIABLE)])


def _past_snapshots(table: Table, travel: exp.Expr | None) -> list[Snapshot]:
    """The snapshots that time travel may read. There are none if it reads the current one."""
    if travel is None:
        return []
    version = travel.expression
    if travel.name.upper() != "VERSION" or not version.is_int:
        return list(table.snapshots())
    found = table.snapshot_by_id(version.to_py())
    return [found] if found and found != table.current_snapshot() else []
