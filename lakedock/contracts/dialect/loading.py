"""Reads a contract, together with its defaults, into a `Contract`."""

from dataclasses import replace
from functools import lru_cache
from importlib.resources import files

from lakedock.contracts.dialect import keys
from lakedock.contracts.dialect.blocks import YamlEntry, YamlSource, first_set
from lakedock.contracts.dialect.columns import FieldLookup
from lakedock.contracts.dialect.dataset_rules import read_dataset_rules
from lakedock.contracts.dialect.document import read_document
from lakedock.contracts.dialect.fields import read_fields
from lakedock.contracts.dialect.history import history_columns, read_versioning
from lakedock.contracts.dialect.labels import RuleNames
from lakedock.contracts.dialect.lineage import read_lineage
from lakedock.contracts.dialect.personal import check_masking, read_key_name
from lakedock.contracts.dialect.policy import read_policy
from lakedock.contracts.dialect.row_rules import RowRules
from lakedock.contracts.dialect.strategy import (
    read_generated,
    read_primary_key,
    read_removals,
    read_strategy,
)
from lakedock.contracts.model import Contract, Problem
from lakedock.contracts.problems import ContractError, Report, in_order
from lakedock.errors import InvalidError
from lakedock.readers.columns import snake_case
from lakedock.settings import get_settings

_SYSTEM = "_system.yaml"
_MAX_VARIABLE_LENGTH = 100


def system_text() -> str:
    """The defaults for contracts: the operator's file, or else the one that we ship."""
    path = get_settings().system_file
    try:
        return (path or files("conf") / _SYSTEM).read_text(encoding="utf-8")
    except (OSError, UnicodeError):
        raise InvalidError(
            f"The defaults for contracts cannot be read from {path}. "
            "Set LAKEDOCK_SYSTEM_FILE to a YAML file in UTF-8."
        ) from None


def load_contract(text: str, defaults: str | None = None) -> Contract:
    """Load a contract, or raise ContractError with every problem.

    Without `defaults`, the current defaults file applies.
    """
    return _load(text, system_text() if defaults is None else defaults)


@lru_cache(maxsize=64)  # Every page and step of a folder asks for its contract.
def _load(text: str, defaults: str) -> Contract:
    report = Report()
    root = YamlEntry(read_document(text, report), "", YamlSource(report))
    if not root.is_block:
        raise ContractError(
            [Problem(1, "A contract is a block of keys, such as model and quality.")]
        )
    if "apiVersion" in root and "model" not in root:
        root["apiVersion"].error("This is an ODCS contract. List its columns under model.fields.")
    system = _read_system(defaults, report)
    root.block(keys.CONTRACT)["info"].block(keys.INFO)
    _set_variables(root, system)
    contract = _read_contract(root, system)
    if report.errors:
        raise ContractError(report.errors)
    return replace(contract, warnings=in_order(report.warnings), notes=in_order(report.notes))


def _read_system(text: str, report: Report) -> YamlEntry:
    own = Report()
    try:
        node = read_document(text, own)
        if own.errors:
            raise ContractError(own.errors)
    except ContractError as error:
        raise ContractError(
            Problem(None, f"{_SYSTEM}: {found}") for found in error.problems
        ) from None
    system = YamlEntry(node, "", YamlSource(report, _SYSTEM))
    return system.block(keys.SYSTEM)


def _set_variables(root: YamlEntry, system: YamlEntry) -> None:
    variables = {f"{layer}_layer": layer for layer in keys.LAYERS}
    blocks = (root["info"], root, system["variables"].block(keys.VARIABLES), system)
    for name in keys.VARIABLES:
        # A contract may say `domain: "{domain}"` to mean the default.
        entry = first_set(
            *(p[name] for p in blocks if p[name].node.value != f"{{{name}}}"), system[name]
        )
        value = entry.text(expand=False)
        if value and len(value) > _MAX_VARIABLE_LENGTH:
            entry.error(f"{entry.path} is longer than {_MAX_VARIABLE_LENGTH} characters.")
        elif value:
            variables[name] = value
    root.source.variables.update(variables)
    system.source.variables.update(variables)


