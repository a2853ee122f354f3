"""Contests, teams and proposals; passwords and sessions; times' intervals, and each board's records."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_MOMENT, _WORD = sa.DateTime(timezone=True), sa.String(32)


def upgrade() -> None:
    _add_logins()
    _add_contests()
    _add_intervals_and_records()


def _add_logins() -> None:
    op.add_column("users", _column("password_hash?", sa.Text()))
    op.add_column("users", _column("is_suspended", sa.Boolean(), server_default=sa.false()))
    _create("logins", {"user_id": "users", "digest": sa.Text()}, unique=["digest"], index=["user_id"])
    _create(
        "passes",
        {"digest": sa.Text(), "user_id?": "users", "role?": _WORD, "author_id?": "users"}
        | {"uses_left": sa.Integer(), "expires_at": _MOMENT},
        unique=["digest"],
    )
    _create("attempts", {"subject": sa.Text()}, index=["subject", "created_at"])


def _add_contests() -> None:
    op.add_column("problems", _column("is_hidden", sa.Boolean(), server_default=sa.false()))
    switches = ("hides_problems", "by_invitation", "releases_sources", "takes_proposals", "is_revealed", "is_final")
    _create(
        "contests",
        dict.fromkeys(("slug", "title", "description", "device?", "invitation"), sa.Text())
        | dict.fromkeys(("starts_at", "ends_at", "freezes_at?"), _MOMENT)
        | dict.fromkeys(switches, sa.Boolean())
        | {"team_size": sa.Integer(), "scoring": _WORD, "unsolved_speedup": sa.Double(), "final_standings?": sa.JSON()},
        unique=["slug"],
    )
    _create(
        "contest_problems",
        {"contest_id": "contests", "problem_id": "problems", "position": sa.Integer()},
        unique=["problem_id", "contest_id"],
        index=["contest_id"],
    )
    _create(
        "teams",
        {"contest_id": "contests"} | dict.fromkeys(("name", "folded_name", "code", "disqualified?"), sa.Text()),
        sa.UniqueConstraint("code", name="uq_teams_code"),
        unique=["contest_id", "folded_name"],
    )
    _create(
        "members",
        {"contest_id": "contests", "team_id": "teams", "user_id": "users"},
        unique=["contest_id", "user_id"],
        index=["team_id"],
    )
    _create("announcements", {"contest_id": "contests", "text": sa.Text()}, index=["contest_id"])
    _create(
        "proposals",
        {"user_id": "users", "contest_id?": "contests", "version_id": "problem_versions", "problem_id?": "problems"}
        | {"title": sa.Text(), "prompt": sa.Text(), "outcome?": _WORD, "comment": sa.Text()},
        index=["user_id"],
    )
    op.create_index("ix_proposals_problem_id", "proposals", ["problem_id"])
    with op.batch_alter_table("jobs") as jobs:
        jobs.add_column(_link("jobs", "contest_id?", "contests"))
        jobs.create_index("ix_jobs_contest_id", ["contest_id"])


def _add_intervals_and_records() -> None:
    for table in ("results", "bests"):
        op.add_column(table, _column("margin_us", sa.Double(), server_default="0"))
    board = {"problem_id": "problems", "digest": sa.Text(), "device_name": sa.Text(), "submission_id": "submissions"}
    _create("records", board | {"time_us": sa.Double()})
    op.create_index("ix_records_in_order", "records", list(board))
    columns = ", ".join([*board, "time_us"])
    op.execute(
        f"INSERT INTO records ({columns}, created_at) SELECT {columns}, created_at FROM ("
        f"SELECT {columns}, results.created_at, MIN(time_us) OVER ("
        "PARTITION BY problem_id, digest, device_name ORDER BY submission_id) AS so_far "
        "FROM results JOIN problem_versions ON problem_versions.id = version_id "
        "WHERE counts AND time_us IS NOT NULL AND COALESCE(review, 'cleared') = 'cleared') AS ranked "
        "WHERE time_us = so_far"
    )


def _create(
    table: str, columns: dict[str, Any], *more: Any, unique: list[str] | None = None, index: list[str] | None = None
) -> None:
    """Each column has a type, or the name of the table that it refers to."""
    op.create_table(
        table,
        _column("id", sa.Integer()),
        *(_link(table, name, kind) if isinstance(kind, str) else _column(name, kind) for name, kind in columns.items()),
        _column("created_at", _MOMENT),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        *([sa.UniqueConstraint(*unique, name="_".join(["uq", table, *unique]))] if unique else []),
        *more,
    )
    if index:
        op.create_index("_".join(["ix", table, *index]), table, index)


def _link(table: str, name: str, target: str) -> sa.Column[Any]:
    return _column(name, sa.Integer(), sa.ForeignKey(f"{target}.id", name=f"fk_{table}_{name.rstrip('?')}"))


def _column(name: str, *parts: Any, **options: Any) -> sa.Column[Any]:
    """It may be null if its name ends in a question mark."""
    return sa.Column(name.rstrip("?"), *parts, nullable=name.endswith("?"), **options)
