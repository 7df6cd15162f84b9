# Defaults for every contract. A contract's own keys override them one by one, and a folder
# without a contract ignores them. LAKEDOCK_SYSTEM_FILE names another file like this one.

# A file passes through all three layers, so it meets the strictest value of each setting.
server:
  bronze:
    mode: ingest
    cast_to_string: true
    schema_policy: {evolution: allow, unknown_fields: allow}
  silver:
    mode: validate
    cast_to_string: false
    schema_policy: {evolution: allow, unknown_fields: allow}
  gold:
    mode: validate
    schema_policy: {evolution: allow, unknown_fields: allow}

materialization:
  silver:
    strategy: append

lineage:
  enabled: false

quarantine:
  fail_on_quarantine: false
