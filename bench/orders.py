"""Repeatable orders as CSV, with leading zeros, blanks, padding, quoted commas and line breaks."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

SMALL = 1_000
MEDIUM = 843_500  # 100 MB.
LARGE = 5 * MEDIUM
MILLION = 1_020_000  # So many records hold a million orders.
RAISE = 100  # What a change adds to an order's quantity, which is otherwise below this.

_REPEAT_EVERY = 51  # Each fiftieth order is written twice.

_ORDERS = f"""
CREATE MACRO draw(id, salt, choices) AS (hash(id * 16 + salt) % choices)::INTEGER;
CREATE MACRO pick(id, salt, choices) AS choices[1 + draw(id, salt, len(choices))];
CREATE MACRO five_digits(number) AS lpad(number::VARCHAR, 5, '0');
CREATE MACRO orders(records, base, step, added) AS TABLE
SELECT
    id AS order_id,
    1 + draw(id, 0, 499999) AS customer_id,
    'customer' || customer_id || '@example.com' AS email,
    five_digits(draw(id, 1, 100000)) AS zip,
    pick(id, 2, [
        'Denver', ' Dallas ', 'São Tomé', 'Münster', 'Columbus, OH', 'Gdańsk', 'Derby', 'Kyoto'
    ]) AS city,
    'SKU-' || five_digits(draw(id, 3, 20000)) AS sku,
    1 + draw(id, 4, 39) + added AS quantity,
    (50 + draw(id, 5, 99949)) * 0.01 AS unit_price,
    DATE '2024-01-01' + draw(id, 6, 730) AS ordered_on,
    CASE WHEN draw(id, 7, 5) > 0 THEN ordered_on + draw(id, 8, 10) END AS shipped_on,
    pick(id, 9, ['placed', 'shipped', 'delivered', 'returned']) AS status,
    pick(id, 10, [
        NULL, NULL, NULL, 'call before noon', 'the 27" screen', 'fragile, keep dry',
        e'third floor\\nno lift'
    ]) AS note
FROM (SELECT base + step * (n - n // {_REPEAT_EVERY}) AS id FROM range(1, records + 1) t(n))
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


def make_orders(
    directory: Path,
    records: int,
    seed: int = 1,
    *,
    after: int = 0,
    step: int = 1,
    changed: bool = False,
) -> Orders:
    """Every `step`th of the seed's orders, less the first `after`. Two seeds share no order."""
    path = directory / f"orders_{records}_{seed}_{after}_{step}{'_changed' if changed else ''}.csv"
    if not path.exists():
        base, added = seed * 1_000_000_000 + after, RAISE if changed else 0
        with duckdb.connect() as database:
            database.execute(_ORDERS)
            rows = database.sql(f"FROM orders({records}, {base}::BIGINT, {step}, {added})")
            rows.write_csv(str(path))
    return Orders(path, records)
