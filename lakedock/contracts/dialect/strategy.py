"""Reads what decides gold's rows: the key, the strategy, milestones and generated fields."""

import re
from collections.abc import Mapping
from dataclasses import replace

from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.blocks import YamlEntry, first_set
from lakedock.contracts.dialect.columns import FieldLookup
from lakedock.contracts.expressions.building import call, column
from lakedock.contracts.expressions.terms import Constant, Kind, Term, columns_of
from lakedock.contracts.expressions.writing import to_sql
from lakedock.contracts.model import Field, Strategy
from lakedock.types import DATE, STRING, TIMESTAMP

_TIMESTAMP_NAME = re.compile(r"(.+)_(?:date|at|on)")


def read_primary_key(
    root: YamlEntry, entries: Mapping[str, YamlEntry], columns: FieldLookup
) -> tuple[str, ...]:
    marked = [name for name, entry in entries.items() if entry["primary_key"].flag()]
    listed = first_set(root["primary_key"], root["materialization"]["merge_keys"])
    key = _key_fields(listed, columns)
    others = _key_fields(root["materialization"]["merge_keys"], columns)
    if others and set(others) != set(key):
        root["materialization"]["merge_keys"].error(
            "merge_keys differs from primary_key. Keep one."
        )
    for name in marked:
        if key and name not in key:
            entries[name]["primary_key"].error(f"{listed.path} lacks {name}. Make the two agree.")
    for name in key or marked:
        if columns.fields[name].generated:
            entries[name]["generated"].error(
                f"{name} is part of the key, so it cannot be generated."
            )
    return tuple(dict.fromkeys(key or marked))


def _key_fields(listed: YamlEntry, columns: FieldLookup) -> list[str]:
    # Leaving out a part of the key would merge rows that differ.
    return [field.name for item in listed.items() if (field := columns.named(item, strict=True))]


def read_strategy(
    root: YamlEntry, system: YamlEntry, has_key: bool, milestones: list[YamlEntry]
) -> tuple[Strategy, float | None]:
    own = root["materialization"].block(keys.MATERIALIZATION)
    defaults = (
        system["materialization"].block(("silver",))["silver"].block(keys.MATERIALIZATION[:2])
    )
    entry = first_set(own["strategy"], defaults["strategy"])
    if not own["strategy"] and (entry.one_line() or "").lower() == Strategy.SCD2:
        entry.error("scd2 cannot be a default. Set it in a contract.")
    strategy = entry.choice({choice.value: choice for choice in Strategy}) or Strategy.APPEND
    if milestones and has_key and not strategy.is_by_key:
        if own["strategy"]:
            entry.warn(f"Milestones imply merge, so strategy: {strategy} is not run.")
        strategy = Strategy.MERGE
    if not has_key:
        for milestone in milestones:
            milestone.warn(f"{milestone.path} has no effect without a primary_key.")
        if (wanted := strategy).is_by_key:
            strategy = Strategy.APPEND
            if not own["strategy"]:
                root.warn(
                    "The default strategy is merge, but with no primary_key rows are appended."
                )
            # If a primary_key is given but invalid, that error has been reported already.
            elif not root["primary_key"].items():
                entry.error(f"{wanted} needs a key. Add one, such as primary_key: [order_id].")
    if own["scd2"] and (entry.one_line() or "").lower() != Strategy.SCD2:
        own["scd2"].warn("materialization.scd2 is run only under strategy: scd2.")
    ratio = first_set(own["max_delete_ratio"], defaults["max_delete_ratio"]).number(maximum=1)
    return strategy, None if ratio is None else float(ratio)


def read_removals(
    root: YamlEntry, strategy: Strategy, columns: FieldLookup
) -> tuple[bool, str | None]:
    """The two ways in which a key can leave: `snapshot`, and `delete_when` as SQL."""
    snapshot, entry = root["materialization"]["snapshot"], root["materialization"]["delete_when"]
    is_snapshot = bool(snapshot.flag()) and strategy is not Strategy.OVERWRITE
    term = columns.condition(entry, entry.path) if entry else None
    for is_given, each in ((is_snapshot, snapshot), (term is not None, entry)):
        if is_given and not strategy.is_by_key:
            each.warn(f"{each.path} is run only with a primary_key, and strategy: merge or scd2.")
    if not strategy.is_by_key:
        return False, None
    return is_snapshot, to_sql(term) if term else None


def read_generated(field: Field, entry: YamlEntry, columns: FieldLookup) -> Field:
    """The field, with its condition if it is generated."""
    if not field.generated:
        if entry["when"]:
            entry["when"].error(f"{entry['when'].path} needs generated: true.")
        return field
    if field.type and field.type not in (TIMESTAMP, DATE, STRING):
        entry["type"].error(
            f"{field.name} is generated, so it holds a time. Use timestamp or date."
        )
    if field.required:
        entry.warn(f"{field.name} is generated, so it is not required of a file.")
    if entry["when"]:
        term = columns.condition(entry["when"], entry["when"].path)
        if term:
            entry["when"].note(f"{field.name} is stamped when {entry['when'].one_line()}.")
    else:
        term = _implied_condition(field, entry, columns)
    for name in columns_of(term) if term else ():
        if columns.fields[name].generated:
            entry["when"].error(f"{field.name} cannot wait for {name}, which is also generated.")
    return replace(
        field,
        type=field.type or TIMESTAMP,
        required=False,
        when=to_sql(term) if term else None,
    )


def _implied_condition(field: Field, entry: YamlEntry, columns: FieldLookup) -> Term | None:
    match, status = _TIMESTAMP_NAME.fullmatch(field.name), columns.fields.get("status")
    if not match or not status or column(status).kind is not Kind.TEXT:
        entry["generated"].warn(
            f"{field.name} is generated but has no condition, so it stays null. "
            "Add one, such as when: status = 'shipped'."
        )
        return None
    word = match[1]
    entry["generated"].note(f"{field.name} is stamped when status = '{word}'.")
    if status.hints.values and word not in status.hints.values:
        entry["generated"].warn(
            f"{field.name} waits for status = '{word}', which is not an accepted value. Add `when`."
        )
    return call("=", column(status), Constant(word, Kind.TEXT))
