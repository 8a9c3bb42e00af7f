"""Audits: the predictions that each one measures, and how each of its queries was drawn."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("queries", sa.Column("ticket", sa.JSON(none_as_null=True)))
    op.create_table(
        "audits",
        sa.Column("session_id", ID, sa.ForeignKey("sessions.id", name="audits_session_id_fk")),
        sa.Column("rule_id", ID, sa.ForeignKey("frozen_rules.id", name="audits_rule_id_fk")),
        sa.Column("subject", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("session_id", name="audits_pk"),
    )
    op.create_index("audits_rule_id_ix", "audits", ["rule_id"])
