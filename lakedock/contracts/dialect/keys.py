"""The keys of each block. Any other is an error inside a field, and a warning elsewhere."""

from typing import get_args

from lakedock.contracts.model import LineageFact

LAYERS = ("bronze", "silver", "gold")
VARIABLES = ("domain", "system", *(f"{layer}_layer" for layer in LAYERS))

CONTRACT = (
    "version",
    "info",
    "dataset",
    "model",
    "primary_key",
    "quality",
    "materialization",
    "schema_policy",
    "server",
    "quarantine",
    "lineage",
    "pii_key",
    *VARIABLES,
)
SYSTEM = ("server", "materialization", "lineage", "quarantine", "variables", *VARIABLES)
# The last five keys are only documentation.
INFO = (
    *("title", "table_name", "version", "description", "domain", "system"),
    *("owner", "contact", "status", "classification", "target_layer"),
)
MODEL = ("fields",)

PERSONAL_FLAGS = ("pii", "phi", "sensitive")
PERSONAL = ("masking", "masking_format", "security_groups")
FIELD = (
    *("name", "type", "description", "classification"),
    *("required", "nullable", "primary_key", "unique"),
    *("min", "max", "accepted_values", "max_length", "rules", "foreign_key"),
    *("milestone", "generated", "when"),
    *PERSONAL_FLAGS,
    *PERSONAL,
)
FIELD_NOT_RUN = ("extraction_task", "extraction_examples", "pii_vault", "range", "examples", "tags")
FOREIGN_KEY = ("contract", "column")

QUALITY = ("row_rules", "dataset_rules", "enforce_required", "fail_pipeline_on_dataset_error")
LABELS = ("name", "description", "category", "severity")
ONE_COLUMN = ("field", "column")
MANY_COLUMNS = ("fields", "columns")
ROW_RULES = {
    "sql": (),
    "not_null": (*ONE_COLUMN, *MANY_COLUMNS),
    "accepted_values": (*ONE_COLUMN, "values"),
    "regex_match": (*ONE_COLUMN, "pattern"),
    "range": (*ONE_COLUMN, "min", "max", "inclusive"),
    "referential_integrity": ("field", *FOREIGN_KEY),
}
ROW_RULES_NOT_RUN = ("lifecycle_window",)
RULE_NOT_RUN = ("phase", "must_be_between", "must_be_less_than", "must_be_greater_than")
DATASET_RULES = {
    "unique": (*ONE_COLUMN, *MANY_COLUMNS),
    "null_ratio": (*ONE_COLUMN, "max", "threshold"),
    "row_count_between": ("min", "max"),
}

MATERIALIZATION = ("strategy", "max_delete_ratio", "merge_keys", "scd2", "snapshot", "delete_when")
SCD2 = ("track_columns", "timestamp_field")  # Besides the keys that name its columns.
SCHEMA_POLICY = ("unknown_fields", "evolution")
SERVER = ("mode", "cast_to_string", "schema_policy", "schema_evolution", "allow_schema_drift")
QUARANTINE = ("fail_on_quarantine", "enabled", "include_error_reason")

_SHORT_NAMES = {"source_path": "source"}
# For each fact: its switch, the key that names its column, and the default name.
LINEAGE_COLUMNS: dict[LineageFact, tuple[str, str, str]] = {
    fact: (
        f"capture_{fact}",
        f"{_SHORT_NAMES.get(fact, fact)}_column_name",
        f"_lakelogic_{(_SHORT_NAMES | {'timestamp': 'processed_at'}).get(fact, fact)}",
    )
    for fact in get_args(LineageFact)
}
LINEAGE = (
    *("enabled", "created_by_override", "run_id_source", "preserve_upstream", "upstream_prefix"),
    *(key for switch, name_key, _ in LINEAGE_COLUMNS.values() for key in (switch, name_key)),
)

# Keys from other dialects, with the key to suggest. Similar spelling would not find these.
SYNONYMS = {
    "enum": "accepted_values",
    "values": "accepted_values",
    "allowed_values": "accepted_values",
    "minimum": "min",
    "maximum": "max",
    "not_null": "required",
    "mask": "masking",
    "personal": "pii",
    "is_pii": "pii",
    "groups": "security_groups",
    "columns": "fields",
    "schema": "model",
    "fields": "model",
    "pattern": "rules",
    "regex": "rules",
}
