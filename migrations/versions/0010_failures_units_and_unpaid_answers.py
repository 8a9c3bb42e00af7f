"""Adds planning failures, sessions' units, receiving pools and the resolution of unpaid answers, and repairs data."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

DELETED_SESSIONS = "SELECT id FROM sessions WHERE shelved = 'deleted'"

pools = sa.table("pools", sa.column("id"), sa.column("notes", sa.JSON()))
sessions = sa.table(
    "sessions", *map(sa.column, ("id", "purpose", "stop_reason", "why")), sa.column("figures", sa.JSON())
)
versions = sa.table(
    "premise_versions", sa.column("id"), sa.column("settings", sa.JSON()), sa.column("receiving_pool_id")
)


def upgrade() -> None:
    connection = op.get_bind()
    op.add_column("sessions", sa.Column("price_unit", sa.Text()))
    op.add_column("sessions", sa.Column("failure", sa.JSON()))
    op.add_column("answers", sa.Column("resolution", sa.Text()))
    _add_receiving_pool(connection)
    _repair_pool_notes(connection)
    _update_stop_details(connection)
    # Requests that raced with the deletion of a session could insert these rows after it.
    op.execute(f"DELETE FROM answers WHERE session_id IN ({DELETED_SESSIONS})")
    op.execute(
        f"DELETE FROM frozen_rules WHERE session_id IN ({DELETED_SESSIONS}) "
        "AND id NOT IN (SELECT rule_id FROM audits WHERE rule_id IS NOT NULL)"
    )
    # Clients read arrivals, and must not see a budget's balance.
    op.execute("UPDATE arrivals SET why = 'The budget has too little left.' WHERE why LIKE 'The budget has only %'")


def _add_receiving_pool(connection: sa.Connection) -> None:
    """Copy `receiving.pool_id` out of the settings in Python: PostgreSQL's JSON operators reject an escaped NUL."""
    id_type = "INTEGER" if connection.dialect.name == "sqlite" else "BIGINT"
    op.execute(
        f"ALTER TABLE premise_versions ADD COLUMN receiving_pool_id {id_type} "
        "CONSTRAINT premise_versions_receiving_pool_id_fk REFERENCES pools (id)"
    )
    pool_ids = set(connection.scalars(sa.select(pools.c.id)))
    for version_id in connection.scalars(sa.select(versions.c.id)).all():
        is_current = versions.c.id == version_id
        settings = connection.execute(sa.select(versions.c.settings).where(is_current)).scalar_one()
        pool_id = settings.get("receiving", {}).get("pool_id")
        if pool_id in pool_ids:
            connection.execute(sa.update(versions).where(is_current).values(receiving_pool_id=pool_id))


def _repair_pool_notes(connection: sa.Connection) -> None:
    """Escape lone surrogates, which cannot be encoded in a response."""
    for pool_id, notes in connection.execute(sa.select(pools)).all():
        repaired_notes = [note.encode(errors="backslashreplace").decode() for note in notes]
        if repaired_notes != notes:
            connection.execute(sa.update(pools).where(pools.c.id == pool_id).values(notes=repaired_notes))


def _update_stop_details(connection: sa.Connection) -> None:
    """Remove the totals from a manager's stop, which are computed on reading, and record each audit's verdict."""
    for session in connection.execute(sa.select(sessions).where(sessions.c.stop_reason.is_not(None))).all():
        statement = sa.update(sessions).where(sessions.c.id == session.id)
        if session.stop_reason == "stopped_by_manager" and ", after " in session.why:
            connection.execute(statement.values(why=f"{session.why.rpartition(', after ')[0]}."))
        elif session.purpose == "audit" and session.stop_reason == "adequate":
            phrases = {" is met.": "met", " is not met.": "not_met", " is unresolved.": "unresolved"}
            verdict = next((verdict for phrase, verdict in phrases.items() if phrase in session.why), None)
            connection.execute(statement.values(figures={**session.figures, "verdict": verdict}))
