"""The log of changes, single sign-on, and the address of each sign-in attempt."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("id", ID, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("user_id", ID, sa.ForeignKey("users.id", name="changes_user_id_fk")),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject_id", ID, nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="changes_pk"),
        sqlite_autoincrement=True,
    )
    op.create_index("changes_user_id_id_ix", "changes", ["user_id", "id"])
    op.create_index("changes_kind_subject_id_ix", "changes", ["kind", "subject_id"])
    if op.get_bind().dialect.name == "sqlite":
        for action in "update", "delete":
            op.execute(
                f"CREATE TRIGGER changes_no_{action} BEFORE {action} ON changes "
                "BEGIN SELECT RAISE(ABORT, 'changes is append-only'); END"
            )
    else:
        op.execute(
            "CREATE TRIGGER changes_append_only BEFORE UPDATE OR DELETE ON changes "
            "FOR EACH ROW EXECUTE FUNCTION refuse_change()"
        )
    op.add_column("users", sa.Column("invited_as", sa.Text()))
    op.add_column("users", sa.Column("identity", sa.Text()))
    op.create_index("users_identity_ix", "users", ["identity"], unique=True)
    op.add_column("sign_in_attempts", sa.Column("address", sa.Text()))
