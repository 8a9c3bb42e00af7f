"""Rules frozen under a name, and sentence embeddings of a pool's text."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "frozen_rules",
        sa.Column("id", ID),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_by", ID, sa.ForeignKey("users.id", name="frozen_rules_created_by_fk"), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("session_id", ID, sa.ForeignKey("sessions.id", name="frozen_rules_session_id_fk"), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("premises_version", sa.Integer(), nullable=False),
        sa.Column("expected_loss", sa.Double(), nullable=False),
        sa.Column("file", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="frozen_rules_pk"),
        sa.UniqueConstraint("session_id", "name", name="frozen_rules_session_id_name_uq"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "embeddings",
        sa.Column("id", ID),
        sa.Column("pool_id", ID, sa.ForeignKey("pools.id", name="embeddings_pool_id_fk"), nullable=False),
        sa.Column("column", sa.Text(), nullable=False),
        sa.Column("model", sa.Text()),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("held_until", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name="embeddings_pk"),
        sa.UniqueConstraint("pool_id", "column", name="embeddings_pool_id_column_uq"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "embedding_parts",
        sa.Column("id", ID),
        sa.Column(
            "embedding_id", ID, sa.ForeignKey("embeddings.id", name="embedding_parts_embedding_id_fk"), nullable=False
        ),
        sa.Column("first_row", sa.Integer(), nullable=False),
        sa.Column("vectors", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="embedding_parts_pk"),
        sa.UniqueConstraint("embedding_id", "first_row", name="embedding_parts_embedding_id_first_row_uq"),
        sqlite_autoincrement=True,
    )
