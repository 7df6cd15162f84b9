"""Turn a field's keys, its `rules` and `quality.row_rules` into rules of one form."""

from dataclasses import replace

from lakedock.contracts.dialect import keys, limits
from lakedock.contracts.dialect.blocks import YamlEntry
from lakedock.contracts.dialect.columns import FieldLookup, report
from lakedock.contracts.dialect.labels import Labels, RuleNames, read_labels
from lakedock.contracts.expressions.building import call, column
from lakedock.contracts.expressions.null_handling import false_on_failure
from lakedock.contracts.expressions.terms import Constant, ExpressionError, Kind, Term, columns_of
from lakedock.contracts.expressions.writing import explain, to_sql
from lakedock.contracts.literals import read_as, write_value
from lakedock.contracts.model import Field, ForeignKey, Hints, Rule
from lakedock.contracts.problems import suggest
from lakedock.readers.columns import snake_case

_NO_LABELS = Labels()


class RowRules:
    def __init__(self, columns: FieldLookup, names: RuleNames) -> None:
        self.rules: list[Rule] = []
        self.foreign_keys: list[ForeignKey] = []
        self._columns = columns
        self._names = names

    def require(self, field: Field) -> None:
        self._add(limits.is_filled(field), f"{field.name}_required", _NO_LABELS, "completeness")
        self.rules[-1] = replace(self.rules[-1], is_required=True)

    def read_field(self, field: Field, entry: YamlEntry) -> Hints:
        """Add the rules from a field's keys, such as min, and return those limits as hints."""
        low, high = limits.read_bounds(field, entry)
        for key, sign, bound in (("min", ">=", low), ("max", "<=", high)):
            if bound:
                self._add(limits.is_within(field, (sign, bound)), f"{field.name}_{key}", _NO_LABELS)
        if (length := field.hints.max_length) is not None:
            self._add(limits.no_longer_than(field, length), f"{field.name}_max_length", _NO_LABELS)
        values = self._accepted_values(field, entry["accepted_values"])
        for item in entry["rules"].items():
            self.read_rule(item, field)
        if reference := entry["foreign_key"]:
            reference.block((*keys.FOREIGN_KEY, *keys.LABELS))
            if reference.is_block:
                self._foreign_key(field, reference, read_labels(reference))
        return Hints(
            tuple(values),
            write_value(low.value) if low else None,
            write_value(high.value) if high else None,
            length,
        )

    def _accepted_values(self, field: Field, entry: YamlEntry) -> list[str]:
        texts = limits.read_values(entry) if entry else []
        if wrong_type := limits.wrong_type(field, texts):
            entry.warn(
                f"{entry.path} has {wrong_type[0]}, which is not of type {field.type}, so the list "
                "is only a hint for generated data."
            )
        elif len({read_as(t, field.type) if field.type else t for t in texts}) < len(texts):
            entry.warn(
                f"{entry.path} repeats a value, so the list only gives weights for generated "
                "data. Remove the repeats to enforce it."
            )
        elif texts:
            name = f"{field.name}_accepted_values"
            self._add(limits.is_among(field, texts), name, _NO_LABELS, "consistency")
        return [text for text in texts if text not in wrong_type]

    def read_rule(self, item: YamlEntry, owner: Field | None = None) -> None:
        """Read one item of a list of rules. In a field's own list, `owner` is the default field."""
        if isinstance(item.node.value, str):
            self._sql(item, _NO_LABELS, owner)
            return
        kinds = [kind for kind in keys.ROW_RULES if kind in item]
        item.block((*keys.ROW_RULES, *keys.LABELS), (*keys.RULE_NOT_RUN, *keys.ROW_RULES_NOT_RUN))
        if not kinds and not any(kind in item for kind in keys.ROW_RULES_NOT_RUN):
            _report_empty_rule(item)
        for kind in kinds:
            body = item[kind]
            if kind == "sql":
                self._sql(body, read_labels(item), owner)
            elif kind == "not_null":
                self._not_null(body, item, owner)
            elif kind == "referential_integrity" and "reference" in body:
                body.warn(f"{body.path} is not run, since links are not. Use foreign_key.")
            elif kind == "accepted_values" and (lists := _lists_by_field(body)):
                for written, values in lists.items():
                    name = replace(values, node=replace(values.node, value=written))
                    if field := self._columns.named(name):
                        block = replace(
                            values, node=replace(values.node, value={"values": values.node})
                        )
                        self._shorthand(kind, field, block, read_labels(item))
            elif not body.is_block:
                needs = ", ".join(key for key in keys.ROW_RULES[kind] if key != "column")
                body.error(f"{body.path} must be a block with these keys: {needs}.")
            else:
                body.block((*keys.ROW_RULES[kind], *keys.LABELS))
                target = (
                    body["field"]
                    if kind == "referential_integrity"
                    else body.first(keys.ONE_COLUMN)
                )
                field = owner if owner and not target else self._columns.named(target)
                if field:
                    self._shorthand(kind, field, body, read_labels(item, body))

    def _sql(self, entry: YamlEntry, labels: Labels, owner: Field | None) -> None:
        term = self._columns.condition(entry, f"The rule {labels.name or ''}".strip())
        if term is None:
            return
        named = columns_of(term)
        shown = owner.name if owner else named[0] if named else None
        name = labels.name or f"{shown or 'row'}_rule"
        message = explain(term) or f"The row must meet the rule {name}: {entry.one_line()}"
        self._add(term, name, replace(labels, description=labels.description or message))
        self.rules[-1] = replace(self.rules[-1], column=shown)

    def _not_null(self, body: YamlEntry, item: YamlEntry, owner: Field | None) -> None:
        if body.is_block:
            body.block((*keys.ROW_RULES["not_null"], *keys.LABELS))
        targets = (body.first(keys.MANY_COLUMNS) or body).items() or [body]
        for target in targets:
            if target.is_block:
                target.block((*keys.ROW_RULES["not_null"], *keys.LABELS))
            name = target.first(keys.ONE_COLUMN) if target.is_block else target
            is_about_owner = owner and (not name or name.node.value == "true")
            if field := owner if is_about_owner else self._columns.named(name):
                labels = read_labels(item, target, body)
                self._add(limits.is_filled(field), f"{field.name}_not_null", labels, "completeness")

    def _shorthand(self, kind: str, field: Field, body: YamlEntry, labels: Labels) -> None:
        name = f"{field.name}_{kind}"
        try:
            if kind == "referential_integrity":
                self._foreign_key(field, body, labels)
            elif kind == "accepted_values" and (texts := limits.read_values(body["values"])):
                self._add(limits.is_among(field, texts), name, labels, "consistency")
            elif kind == "regex_match" and (pattern := body["pattern"].required("^[A-Z]+$")):
                term = call("regexp_like", column(field), Constant(pattern, Kind.TEXT))
                self._add(term, name, labels)
            elif kind == "range":
                self._range(field, body, labels)
        except ExpressionError as error:
            report(body, f"The rule {labels.name or name}", error)

    def _range(self, field: Field, body: YamlEntry, labels: Labels) -> None:
        low, high = limits.read_bounds(field, body)
        equal = "" if body["inclusive"].flag() is False else "="
        if low or high:
            term = limits.is_within(field, (f">{equal}", low), (f"<{equal}", high))
            self._add(term, f"{field.name}_range", labels)
        elif not body["min"] and not body["max"]:
            body.error(f"{body.path} needs a min, a max or both.")

    def _foreign_key(self, field: Field, body: YamlEntry, labels: Labels) -> None:
        parent, key = (body["contract"].required("agents"), body["column"].required("agent_id"))
        if parent and key:
            message = f"{field.name} must be a value of {snake_case(key)} in {parent}"
            self.foreign_keys.append(
                ForeignKey(
                    name=self._names.take(labels.name or f"{field.name}_foreign_key"),
                    column=field.name,
                    contract=parent.strip(),
                    parent_column=snake_case(key),
                    message=sentence(labels.description or message),
                    category=labels.category or "integrity",
                    severity=labels.severity,
                )
            )

    def _add(self, term: Term, name: str, labels: Labels, category: str = "correctness") -> None:
        named, whole = columns_of(term), false_on_failure(term)
        self.rules.append(
            Rule(
                name=self._names.take(labels.name or name),
                sql=to_sql(whole),
                columns=named,
                column=named[0] if named else None,
                message=sentence(labels.description or explain(term) or name),
                category=labels.category or category,
                severity=labels.severity,
                term=whole,
            )
        )


def _lists_by_field(body: YamlEntry) -> dict[str, YamlEntry]:
    """Read the form `accepted_values: {status: [placed, shipped]}`, or return {} for any other."""
    members = body.node.value if isinstance(body.node.value, dict) else {}
    if "values" in members or not all(isinstance(node.value, list) for node in members.values()):
        return {}
    return {name: body[name] for name in members}


def sentence(text: str) -> str:
    # A full stop would look like part of a pattern.
    return text if text.endswith((".", "?", "!")) or "the pattern " in text else f"{text}."


def _report_empty_rule(item: YamlEntry) -> None:
    written = item.node.value if isinstance(item.node.value, dict) else {}
    if misplaced := [key for key in written if key in keys.DATASET_RULES]:
        item.error(f"{misplaced[0]} judges a whole file. Move it to quality.dataset_rules.")
    else:
        hint = next(filter(None, (suggest(key, keys.ROW_RULES) for key in written)), "")
        item.error(f"This rule checks nothing.{hint} Give it one of: {', '.join(keys.ROW_RULES)}.")
