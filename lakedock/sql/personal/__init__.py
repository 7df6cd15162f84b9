"""SQL on masked columns: each query gets the right answer, or is refused with the remedy.

Trino holds no key, and sees only tokens. `relations` and `expressions` follow each masked column
through a query, and `operations` says what may be done with one. The values that it is compared
with are then replaced by their tokens (`tokens`), in the text as it was sent (`rewriting`).
"""

from lakedock.sql.personal.rewriting import Protected, protect, seal_refused
from lakedock.sql.personal.tables import (
    masked_columns,
    masked_types,
    require_sortable,
    stored_masks,
)
from lakedock.sql.personal.tokens import is_stored_form
