"""Seeded contracts that some row can pass, made of every kind of rule."""

from random import Random

import yaml

from lakedock.contracts import load_contract

# Each gives fields, and rules on them. @ becomes a prefix that keeps the names apart.
PARTS = [
    ([{"name": "@n", "type": "int", "min": -5, "max": 50}], ["@n % 5 = 0"]),
    (
        [{"name": "@n", "type": "long", "min": 3_000_000_000}],
        ["@n not between 3000000010 and 3000000500"],
    ),
    ([{"name": "@x", "type": "double", "max": -0.5}], []),
    (
        [{"name": "@x", "type": "double"}],
        [{"range": {"field": "@x", "min": 0, "max": 1, "inclusive": False}}],
    ),
    ([{"name": "@m", "type": "decimal(6,3)", "min": 1.5}], ["round(@m, 1) <> 2"]),
    ([{"name": "@m", "type": "decimal(2,2)"}], []),
    (
        [{"name": "@b", "type": "boolean"}, {"name": "@why", "type": "string"}],
        ["@b or @why is not null"],
    ),
    ([{"name": "@s", "type": "string", "accepted_values": ["NO", "007", "it's", "a,b"]}], []),
    ([{"name": "@s", "type": "string", "accepted_values": ["a", "a", "b"]}], []),
    ([{"name": "@s", "type": "string", "max_length": 4}], ["length(@s) >= 3", "@s = upper(@s)"]),
    ([{"name": "@s", "type": "string", "min": 10, "max": 20}], []),
    (
        [{"name": "@s", "type": "string"}],
        [{"regex_match": {"field": "@s", "pattern": r"^[A-Z]{2}-\d{3,5}(x|yz)?$"}}],
    ),
    ([{"name": "@s", "type": "string"}], ["@s like 'SKU-___'", {"not_null": "@s"}]),
    ([{"name": "@s", "type": "string"}], ["startswith(@s, 'A') and endswith(@s, 'Z')"]),
    ([{"name": "@s"}], [{"accepted_values": {"field": "@s", "values": ["x", "y"]}}]),
    (
        [{"name": "@email", "type": "string", "pii": True, "masking": "partial"}],
        ["@email like '%.%'"],
    ),
    (
        [{"name": "@d", "type": "date", "min": "1999-12-30", "max": "2000-01-20"}],
        ["dayofweek(@d) > 1"],
    ),
    ([{"name": "@d", "type": "date"}], ["year(@d) = 2019", "@d <= current_date"]),
    (
        [{"name": "@t", "type": "timestamp", "max": "2001-01-01T00:00:00+02:00"}],
        ["hour(@t) between 9 and 17"],
    ),
    (
        [{"name": "@from", "type": "date"}, {"name": "@to", "type": "date"}],
        ["@to >= @from", "datediff(@to, @from) <= 14"],
    ),
    (
        [
            {"name": "@q", "type": "int", "min": 1, "max": 20},
            {"name": "@p", "type": "decimal(8,2)"},
            {"name": "@sum", "type": "decimal(12,2)"},
        ],
        ["@sum = @q * @p"],
    ),
    ([{"name": "@a", "type": "int"}, {"name": "@c", "type": "int", "min": 0}], ["@a + @c = 100"]),
    (
        [
            {"name": "@state", "type": "string", "accepted_values": ["open", "shut"]},
            {"name": "@at", "type": "timestamp"},
        ],
        ["case when @state = 'shut' then @at is not null else @at is null end"],
    ),
]


def random_contract(seed, parts=6):
    random = Random(seed)
    fields, rules = [{"name": "id", "type": random.choice(["string", "int", "long"])}], []
    for number, part in enumerate(random.sample(PARTS, parts)):
        own, conditions = yaml.safe_load(yaml.safe_dump(list(part)).replace("@", f"c{number}_"))
        for field in own:
            field["required"] = field["name"] != f"c{number}_at" and random.random() < 0.5
        fields += own
        rules += conditions
    document = {
        "primary_key": ["id"],
        "materialization": {"strategy": random.choice(["append", "merge", "overwrite"])},
        "schema_policy": {"evolution": random.choice(["strict", "compatible", "allow"])},
        "model": {"fields": fields},
        "quality": {
            "fail_pipeline_on_dataset_error": True,
            "row_rules": rules,
            "dataset_rules": [{"unique": "id"}],
        },
    }
    return load_contract(yaml.safe_dump(document))
