"""`lineage`: the columns that say where a row came from."""

import re
from dataclasses import replace
from typing import Literal

from lakedock import names
from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.blocks import YamlEntry, first_set
from lakedock.contracts.expressions.terms import NOW
from lakedock.contracts.model import Lineage
from lakedock.readers.columns import snake_case

_NAME = re.compile(r"[a-z_][a-z0-9_]{0,127}")
_STANDARD = frozenset(name.lower() for name in names.LINEAGE)
# A contract cannot give one of these names to a column that it adds.
RESERVED_COLUMNS = (
    _STANDARD
    | {names.ERROR, names.ERRORS, names.SOURCE_INPUT, names.LAST_ROW_ID, names.ROW_KEY}
    | {names.RETRACTS, NOW, *names.ICEBERG_COLUMNS}
)
_BUILT_IN_COLUMNS = {"source_path": names.SOURCE_FILE, "timestamp": names.INGESTED_AT}
_RUN_IDS: dict[str, Literal["run_id", "pipeline_run_id"]] = {
    "run_id": "run_id",
    "pipeline_run_id": "pipeline_run_id",
}


def read_lineage(own: YamlEntry, defaults: YamlEntry) -> tuple[Lineage, frozenset[str]]:
    """Return the lineage settings, and every name that refers to a lineage column."""
    own.block(keys.LINEAGE)
    defaults.block(keys.LINEAGE)

    def setting(key: str) -> YamlEntry:
        return first_set(own[key], defaults[key])

    taken: set[str] = set()
    columns = []
    for fact, (switch, name_key, default) in keys.LINEAGE_COLUMNS.items():
        name = (setting(name_key).one_line() or default).lower()
        if setting(switch).flag() is not False and name != _BUILT_IN_COLUMNS.get(fact):
            columns.append((fact, _reserve_name(name, setting(name_key), taken)))
    prefix = (setting("upstream_prefix").one_line() or "_upstream").lower().rstrip("_")
    upstream = {
        column: _reserve_name(f"{prefix}_{column}", item, taken)
        for item in setting("preserve_upstream").items()
        if (column := snake_case(item.required("_lakelogic_run_id") or ""))
    }
    lineage = Lineage(
        tuple(columns),
        tuple(upstream.items()),
        setting("created_by_override").one_line(),
        setting("run_id_source").choice(_RUN_IDS) or "run_id",
    )
    known = _STANDARD | {default for _, _, default in keys.LINEAGE_COLUMNS.values()}
    enabled = setting("enabled").flag()
    if not enabled:
        if own.is_block and "enabled" not in own:
            own.warn("lineage adds no column until it has enabled: true.")
        return replace(lineage, columns=(), upstream=()), known
    return lineage, known | taken | set(upstream) | {f"_{column}" for column in upstream}


def _reserve_name(name: str, entry: YamlEntry, taken: set[str]) -> str:
    if not _NAME.fullmatch(name):
        entry.error(f"{name} cannot name a column. Use plain letters, digits and underscores.")
    elif name in taken or name in RESERVED_COLUMNS:
        entry.error(f"Another column is named {name}. Choose another name in {entry.path}.")
    taken.add(name)
    return name
