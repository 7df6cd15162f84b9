"""An index by which each scrape of the metrics counts refusals."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_index(
        op.f("audit_log_action_ix"),
        "audit_log",
        ["action"],
        postgresql_where=sa.text("outcome = 'refused'"),
    )
