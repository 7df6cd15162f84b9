"""Repeatable orders as CSV, with leading zeros, blanks, padding, quoted commas and line breaks."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

SMALL = 1_000
MEDIUM = 843_500  # 100 MB.
LARGE = 5 * MEDIUM

_REPEAT_EVERY = 51  # Each fiftieth order is written twice.

_ORDERS = f"""
CREATE MACRO draw(id, salt, choices) AS (hash(id * 16 + salt) % choices)::INTEGER;
CREATE MACRO pick(id, salt, choices) AS choices[1 + draw(id, salt, len(choices))];
CREATE MACRO five_digits(number) AS lpad(number::VARCHAR, 5, '0');
CREATE MACRO orders(records, seed) AS TABLE
SELECT
    id AS order_id,
    1 + draw(id, 0, 499999) AS customer_id,
    'customer' || customer_id || '@example.com' AS email,
    five_digits(draw(id, 1, 100000)) AS zip,
    pick(id, 2, [
        'Denver', ' Dallas ', 'São Tomé', 'Münster', 'Columbus, OH', 'Gdańsk', 'Derby', 'Kyoto'
    ]) AS city,
    'SKU-' || five_digits(draw(id, 3, 20000)) AS sku,
    1 + draw(id, 4, 39) AS quantity,
    (50 + draw(id, 5, 99949)) * 0.01 AS unit_price,
    DATE '2024-01-01' + draw(id, 6, 730) AS ordered_on,
    CASE WHEN draw(id, 7, 5) > 0 THEN ordered_on + draw(id, 8, 10) END AS shipped_on,
    pick(id, 9, ['placed', 'shipped', 'delivered', 'returned']) AS status,
    pick(id, 10, [
        NULL, NULL, NULL, 'call before noon', 'the 27" screen', 'fragile, keep dry',
        e'third floor\\nno lift'
    ]) AS note
FROM (SELECT seed * 1000000000 + n - n // {_REPEAT_EVERY} AS id FROM range(1, records + 1) t(n))
"""


@dataclass(frozen=True)
class Orders:
    path: Path
    records: int

    @property
    def distinct(self) -> int:
        return self.records - self.records // _REPEAT_EVERY

    @property
    def counts(self) -> dict[str, int]:
        """The rows that a load of this file must leave in each layer."""
        return {"bronze": self.records, "silver": self.distinct, "gold": self.distinct}

    def __str__(self) -> str:
        return f"{self.records:,} rows, {self.path.stat().st_size / 1e6:.1f} MB"


def make_orders(directory: Path, records: int, seed: int = 1) -> Orders:
    """Files of different seeds share no order."""
    path = directory / f"orders_{records}_{seed}.csv"
    if not path.exists():
        with duckdb.connect() as database:
            database.execute(_ORDERS)
            database.sql(f"FROM orders({records}, {seed}::BIGINT)").write_csv(str(path))
    return Orders(path, records)
