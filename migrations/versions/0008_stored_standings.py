"""Teams' best results and sealed uploads; final standings by the row; a contest's revision; users who are kept out."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_IN_CONTESTS = """
    JOIN contest_problems p ON p.problem_id = v.problem_id
    JOIN contests c ON c.id = p.contest_id
    JOIN members m ON m.contest_id = c.id AND m.user_id = s.user_id
    WHERE s.mode = 'ranked' AND s.created_at >= c.starts_at AND s.created_at < c.ends_at
"""
# A failure under earlier rules says nothing of a file that a rejudge has since ranked by the present ones.
_FAILED_REPEATS = """
    FROM jobs j JOIN results failed ON failed.job_id = j.id
    JOIN problem_versions tried ON tried.id = j.version_id
    JOIN problems owner ON owner.id = tried.problem_id
    JOIN problem_versions latest ON latest.problem_id = owner.id AND latest.number = owner.current_number
    WHERE j.contest_id IS NOT NULL AND failed.time_us IS NULL AND failed.verdict != 'judge_error'
    AND (tried.digest = latest.digest OR NOT EXISTS (
        SELECT 1 FROM jobs since JOIN results anew ON anew.job_id = since.id
        JOIN problem_versions rules ON rules.id = since.version_id
        WHERE since.submission_id = j.submission_id AND anew.counts AND rules.digest = latest.digest
    ))
"""


def upgrade() -> None:
    op.add_column("contests", sa.Column("revision", sa.Integer(), nullable=False, server_default="0"))
    for table, *columns in (
        ("teams", "contest_id", "id"),
        ("teams", "contest_id", "disqualified"),
        ("members", "user_id"),
        ("proposals", "outcome", "id"),
        ("proposals", "contest_id", "outcome"),
        ("submissions", "created_at"),
    ):
        op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
    links = [_link("exclusions", "contest", "CASCADE"), _link("exclusions", "user")]
    _create("exclusions", links, unique=["contest_id", "user_id"])
    _add_team_bests()
    _add_sealed_counts()
    _add_final_rows()


def _add_team_bests() -> None:
    name = "team_bests"
    columns: list[sa.Column[Any]] = [
        *(_link(name, each) for each in ("contest", "problem", "submission")),
        _link(name, "team", "CASCADE"),
        sa.Column("is_frozen", sa.Boolean(), nullable=False),
        sa.Column("device_kind", sa.String(32), nullable=False),
        *(sa.Column(each, sa.Text(), nullable=False) for each in ("digest", "device_name")),
        *(sa.Column(each, sa.Double(), nullable=False) for each in ("time_us", "margin_us", "baseline_us")),
        sa.Column("clock_version", sa.Integer(), nullable=False),
    ]
    _create(name, columns, unique=["team_id", "is_frozen", "problem_id", "digest", "device_name"])
    view, board = ["contest_id", "is_frozen"], ["problem_id", "digest"]
    op.create_index(f"ix_{name}_by_team", name, [*view, "device_name", "team_id", *board, "time_us", "submission_id"])
    op.create_index(f"ix_{name}_by_baseline", name, [*board, *view, "device_name", "baseline_us", "team_id"])
    op.create_index(f"ix_{name}_by_clock", name, [*board, *view, "device_name", "clock_version"])
    kept = "contest_id, team_id, problem_id, digest, device_kind, device_name, submission_id, clock_version, created_at"
    for is_frozen, until in (("FALSE", "c.ends_at"), ("TRUE", "coalesce(c.freezes_at, c.ends_at)")):
        op.execute(f"""
            INSERT INTO team_bests ({kept}, time_us, margin_us, baseline_us, is_frozen)
            SELECT {kept}, ranked_us, ranked_margin_us, ranked_baseline_us, {is_frozen} FROM (
                SELECT m.contest_id, m.team_id, v.problem_id, v.digest, r.*, row_number() OVER (
                    PARTITION BY m.team_id, v.problem_id, v.digest, r.device_name ORDER BY r.ranked_us, r.submission_id
                ) AS nth
                FROM results r
                JOIN submissions s ON s.id = r.submission_id
                JOIN problem_versions v ON v.id = r.version_id
                {_IN_CONTESTS} AND s.created_at < {until}
                AND r.counts AND r.ranked_us IS NOT NULL AND coalesce(r.review, 'cleared') = 'cleared'
                AND s.id NOT IN (SELECT j.submission_id {_FAILED_REPEATS})
            ) ranked WHERE nth = 1
        """)


def _add_sealed_counts() -> None:
    name = "sealed_counts"
    columns: list[sa.Column[Any]] = [
        _link(name, "team", "CASCADE"),
        _link(name, "problem"),
        sa.Column("uploads", sa.Integer(), nullable=False),
    ]
    _create(name, columns, unique=["team_id", "problem_id"])
    op.execute(f"""
        INSERT INTO sealed_counts (team_id, problem_id, uploads, created_at)
        SELECT m.team_id, v.problem_id, count(*), max(s.created_at) FROM submissions s
        JOIN jobs j ON j.submission_id = s.id AND j.stands AND j.state = 'done'
        JOIN problem_versions v ON v.id = j.version_id
        {_IN_CONTESTS} AND s.created_at >= c.freezes_at
        GROUP BY m.team_id, v.problem_id
    """)


def _add_final_rows() -> None:
    columns: list[sa.Column[Any]] = [
        _link("final_rows", "contest", "CASCADE"),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("standing", sa.JSON(), nullable=False),
    ]
    final_rows = _create("final_rows", columns, unique=["contest_id", "position"])
    contests = sa.table(
        "contests",
        sa.column("id"),
        sa.column("is_final", sa.Boolean()),
        sa.column("created_at", sa.DateTime(timezone=True)),
        sa.column("final_standings", sa.JSON()),
    )
    for contest in op.get_bind().execute(sa.select(contests).where(contests.c.is_final)).all():
        heading = dict(contest.final_standings)
        rows = heading.pop("rows")
        shared = {"contest_id": contest.id, "created_at": contest.created_at}
        op.bulk_insert(final_rows, [shared | {"position": at, "standing": row} for at, row in enumerate(rows)])
        op.execute(contests.update().filter_by(id=contest.id).values(final_standings=heading | {"total": len(rows)}))


def _link(table: str, target: str, on_delete: str | None = None) -> sa.Column[int]:
    key = sa.ForeignKey(f"{target}s.id", name=f"fk_{table}_{target}_id", ondelete=on_delete)
    return sa.Column(f"{target}_id", sa.Integer(), key, nullable=False)


def _create(name: str, columns: list[sa.Column[Any]], unique: list[str]) -> sa.Table:
    return op.create_table(
        name,
        sa.Column("id", sa.Integer(), nullable=False),
        *columns,
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
        sa.UniqueConstraint(*unique, name=f"uq_{name}_{'_'.join(unique)}"),
    )
