"""Reads `quality.dataset_rules`, which check each file as a whole."""

from collections.abc import Iterator
from dataclasses import replace

from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.blocks import YamlEntry
from lakedock.contracts.dialect.columns import FieldLookup
from lakedock.contracts.dialect.labels import RuleNames, read_labels
from lakedock.contracts.dialect.row_rules import sentence
from lakedock.contracts.model import DatasetRule, Severity
from lakedock.contracts.problems import suggest


def read_dataset_rules(
    quality: YamlEntry, unique_fields: list[str], columns: FieldLookup, names: RuleNames
) -> Iterator[DatasetRule]:
    fails = bool(quality["fail_pipeline_on_dataset_error"].flag())
    for name in unique_fields:
        rule = _unique((name,))
        yield replace(rule, name=names.take(rule.name), fails_file=fails)
    for item in quality["dataset_rules"].items():
        for kind in _kinds(item):
            body = item[kind]
            if kind != "unique" or body.is_block:
                body.block((*keys.DATASET_RULES[kind], *keys.LABELS))
            labels = read_labels(item, body)
            if found := _READERS[kind](body, columns):
                yield replace(
                    found,
                    name=names.take(labels.name or found.name),
                    message=sentence(labels.description or found.message),
                    fails_file=fails and labels.severity is Severity.ERROR,
                )


def _kinds(item: YamlEntry) -> list[str]:
    usable = ", ".join(keys.DATASET_RULES)
    if kinds := [kind for kind in keys.DATASET_RULES if kind in item]:
        item.block((*keys.DATASET_RULES, *keys.LABELS))
    elif "sql" in item:
        name = item["name"].one_line() or "in SQL"
        item.warn(f"The dataset rule {name} is not run, since SQL is only for rows. Use {usable}.")
    else:
        written = item.node.value if isinstance(item.node.value, dict) else {}
        hint = next(filter(None, (suggest(key, keys.DATASET_RULES) for key in written)), "")
        item.error(f"This dataset rule checks nothing.{hint} Give it one of: {usable}.")
    return kinds


def _unique(names: tuple[str, ...]) -> DatasetRule:
    message = f"No two rows may have the same {' and '.join(names)}."
    return DatasetRule(f"{'_'.join(names)}_unique", "unique", message, names)


def _read_unique(body: YamlEntry, columns: FieldLookup) -> DatasetRule | None:
    listed = body.first((*keys.ONE_COLUMN, *keys.MANY_COLUMNS)) if body.is_block else body
    fields = [columns.named(item) for item in listed.items() or [listed]]
    names = tuple(dict.fromkeys(field.name for field in fields if field))
    return _unique(names) if all(fields) else None


def _read_null_ratio(body: YamlEntry, columns: FieldLookup) -> DatasetRule | None:
    field = columns.named(body.first(keys.ONE_COLUMN))
    limit = body.first(("max", "threshold"))
    maximum = limit.number(maximum=100) if limit.required("0.1") else None
    if field is None or maximum is None:
        return None
    share = float(maximum / 100 if maximum > 1 else maximum)  # Above 1 it is a percentage.
    message = f"{field.name} may be empty in at most {share * 100:g}% of the rows."
    return DatasetRule(
        f"{field.name}_null_ratio", "null_ratio", message, (field.name,), None, share
    )


def _read_row_count(body: YamlEntry, _: FieldLookup) -> DatasetRule | None:
    low, high = body["min"].number(whole=True), body["max"].number(whole=True)
    if not body["min"] and not body["max"]:
        body.error(f"{body.path} needs a min, a max or both.")
    elif low is not None and high is not None and low > high:
        body.error(f"{body['min'].path} is above max, so no file could pass.")
    bounds = [f"at {word} {n:,}" for word, n in (("least", low), ("most", high)) if n is not None]
    return DatasetRule(
        "row_count_between",
        "row_count_between",
        f"The number of rows must be {' and '.join(bounds)}.",
        minimum=None if low is None else int(low),
        maximum=None if high is None else int(high),
    )


_READERS = {
    "unique": _read_unique,
    "null_ratio": _read_null_ratio,
    "row_count_between": _read_row_count,
}
