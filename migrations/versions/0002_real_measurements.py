"""Measurements that fail, and goals that arrive one at a time."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("answers", sa.Column("failure", sa.Text()))
    # SQLite cannot add a constraint to a table, and copying the table would drop its append-only triggers.
    id_type = "INTEGER" if op.get_bind().dialect.name == "sqlite" else "BIGINT"
    for name in ("owes_query_id", "completes_query_id"):
        op.execute(
            f"ALTER TABLE answers ADD COLUMN {name} {id_type} CONSTRAINT answers_{name}_fk REFERENCES queries (id)"
        )
    owes = sa.text("owes_query_id IS NOT NULL")
    op.create_index("answers_owing_ix", "answers", ["session_id"], sqlite_where=owes, postgresql_where=owes)
