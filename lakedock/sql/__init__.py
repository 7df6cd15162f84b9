"""The only path from a user to Trino. Each query gets three checks, limits and an audit entry.

The checks are the text check and the plan check (`checks`), and Trino's access rules
(`trino_rules`).
"""
