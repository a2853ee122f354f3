"""Tokens' labels, last uses and ends; how each user's and team's name looks; the forms that were sent."""

import sqlalchemy as sa
from alembic import op

from kerneljudge_app.store.names import skeleton

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    _describe_tokens()
    _add_skeletons()
    _add_skeletons_of_teams()
    op.create_table(
        "sent_forms",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_sent_forms"),
        sa.UniqueConstraint("digest", name="uq_sent_forms_digest"),
    )
    op.create_index("ix_sent_forms_created_at", "sent_forms", ["created_at"])


def _describe_tokens() -> None:
    """How a token was made is not known, so each that may have come from a password ends with it."""
    op.add_column("tokens", sa.Column("label", sa.Text(), nullable=False, server_default=""))
    op.add_column("tokens", sa.Column("by_password", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("tokens", sa.Column("last_used_at", sa.DateTime(timezone=True)))
    op.execute("UPDATE tokens SET by_password = user_id IN (SELECT id FROM users WHERE password_hash IS NOT NULL)")


def _add_skeletons() -> None:
    """Users whose names already look alike all stay, and the earliest holds the skeleton."""
    op.add_column("users", sa.Column("skeleton", sa.Text()))
    connection = op.get_bind()
    latest_first = connection.execute(sa.text("SELECT id, name FROM users ORDER BY id DESC"))
    holders = {skeleton(name): id for id, name in latest_first}
    if rows := [{"id": id, "skeleton": each} for each, id in holders.items()]:
        connection.execute(sa.text("UPDATE users SET skeleton = :skeleton WHERE id = :id"), rows)
    op.create_index("ix_users_skeleton", "users", ["skeleton"], unique=True)


def _add_skeletons_of_teams() -> None:
    op.add_column("teams", sa.Column("skeleton", sa.Text(), nullable=False, server_default=""))
    connection = op.get_bind()
    teams = connection.execute(sa.text("SELECT id, name FROM teams"))
    if rows := [{"id": id, "skeleton": skeleton(name)} for id, name in teams]:
        connection.execute(sa.text("UPDATE teams SET skeleton = :skeleton WHERE id = :id"), rows)
    op.create_index("ix_teams_contest_id_skeleton", "teams", ["contest_id", "skeleton"])
