"""Pausing and deleting sessions, notes and working time, media, reminders, and the totals behind the dashboard."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
IS_CHARGE = "kind IN ('charge', 'late_charge')"


def _link(table: str, name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, ID, sa.ForeignKey(f"{target}.id", name=f"{table}_{name}_fk"), nullable=False)


def upgrade() -> None:
    added: list[tuple[str, sa.Column[Any]]] = [
        ("users", sa.Column("email", sa.Text())),
        ("users", sa.Column("quiet_until", sa.DateTime())),
        ("credentials", sa.Column("name", sa.Text())),
        ("sessions", sa.Column("shelved", sa.Text())),
        ("sessions", sa.Column("prospect", sa.JSON(), nullable=False, server_default="{}")),
        ("decisions", sa.Column("spent", sa.BigInteger())),
        ("decisions", sa.Column("loss", sa.Double())),
        ("queries", sa.Column("deferred", sa.Boolean(), nullable=False, server_default=sa.false())),
        ("answers", sa.Column("note", sa.Text())),
        ("answers", sa.Column("working_seconds", sa.Double())),
        ("ledger", sa.Column("budget_spent", sa.BigInteger())),
    ]
    for table, column in added:
        op.add_column(table, column)
    unpaid = sa.text("unpaid")
    op.create_index("answers_unpaid_ix", "answers", ["session_id"], sqlite_where=unpaid, postgresql_where=unpaid)
    limits = sa.text("kind = 'limit'")
    op.create_index("ledger_limits_ix", "ledger", ["id"], sqlite_where=limits, postgresql_where=limits)
    op.drop_index("ledger_budget_id_ix", "ledger")
    for owner in "budget_id", "session_id":
        op.create_index(f"ledger_{owner}_id_ix", "ledger", [owner, "id"])
    _create_tables()
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    _fill_efforts(is_sqlite)
    _fill_balances(is_sqlite)
    _let_deleted_sessions_lose_their_answers(is_sqlite)


def _create_tables() -> None:
    op.create_table(
        "efforts",
        _link("efforts", "session_id", "sessions"),
        _link("efforts", "user_id", "users"),
        sa.Column("answers", sa.Integer(), nullable=False),
        sa.Column("spent", sa.BigInteger(), nullable=False),
        sa.Column("queue_seconds", sa.Double(), nullable=False),
        sa.Column("delay_seconds", sa.Double(), nullable=False),
        sa.Column("timed", sa.Integer(), nullable=False),
        sa.Column("working_seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("session_id", "user_id", name="efforts_pk"),
    )
    op.create_table(
        "reminders",
        _link("reminders", "user_id", "users"),
        _link("reminders", "session_id", "sessions"),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("user_id", "session_id", name="reminders_pk"),
    )
    op.create_table(
        "media",
        sa.Column("id", ID),
        _link("media", "pool_id", "pools"),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="media_pk"),
        sa.UniqueConstraint("pool_id", "name", name="media_pool_id_name_uq"),
        sqlite_autoincrement=True,
    )


def _fill_efforts(is_sqlite: bool) -> None:
    between = "86400 * (julianday({0}) - julianday({1}))" if is_sqlite else "extract(epoch FROM {0} - {1})"
    queued, delayed = (between.format(end, "issued_at") for end in ("shown_at", "ledger.at"))
    op.execute(
        "INSERT INTO efforts SELECT ledger.session_id, ledger.user_id, count(*), sum(amount), "
        f"sum({queued}), sum({delayed}), 0, 0 FROM ledger JOIN queries ON queries.id = query_id "
        f"WHERE {IS_CHARGE} GROUP BY ledger.session_id, ledger.user_id"
    )


def _fill_balances(is_sqlite: bool) -> None:
    op.execute("DROP TRIGGER ledger_no_update" if is_sqlite else "ALTER TABLE ledger DISABLE TRIGGER USER")
    op.execute(
        "UPDATE ledger SET budget_spent = running.total FROM ("
        f"SELECT id, sum(CASE WHEN {IS_CHARGE} THEN amount ELSE 0 END) OVER (PARTITION BY budget_id ORDER BY id) "
        "AS total FROM ledger WHERE budget_id IS NOT NULL) AS running WHERE running.id = ledger.id"
    )
    op.execute(
        "CREATE TRIGGER ledger_no_update BEFORE update ON ledger "
        "BEGIN SELECT RAISE(ABORT, 'ledger is append-only'); END"
        if is_sqlite
        else "ALTER TABLE ledger ENABLE TRIGGER USER"
    )


def _let_deleted_sessions_lose_their_answers(is_sqlite: bool) -> None:
    is_kept = "NOT EXISTS (SELECT 1 FROM sessions WHERE id = OLD.session_id AND shelved = 'deleted')"
    if is_sqlite:
        op.execute("DROP TRIGGER answers_no_delete")
        op.execute(
            f"CREATE TRIGGER answers_no_delete BEFORE delete ON answers WHEN {is_kept} "
            "BEGIN SELECT RAISE(ABORT, 'answers is append-only'); END"
        )
        return
    op.execute(
        "CREATE FUNCTION keep_answers() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF TG_OP = 'UPDATE' OR {is_kept} THEN RAISE EXCEPTION 'answers is append-only'; END IF; RETURN OLD; END $$"
    )
    op.execute("DROP TRIGGER answers_append_only ON answers")
    op.execute(
        "CREATE TRIGGER answers_append_only BEFORE UPDATE OR DELETE ON answers "
        "FOR EACH ROW EXECUTE FUNCTION keep_answers()"
    )
