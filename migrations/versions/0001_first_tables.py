"""People, pools, families, budgets, sessions, queries and answers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "sign_in_attempts",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("sign_in_attempts_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("sign_in_attempts_at_ix"), "sign_in_attempts", ["at"], unique=False)
    op.create_index(op.f("sign_in_attempts_name_ix"), "sign_in_attempts", ["name"], unique=False)
    op.create_table(
        "users",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("users_pk")),
        sa.UniqueConstraint("name", name=op.f("users_name_uq")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "budgets",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_by", ID, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("limit", sa.BigInteger(), nullable=False),
        sa.Column("spent", sa.BigInteger(), nullable=False),
        sa.Column("reserved", sa.BigInteger(), nullable=False),
        sa.CheckConstraint(
            'spent >= 0 AND reserved >= 0 AND spent + reserved <= "limit"', name=op.f("budgets_never_overspent_ck")
        ),
        sa.ForeignKeyConstraint(["created_by"], ["users.id"], name=op.f("budgets_created_by_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("budgets_pk")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "credentials",
        sa.Column("id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("credentials_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("credentials_pk")),
        sa.UniqueConstraint("digest", name=op.f("credentials_digest_uq")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("credentials_user_id_ix"), "credentials", ["user_id"], unique=False)
    op.create_table(
        "families",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_by", ID, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["created_by"], ["users.id"], name=op.f("families_created_by_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("families_pk")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pools",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_by", ID, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("cells", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["created_by"], ["users.id"], name=op.f("pools_created_by_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("pools_pk")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sessions",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_by", ID, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("strategy", sa.Text(), nullable=False),
        sa.Column("pool_id", ID, nullable=False),
        sa.Column("family_id", ID, nullable=True),
        sa.Column("budget_id", ID, nullable=True),
        sa.Column("max_requests", sa.Integer(), nullable=True),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("hold_seconds", sa.Double(), nullable=False),
        sa.Column("open_to_all", sa.Boolean(), nullable=False),
        sa.Column("requests_used", sa.Integer(), nullable=False),
        sa.Column("requests_open", sa.Integer(), nullable=False),
        sa.Column("spent", sa.BigInteger(), nullable=False),
        sa.Column("reserved", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("decided_revision", sa.Integer(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("decided_money", sa.BigInteger(), nullable=True),
        sa.Column("waiting", sa.Boolean(), nullable=False),
        sa.Column("stop_reason", sa.Text(), nullable=True),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.Column("memo", sa.JSON(), nullable=False),
        sa.CheckConstraint(
            "max_requests IS NULL OR requests_used + requests_open <= max_requests",
            name=op.f("sessions_within_requests_ck"),
        ),
        sa.ForeignKeyConstraint(["budget_id"], ["budgets.id"], name=op.f("sessions_budget_id_fk")),
        sa.ForeignKeyConstraint(["created_by"], ["users.id"], name=op.f("sessions_created_by_fk")),
        sa.ForeignKeyConstraint(["family_id"], ["families.id"], name=op.f("sessions_family_id_fk")),
        sa.ForeignKeyConstraint(["pool_id"], ["pools.id"], name=op.f("sessions_pool_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("sessions_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("sessions_budget_id_ix"), "sessions", ["budget_id"], unique=False)
    op.create_table(
        "decisions",
        sa.Column("id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("stop_reason", sa.Text(), nullable=True),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.Column("memo", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name=op.f("decisions_session_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("decisions_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("decisions_session_id_ix"), "decisions", ["session_id"], unique=False)
    op.create_table(
        "premises",
        sa.Column("id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name=op.f("premises_session_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("premises_pk")),
        sa.UniqueConstraint("session_id", name=op.f("premises_session_id_uq")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "session_specialists",
        sa.Column("session_id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name=op.f("session_specialists_session_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("session_specialists_user_id_fk")),
        sa.PrimaryKeyConstraint("session_id", "user_id", name=op.f("session_specialists_pk")),
    )
    op.create_table(
        "queries",
        sa.Column("id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("decision_id", ID, nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("price", sa.BigInteger(), nullable=False),
        sa.Column("phase", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("user_id", ID, nullable=True),
        sa.Column("issued_at", sa.DateTime(), nullable=False),
        sa.Column("shown_at", sa.DateTime(), nullable=True),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["decision_id"], ["decisions.id"], name=op.f("queries_decision_id_fk")),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name=op.f("queries_session_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("queries_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("queries_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "queries_open_ix",
        "queries",
        ["session_id"],
        unique=False,
        sqlite_where=sa.text("status = 'open'"),
        postgresql_where=sa.text("status = 'open'"),
    )
    op.create_table(
        "answers",
        sa.Column("id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("query_id", ID, nullable=True),
        sa.Column("corrects_id", ID, nullable=True),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("values", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("late", sa.Boolean(), nullable=False),
        sa.Column("unpaid", sa.Boolean(), nullable=False),
        sa.Column("answered_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["corrects_id"], ["answers.id"], name=op.f("answers_corrects_id_fk")),
        sa.ForeignKeyConstraint(["query_id"], ["queries.id"], name=op.f("answers_query_id_fk")),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name=op.f("answers_session_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("answers_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("answers_pk")),
        sa.UniqueConstraint("corrects_id", name=op.f("answers_corrects_id_uq")),
        sa.UniqueConstraint("query_id", name=op.f("answers_query_id_uq")),
        sa.UniqueConstraint("session_id", "revision", name=op.f("answers_session_id_revision_uq")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "ledger",
        sa.Column("id", ID, nullable=False),
        sa.Column("budget_id", ID, nullable=True),
        sa.Column("session_id", ID, nullable=True),
        sa.Column("query_id", ID, nullable=True),
        sa.Column("user_id", ID, nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("amount", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["budget_id"], ["budgets.id"], name=op.f("ledger_budget_id_fk")),
        sa.ForeignKeyConstraint(["query_id"], ["queries.id"], name=op.f("ledger_query_id_fk")),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name=op.f("ledger_session_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("ledger_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("ledger_pk")),
        sa.UniqueConstraint("query_id", "kind", name=op.f("ledger_query_id_kind_uq")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ledger_budget_id_ix"), "ledger", ["budget_id"], unique=False)
    _forbid_changes("ledger", "answers")


def _forbid_changes(*tables: str) -> None:
    if op.get_bind().dialect.name == "sqlite":
        for table in tables:
            for action in ("update", "delete"):
                op.execute(
                    f"CREATE TRIGGER {table}_no_{action} BEFORE {action} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
                )
        return
    op.execute(
        "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$"
    )
    for table in tables:
        op.execute(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE ON {table} "
            "FOR EACH ROW EXECUTE FUNCTION refuse_change()"
        )
