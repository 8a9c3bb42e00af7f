"""Rehearsals, and their runs."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
IS_UNFINISHED = sa.text("seconds IS NULL")


def upgrade() -> None:
    op.create_table(
        "rehearsals",
        sa.Column("id", ID),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_by", ID, sa.ForeignKey("users.id", name="rehearsals_created_by_fk"), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("pool_id", ID, sa.ForeignKey("pools.id", name="rehearsals_pool_id_fk"), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("halted", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="rehearsals_pk"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rehearsal_runs",
        sa.Column("id", ID),
        sa.Column(
            "rehearsal_id", ID, sa.ForeignKey("rehearsals.id", name="rehearsal_runs_rehearsal_id_fk"), nullable=False
        ),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("strategy", sa.Text(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("held_until", sa.DateTime()),
        sa.Column("result", sa.JSON(none_as_null=True)),
        sa.Column("seconds", sa.Double()),
        sa.PrimaryKeyConstraint("id", name="rehearsal_runs_pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("rehearsal_runs_rehearsal_id_ix", "rehearsal_runs", ["rehearsal_id"])
    op.create_index(
        "rehearsal_runs_unfinished_ix",
        "rehearsal_runs",
        ["place"],
        sqlite_where=IS_UNFINISHED,
        postgresql_where=IS_UNFINISHED,
    )