def _read_contract(root: YamlEntry, system: YamlEntry) -> Contract:
    lineage, lineage_names = read_lineage(root["lineage"], system["lineage"])
    declared = read_fields(root["model"], lineage_names)
    added = history_columns(root)
    # LakeLogic's contracts often declare these too, although no file has them.
    for name in declared.keys() & map(snake_case, added.values()):
        declared.pop(name)[1].note(f"{name} is a column that scd2 adds, so no file needs it.")
    entries = {name: entry for name, (_, entry) in declared.items()}
    columns = FieldLookup((field for field, _ in declared.values()), lineage_names)
    key = read_primary_key(root, entries, columns)
    milestones = [entry["milestone"] for field, entry in declared.values() if field.milestone]
    strategy, max_delete_ratio = read_strategy(root, system, bool(key), milestones)
    snapshot, delete_when = read_removals(root, strategy, columns)
    history = read_versioning(root, added, columns) if added and strategy.is_by_key else None
    policy, runs_rules = read_policy(root, system)

    quality, names = root["quality"].block(keys.QUALITY), RuleNames()
    rules = _read_row_rules(quality, entries, key, columns, names)
    unique = [name for name, entry in entries.items() if entry["unique"].flag()]
    dataset_rules = tuple(read_dataset_rules(quality, unique, columns, names))
    for name, entry in entries.items():
        field = read_generated(columns.fields[name], entry, columns)
        columns.fields[name] = replace(field, milestone=field.milestone and strategy.is_by_key)
    if not declared:
        root["model"].warn("model.fields is empty, so the type of every column is inferred.")

    info = root["info"]
    contract = Contract(
        fields=tuple(columns.fields.values()),
        rules=tuple(rules.rules),
        dataset_rules=dataset_rules,
        foreign_keys=tuple(rules.foreign_keys),
        policy=policy,
        strategy=strategy,
        primary_key=key,
        max_delete_ratio=max_delete_ratio,
        history=history,
        snapshot=snapshot,
        delete_when=delete_when,
        lineage=lineage,
        pii_key=read_key_name(root["pii_key"]),
        title=info["title"].one_line(),
        version=first_set(info["version"], root["version"]).one_line(),
        description=info["description"].one_line(),
        dataset=root["dataset"].one_line(),
        table_name=info["table_name"].one_line(),
        domain=root.source.variables.get("domain"),
        system=root.source.variables.get("system"),
    )
    check_masking(contract, root, entries)
    return contract if runs_rules else _without_rules(contract, root)


def _read_row_rules(
    quality: YamlEntry,
    entries: dict[str, YamlEntry],
    key: tuple[str, ...],
    columns: FieldLookup,
    names: RuleNames,
) -> RowRules:
    rules = RowRules(columns, names)
    enforces = quality["enforce_required"].flag() is not False
    for name, field in list(columns.fields.items()):
        required = name in key or (field.required and enforces)
        if required and not field.generated:
            rules.require(field)
        hints = rules.read_field(field, entries[name]) if name in entries else field.hints
        columns.fields[name] = replace(field, required=required, hints=hints)
    for item in quality["row_rules"].items():
        rules.read_rule(item)
    return rules


def _without_rules(contract: Contract, root: YamlEntry) -> Contract:
    # Rows without a key could not be merged, so that check stays.
    key = contract.primary_key if contract.strategy.is_by_key else ()
    kept = tuple(rule for rule in contract.rules if rule.is_required and rule.column in key)
    if kept != contract.rules or contract.dataset_rules or contract.foreign_keys:
        root["server"]["mode"].warn("mode is ingest, so the contract's rules are not run.")
    fields = tuple(replace(field, required=field.name in key) for field in contract.fields)
    return replace(contract, fields=fields, rules=kept, dataset_rules=(), foreign_keys=())
