"""The registry's columns that a migration has renamed since the first release."""

RENAMED = {
    "layout": "schema",
    "unsettled": "silver_is_stale",
    "facts": "profile",
    "warnings": "notices",
}


def with_present_names(row):
    return {RENAMED.get(name, name): value for name, value in row.items()}
