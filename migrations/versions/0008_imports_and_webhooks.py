"""Uploads and import jobs, idempotency keys, webhooks and their deliveries."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _link(table: str, name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, ID, sa.ForeignKey(f"{target}.id", name=f"{table}_{name}_fk"), nullable=False)


def _required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)


def _create(table: str, *columns: sa.Column[Any]) -> None:
    key = sa.PrimaryKeyConstraint("id", name=f"{table}_pk")
    op.create_table(table, _required("id", ID), *columns, key, sqlite_autoincrement=True)


def upgrade() -> None:
    _create(
        "uploads",
        _required("name", sa.Text()),
        _link("uploads", "created_by", "users"),
        _required("created_at", sa.DateTime()),
    )
    _create("upload_parts", _link("upload_parts", "upload_id", "uploads"), _required("content", sa.LargeBinary()))
    op.create_index("upload_parts_upload_id_ix", "upload_parts", ["upload_id"])
    op.create_table(
        "imports",
        _link("imports", "pool_id", "pools"),
        _required("upload_id", ID),
        _required("settings", sa.JSON()),
        _required("attempts", sa.Integer()),
        _required("progress", sa.Double()),
        sa.Column("held_until", sa.DateTime()),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("pool_id", name="imports_pk"),
    )
    op.create_table(
        "idempotency_keys",
        _link("idempotency_keys", "user_id", "users"),
        _required("key", sa.Text()),
        _required("digest", sa.Text()),
        _required("created_id", ID),
        _required("at", sa.DateTime()),
        sa.PrimaryKeyConstraint("user_id", "key", name="idempotency_keys_pk"),
    )
    op.create_index("idempotency_keys_at_ix", "idempotency_keys", ["at"])
    _create(
        "webhooks",
        _required("url", sa.Text()),
        _required("events", sa.JSON()),
        _required("secret", sa.Text()),
        sa.Column("held_until", sa.DateTime()),
        _link("webhooks", "created_by", "users"),
        _required("created_at", sa.DateTime()),
    )
    _create(
        "deliveries",
        _required("webhook_id", ID),
        _required("event", sa.Text()),
        _required("body", sa.Text()),
        _required("attempts", sa.Integer()),
        _required("created_at", sa.DateTime()),
        sa.Column("due_at", sa.DateTime()),
        sa.Column("error", sa.Text()),
    )
    op.create_index("deliveries_created_at_ix", "deliveries", ["created_at"])
    due = sa.text("due_at IS NOT NULL")
    op.create_index("deliveries_due_ix", "deliveries", ["webhook_id", "due_at"], sqlite_where=due, postgresql_where=due)
