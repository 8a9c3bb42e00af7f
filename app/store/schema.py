"""The tables. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

from app.store.types import Moment, Money, Numbers

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
        "ck": "%(table_name)s_%(constraint_name)s_ck",
    }
)
Id = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers rows itself only for INTEGER


def _table(name: str, *parts: Any) -> Table:
    # Ids are never reused, so a cache keyed by id cannot serve a deleted object's data.
    return Table(name, metadata, Column("id", Id, primary_key=True), *parts, sqlite_autoincrement=True)


def _required(name: str, type_: Any, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def _link(name: str, table: str, *, nullable: bool = False, **options: Any) -> Column[Any]:
    return Column(name, Id, ForeignKey(f"{table}.id"), nullable=nullable, **options)


def _named_by_someone() -> list[Column[Any]]:
    return [_required("name", Text), _link("created_by", "users"), _required("created_at", Moment)]


users = _table(
    "users",
    _required("name", Text, unique=True),
    _required("role", Text),
    Column("password_hash", Text),
    Column("email", Text),
    Column("invited_as", Text),  # the address that an admin last gave, in lower case
    Column("identity", Text, index=True, unique=True),  # the issuer and the subject of their single sign-on
    Column("quiet_until", Moment),  # no reminder goes to them before then
    _required("created_at", Moment),
)

credentials = _table(
    "credentials",
    _link("user_id", "users", index=True),
    _required("kind", Text),  # token, link or sign_in
    _required("digest", Text, unique=True),
    Column("name", Text),  # of a token
    _required("created_at", Moment),
    Column("expires_at", Moment),
)

sign_in_attempts = _table(
    "sign_in_attempts",
    _required("name", Text, index=True),
    _required("at", Moment, index=True),
    Column("address", Text),
)

changes = _table(
    "changes",
    _required("at", Moment),
    _link("user_id", "users", nullable=True),
    _required("kind", Text),
    _required("subject_id", Id),  # no foreign key: the entry outlives its subject
    _required("subject", Text),
    _required("action", Text),
    Index(None, "user_id", "id"),
    Index(None, "kind", "subject_id"),
)

pools = _table(
    "pools",
    *_named_by_someone(),
    _required("size", Integer),
    _required("columns", JSON),
    _required("notes", JSON),
    _required("cells", LargeBinary),  # Arrow IPC
)

uploads = _table("uploads", *_named_by_someone())
upload_parts = _table("upload_parts", _link("upload_id", "uploads", index=True), _required("content", LargeBinary))

# A pool is ready once it has no row here.
imports = Table(
    "imports",
    metadata,
    _link("pool_id", "pools", primary_key=True),
    _required("upload_id", Id),  # a failed import outlives its upload
    _required("settings", JSON),
    _required("attempts", Integer),
    _required("progress", Double),
    Column("held_until", Moment),  # by the process of the last attempt
    Column("error", Text),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    _link("user_id", "users", primary_key=True),
    _required("key", Text, primary_key=True),
    _required("digest", Text),  # of the call
    _required("created_id", Id),
    _required("at", Moment, index=True),
)

webhooks = _table(
    "webhooks",
    _required("url", Text),
    _required("events", JSON),
    _required("secret", Text),  # whole, since it signs
    Column("held_until", Moment),  # by the process that is sending to it
    _link("created_by", "users"),
    _required("created_at", Moment),
)

IS_DUE = text("due_at IS NOT NULL")
deliveries = _table(
    "deliveries",
    _required(
        "webhook_id", Id
    ),  # no foreign key, so that deleting a webhook cannot fail an answer that has news for it
    _required("event", Text),
    _required("body", Text),
    _required("attempts", Integer),
    _required("created_at", Moment, index=True),
    Column("due_at", Moment),  # null once it is delivered or given up
    Column("error", Text),
    Index("deliveries_due_ix", "webhook_id", "due_at", sqlite_where=IS_DUE, postgresql_where=IS_DUE),
)

media = _table(
    "media",
    _link("pool_id", "pools"),
    _required("name", Text),  # in lower case, with only as many folders as tell it apart
    _required("content", LargeBinary),
    UniqueConstraint("pool_id", "name"),
)

families = _table(
    "families",
    *_named_by_someone(),
    _required("kind", Text),
    _required("labels", JSON),
    _required("size", Integer),
    _required("definition", JSON),
)

budgets = _table(
    "budgets",
    *_named_by_someone(),
    _required("unit", Text),
    _required("limit", Money),
    _required("spent", Money),
    _required("reserved", Money),
    CheckConstraint('spent >= 0 AND reserved >= 0 AND spent + reserved <= "limit"', name="never_overspent"),
)

sessions = _table(
    "sessions",
    *_named_by_someone(),
    _required("purpose", Text),
    _required("strategy", Text),
    _link("pool_id", "pools"),
    _link("family_id", "families", nullable=True),
    _link("budget_id", "budgets", nullable=True, index=True),
    Column("max_requests", Integer),
    _required("seed", BigInteger),
    _required("hold_seconds", Double),
    _required("open_to_all", Boolean),
    _required("requests_used", Integer),
    _required("requests_open", Integer),
    _required("spent", Money),
    _required("reserved", Money),
    _required("premises_version", Integer, server_default="1"),
    _required("arrivals", Integer, server_default="0"),  # how many cases its stream has brought
    Column("review_at", Moment),  # from then on, the deadline calls for a new decision
    # Raised by every answer. The session needs a decision while `decided_revision` lags behind it.
    _required("revision", Integer),
    _required("decided_revision", Integer),
    # Raised by whatever voids a decision in the making: any change but an answer to a pending query.
    _required("turn", Integer),
    # The money within the session's reach at its last decision. More than that calls for a new one.
    Column("decided_money", Money),
    _required("waiting", Boolean),  # its strategy has nothing more to ask until a pending query comes back
    Column("stop_reason", Text),
    Column("failure", JSON(none_as_null=True)),  # a `PlanningFailure`, until the next successful decision
    Column("price_unit", Text),  # applies if it has no budget
    Column("shelved", Text),  # paused, archived or deleted. A deleted session's row stays for the ledger.
    _required("why", Text),
    _required("figures", JSON),
    _required("memo", JSON),
    _required("prospect", JSON, server_default="{}"),  # its losses and its spend, as its decisions foresaw them
    CheckConstraint("max_requests IS NULL OR requests_used + requests_open <= max_requests", name="within_requests"),
)

# Apart from the session's row, which is rewritten at every answer: settings can hold a million held-out rows.
premise_versions = _table(
    "premise_versions",
    _link("session_id", "sessions"),
    _required("version", Integer),
    _required("settings", JSON),
    _link("receiving_pool_id", "pools", nullable=True),  # repeats the setting, so that the pool cannot be deleted
    _link("user_id", "users"),
    _required("at", Moment),
    UniqueConstraint("session_id", "version"),
)

session_specialists = Table(
    "session_specialists",
    metadata,
    _link("session_id", "sessions", primary_key=True),
    _link("user_id", "users", primary_key=True),
)

# The people that the current premises name for each answerer.
session_answerers = Table(
    "session_answerers",
    metadata,
    _link("session_id", "sessions", primary_key=True),
    _required("answerer", Text, primary_key=True),
    _link("user_id", "users", primary_key=True),
)

# The totals of each person's charged answers, so that no dashboard has to add up the ledger.
efforts = Table(
    "efforts",
    metadata,
    _link("session_id", "sessions", primary_key=True),
    _link("user_id", "users", primary_key=True),
    _required("answers", Integer),
    _required("spent", Money),
    _required("queue_seconds", Double),
    _required("delay_seconds", Double),
    _required("timed", Integer),  # the answers that came with a working time
    _required("working_seconds", Double),
)

reminders = Table(
    "reminders",
    metadata,
    _link("user_id", "users", primary_key=True),
    _link("session_id", "sessions", primary_key=True),
    _required("turn", Integer),  # the session's, when they were last told of it
)

arrivals = _table(
    "arrivals",
    _link("session_id", "sessions"),
    _required("number", Integer),
    Column("key", Text),
    _required("type", Text),
    Column("values", JSON(none_as_null=True)),  # a case that is passed is not kept
    _required("why", Text),
    _required("at", Moment),
    UniqueConstraint("session_id", "number"),
    UniqueConstraint("session_id", "key"),
)

decisions = _table(
    "decisions",
    _link("session_id", "sessions", index=True),
    _required("revision", Integer),
    _required("at", Moment),
    Column("stop_reason", Text),
    _required("why", Text),
    _required("figures", JSON),
    _required("memo", JSON),
    Column("spent", Money),  # by then
    Column("loss", Double),  # expected, from acting then
)

IS_OPEN = text("status = 'open'")  # a literal, since a partial index cannot be matched to a bound parameter
queries = _table(
    "queries",
    _link("session_id", "sessions"),
    _link("decision_id", "decisions"),
    _required("row", Integer),  # -1 for a written example or a case from a stream, which have a `type`
    Column("type", Text),
    Column("arrival", Integer),
    Column("answerer", Text),
    _required("premises_version", Integer, server_default="1"),
    _required("price", Money),
    Column("phase", Text),
    Column("ticket", Numbers),  # an audit's draw, or the prediction for a validation query
    _required("status", Text),  # open, answered, expired or withdrawn
    _link("user_id", "users", nullable=True),
    _required("issued_at", Moment),
    Column("shown_at", Moment),
    Column("expires_at", Moment),
    _required("deferred", Boolean, server_default=false()),  # its holder has set it aside
    Index("queries_open_ix", "session_id", sqlite_where=IS_OPEN, postgresql_where=IS_OPEN),
)

_IS_UNPAID = text("unpaid")
_OWES = text("owes_query_id IS NOT NULL")
answers = _table(
    "answers",
    _link("session_id", "sessions"),
    _required("revision", Integer),  # its place in the session, with no gaps and in order of commit
    _link("query_id", "queries", nullable=True, unique=True),  # only in a query's first answer
    _link("corrects_id", "answers", nullable=True, unique=True),
    _link("completes_query_id", "queries", nullable=True),  # it supersedes an answer by adding goals or a resolution
    _link("owes_query_id", "queries", nullable=True),  # some goals of that query are still to come
    _link("user_id", "users"),
    _required("row", Integer),
    Column("label", Text),
    Column("values", JSON(none_as_null=True)),
    Column("failure", Text),  # failed, impossible or cannot_tell
    _required("late", Boolean),
    _required("unpaid", Boolean),
    Column("resolution", Text),  # paid or dismissed, if it supersedes an unpaid answer at a manager's request
    _required("answered_at", Moment),
    Column("note", Text),
    Column("working_seconds", Double),
    UniqueConstraint("session_id", "revision"),
    Index("answers_unpaid_ix", "session_id", sqlite_where=_IS_UNPAID, postgresql_where=_IS_UNPAID),
    Index("answers_owing_ix", "session_id", sqlite_where=_OWES, postgresql_where=_OWES),
)

frozen_rules = _table(
    "frozen_rules",
    *_named_by_someone(),
    _link("session_id", "sessions"),
    _required("revision", Integer),  # it was fitted to the session's answers up to this one
    _required("premises_version", Integer),
    _required("expected_loss", Double),
    _required("file", LargeBinary),
    UniqueConstraint("session_id", "name"),
)

audits = Table(
    "audits",
    metadata,
    _link("session_id", "sessions", primary_key=True),
    _link("rule_id", "frozen_rules", nullable=True, index=True),
    _required("subject", LargeBinary),  # a NumPy archive of each row's prediction and stratum, and the losses
)

# A job, and once it is done the head of its result.
embeddings = _table(
    "embeddings",
    _link("pool_id", "pools"),
    _required("column", Text),
    Column("model", Text),  # a digest of the model's file, known once the job has begun
    _required("done", Integer),
    _required("total", Integer),
    Column("error", Text),
    Column("held_until", Moment),  # by the process that is working on it
    UniqueConstraint("pool_id", "column"),
)

embedding_parts = _table(
    "embedding_parts",
    _link("embedding_id", "embeddings"),
    _required("first_row", Integer),
    _required("vectors", LargeBinary),  # half-precision floats, row after row
    UniqueConstraint("embedding_id", "first_row"),
)

rehearsals = _table(
    "rehearsals",
    *_named_by_someone(),
    _required("purpose", Text),
    _link("pool_id", "pools"),
    _required("settings", JSON),
    _required("total", Integer),  # runs
    Column("halted", Text),  # cancelled or failed
    Column("error", Text),
)

# One strategy with one seed. Until it has a result it is a job, and halting its rehearsal deletes it.
IS_UNFINISHED = text("seconds IS NULL")
rehearsal_runs = _table(
    "rehearsal_runs",
    _link("rehearsal_id", "rehearsals", index=True),
    _required("place", Integer),  # in its rehearsal
    _required("strategy", Text),
    _required("seed", BigInteger),
    _required("attempts", Integer),
    Column("held_until", Moment),  # by the worker of the last attempt
    Column("result", JSON(none_as_null=True)),
    Column("seconds", Double),  # of processor time
    Index("rehearsal_runs_unfinished_ix", "place", sqlite_where=IS_UNFINISHED, postgresql_where=IS_UNFINISHED),
)

IS_LIMIT = text("kind = 'limit'")
ledger = _table(
    "ledger",
    _link("budget_id", "budgets", nullable=True),
    _link("session_id", "sessions", nullable=True),
    _link("query_id", "queries", nullable=True),
    _link("user_id", "users", nullable=True),
    _required("kind", Text),  # limit, reserve, release, charge or late_charge
    _required("amount", Money),
    _required("at", Moment),
    Column("budget_spent", Money),  # in all, after this entry
    UniqueConstraint("query_id", "kind"),
    Index(None, "budget_id", "id"),
    Index(None, "session_id", "id"),
    Index("ledger_limits_ix", "id", sqlite_where=IS_LIMIT, postgresql_where=IS_LIMIT),
)
