"""Folder grants, tokens' limits, service accounts, single sign-on, and the log by dataset."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("grants", sa.Column("folder_id", sa.Uuid(), sa.ForeignKey("folders.id")))
    op.add_column("tokens", sa.Column("scopes", JSONB()))
    for name in ("expires_at", "last_used_at"):
        op.add_column("tokens", sa.Column(name, sa.DateTime(timezone=True)))
    op.add_column(
        "users", sa.Column("service_account", sa.Boolean(), nullable=False, server_default="false")
    )
    for name in ("oidc_issuer", "oidc_subject"):
        op.add_column("users", sa.Column(name, sa.Text()))
    op.create_unique_constraint(
        op.f("users_oidc_issuer_oidc_subject_uq"), "users", ["oidc_issuer", "oidc_subject"]
    )

    op.add_column("audit_log", sa.Column("datasets", JSONB(), nullable=False, server_default="[]"))
    # Only the new column is written. Earlier entries do not say which folders a view held at the
    # time, so they get those that it holds now.
    op.execute("ALTER TABLE audit_log DISABLE TRIGGER permanent")
    op.execute(
        """
        UPDATE audit_log SET datasets = (
            WITH named(name) AS (
                SELECT (regexp_matches(
                    replace(concat_ws(' ', detail->'tables', detail->'fields', detail->'folder',
                        detail->'folders'), '/', '__'),
                    '[a-z0-9_]+__[a-z0-9_]+', 'g'))[1]
                UNION SELECT 'view__' || (detail->>'view')
                UNION SELECT concat_ws('__', detail->>'vendor', detail->>'project')
                UNION SELECT detail->'before'->>'vendor'
                UNION SELECT '*' WHERE 'admin' IN (detail->>'role', detail->'before'->>'role')
            )
            SELECT coalesce(jsonb_agg(name), '[]') FROM (
                SELECT name FROM named WHERE name <> ''
                UNION SELECT jsonb_array_elements_text(views.holds)
                FROM views JOIN named ON named.name = 'view__' || views.name
            ) AS found
        )
        WHERE action <> 'sign_in'
        """
    )
    op.execute("ALTER TABLE audit_log ENABLE TRIGGER permanent")
    op.create_index(
        op.f("audit_log_datasets_ix"), "audit_log", ["datasets"], postgresql_using="gin"
    )
