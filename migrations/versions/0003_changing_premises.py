"""Premises that change, answerers, deadlines and streams; and families that load quickly."""

import base64
import struct

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for table in ("sessions", "queries"):
        op.add_column(table, sa.Column("premises_version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("sessions", sa.Column("arrivals", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("sessions", sa.Column("review_at", sa.DateTime()))
    op.add_column("queries", sa.Column("answerer", sa.Text()))
    op.add_column("queries", sa.Column("type", sa.Text()))
    op.add_column("queries", sa.Column("arrival", sa.Integer()))
    _keep_every_version()
    _pack_families()
    op.create_table(
        "session_answerers",
        sa.Column("session_id", ID, sa.ForeignKey("sessions.id", name="session_answerers_session_id_fk")),
        sa.Column("answerer", sa.Text()),
        sa.Column("user_id", ID, sa.ForeignKey("users.id", name="session_answerers_user_id_fk")),
        sa.PrimaryKeyConstraint("session_id", "answerer", "user_id", name="session_answerers_pk"),
    )
    op.create_table(
        "arrivals",
        sa.Column("id", ID),
        sa.Column("session_id", ID, sa.ForeignKey("sessions.id", name="arrivals_session_id_fk"), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("values", sa.JSON(none_as_null=True)),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="arrivals_pk"),
        sa.UniqueConstraint("session_id", "number", name="arrivals_session_id_number_uq"),
        sa.UniqueConstraint("session_id", "key", name="arrivals_session_id_key_uq"),
        sqlite_autoincrement=True,
    )


def _keep_every_version() -> None:
    op.create_table(
        "premise_versions",
        sa.Column("id", ID),
        sa.Column(
            "session_id", ID, sa.ForeignKey("sessions.id", name="premise_versions_session_id_fk"), nullable=False
        ),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("user_id", ID, sa.ForeignKey("users.id", name="premise_versions_user_id_fk"), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="premise_versions_pk"),
        sa.UniqueConstraint("session_id", "version", name="premise_versions_session_id_version_uq"),
        sqlite_autoincrement=True,
    )
    op.execute(
        "INSERT INTO premise_versions (session_id, version, settings, user_id, at) "
        "SELECT sessions.id, 1, settings, created_by, created_at "
        "FROM premises JOIN sessions ON sessions.id = premises.session_id ORDER BY sessions.id"
    )
    op.drop_table("premises")


def _pack_families() -> None:
    connection, families = op.get_bind(), sa.table("families", sa.column("id"), sa.column("definition", sa.JSON()))
    for family_id in connection.execute(sa.select(families.c.id)).scalars().all():
        definition = connection.execute(sa.select(families.c.definition).where(families.c.id == family_id)).scalar_one()
        rows = (struct.pack(f"<{len(row)}h", *row) for row in definition.pop("table"))
        definition["cells"] = base64.b64encode(b"".join(rows)).decode()
        connection.execute(families.update().where(families.c.id == family_id).values(definition=definition))
