"""The registry's columns that a migration has renamed since the first release."""

RENAMED = {
    "layout": "schema",
    "unsettled": "silver_is_stale",
    "facts": "profile",
    "warnings": "notices",
}
DROPPED = {"parts"}  # No release had it.


def with_present_names(row):
    return {RENAMED.get(name, name): value for name, value in row.items() if name not in DROPPED}
