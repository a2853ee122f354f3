"""Turns, budgets, batches, the audit log, and each user's best result."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _create("usage", _number("user_id"), _number("day"), _real("device_s"), _unique("usage", "user_id", "day"))
    _create("audit", _link("audit", "user_id", "users", nullable=True), _text("action"), _text("subject"))
    _create(
        "batches",
        _text("public_id"),
        _link("batches", "user_id", "users"),
        _text("key"),
        _unique("batches", "public_id"),
        _unique("batches", "user_id", "key"),
    )
    op.add_column("users", sa.Column("may_send_references", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("tokens", sa.Column("ending", sa.Text(), nullable=False, server_default=""))
    op.add_column("worker_devices", sa.Column("fault", sa.Text(), nullable=True))
    with op.batch_alter_table("submissions") as submissions:
        submissions.add_column(_link("submissions", "batch_id", "batches", nullable=True))
        submissions.add_column(sa.Column("key", sa.Text(), nullable=True))
        submissions.create_unique_constraint("uq_submissions_user_id_key", ["user_id", "key"])
        submissions.drop_index("ix_submissions_user_id")
        submissions.create_index("ix_submissions_user_id_batch_id_created_at", ["user_id", "batch_id", "created_at"])
        submissions.create_index("ix_submissions_batch_id", ["batch_id"])
    with op.batch_alter_table("jobs") as jobs:
        jobs.add_column(_link("jobs", "user_id", "users", nullable=True))
        jobs.add_column(sa.Column("turn", sa.Integer(), nullable=False, server_default="0"))
        jobs.add_column(sa.Column("started_s", sa.Double(), nullable=True))
        jobs.add_column(sa.Column("was_lost", sa.Boolean(), nullable=False, server_default=sa.false()))
        jobs.drop_index("ix_jobs_state_priority_id")
        jobs.create_index("ix_jobs_state_priority_turn_id", ["state", "priority", "turn", "id"])
        jobs.create_index("ix_jobs_user_id_state_priority_turn", ["user_id", "state", "priority", "turn"])
    _keep_bests()


def _keep_bests() -> None:
    _create(
        "bests",
        _link("bests", "problem_id", "problems"),
        _text("digest"),
        sa.Column("device_kind", sa.String(32), nullable=False),
        _text("device_name"),
        _link("bests", "user_id", "users"),
        _link("bests", "submission_id", "submissions"),
        _real("time_us"),
        _real("speedup"),
        _unique("bests", "problem_id", "digest", "device_name", "user_id"),
    )
    board = ["problem_id", "digest", "device_name", "device_kind"]
    op.create_index("ix_bests_in_order", "bests", [*board, "time_us", "submission_id"])
    columns = ", ".join([*board, "user_id", "submission_id", "time_us", "speedup"])
    op.execute(
        f"INSERT INTO bests ({columns}, created_at) SELECT {columns}, created_at FROM ("
        f"SELECT {columns}, results.created_at, ROW_NUMBER() OVER ("
        "PARTITION BY problem_id, digest, device_name, user_id ORDER BY time_us, submission_id) AS nth "
        "FROM results JOIN problem_versions ON problem_versions.id = version_id "
        "WHERE counts AND time_us IS NOT NULL AND COALESCE(review, 'cleared') = 'cleared') AS ranked WHERE nth = 1"
    )


def _create(table: str, *parts: Any) -> None:
    created_at = sa.Column("created_at", sa.DateTime(timezone=True), nullable=False)
    op.create_table(table, _number("id"), *parts, created_at, sa.PrimaryKeyConstraint("id", name=f"pk_{table}"))


def _number(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer(), nullable=False)


def _real(name: str) -> sa.Column[float]:
    return sa.Column(name, sa.Double(), nullable=False)


def _text(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text(), nullable=False)


def _link(table: str, name: str, target: str, *, nullable: bool = False) -> sa.Column[int]:
    return sa.Column(name, sa.Integer(), sa.ForeignKey(f"{target}.id", name=f"fk_{table}_{name}"), nullable=nullable)


def _unique(table: str, *names: str) -> sa.UniqueConstraint:
    return sa.UniqueConstraint(*names, name="_".join(["uq", table, *names]))
