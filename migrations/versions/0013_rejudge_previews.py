"""Each rejudge's counts and changes, and the boards that an open one would make."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_IS_TAKEN = """
    fresh.verdict != 'judge_error' AND NOT EXISTS (
        SELECT 1 FROM jobs own
        WHERE own.submission_id = again.submission_id AND own.is_current AND own.state || '' = 'cancelled'
    )
"""
_ENTERED = """
    SELECT 1 FROM contests c
    JOIN contest_problems p ON p.contest_id = c.id AND p.problem_id = v.problem_id
    JOIN members m ON m.contest_id = c.id AND m.user_id = s.user_id
    WHERE c.starts_at <= s.created_at AND s.created_at < c.ends_at
"""


def upgrade() -> None:
    op.drop_index("ix_jobs_rejudge_id", "jobs")
    op.create_index("ix_jobs_rejudge_id_state", "jobs", ["rejudge_id", "state"])
    _add_changes()
    _add_counts()
    _add_boards()


def _add_changes() -> None:
    name = "rejudge_changes"
    links = {"rejudge": "rejudges", "submission": "submissions", "old_result": "results", "new_result": "results"}
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(f"{each}_id", sa.Integer(), nullable=each == "old_result") for each in links),
        sa.Column("keeps_verdict", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *(
            sa.ForeignKeyConstraint([f"{each}_id"], [f"{target}.id"], name=f"fk_{name}_{each}_id")
            for each, target in links.items()
        ),
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
        sa.UniqueConstraint("submission_id", "rejudge_id", name=f"uq_{name}_submission_id_rejudge_id"),
    )
    op.create_index(f"ix_{name}_in_order", name, ["rejudge_id", "keeps_verdict", "submission_id"])
    op.execute(f"""
        INSERT INTO {name} (rejudge_id, submission_id, old_result_id, new_result_id, keeps_verdict, created_at)
        SELECT g.id, again.submission_id, stood.id, fresh.id, coalesce(stood.verdict = fresh.verdict, FALSE),
            fresh.created_at
        FROM rejudges g JOIN jobs again ON again.rejudge_id = g.id JOIN results fresh ON fresh.job_id = again.id
        LEFT JOIN results stood ON stood.job_id = (
            SELECT max(j.id) FROM jobs j LEFT JOIN rejudges earlier ON earlier.id = j.rejudge_id
            WHERE j.submission_id = again.submission_id AND CASE WHEN g.outcome IS NULL THEN j.is_current ELSE
                j.id < again.id AND j.contest_id IS NULL AND j.confirmation_id IS NULL
                AND (j.rejudge_id IS NULL OR earlier.outcome = 'applied')
            END
        )
        WHERE {_IS_TAKEN} AND (
            coalesce(stood.verdict, '') != fresh.verdict
            OR abs(coalesce(fresh.time_us, 0) - coalesce(stood.time_us, 0)) > 0.02 * coalesce(stood.time_us, 0)
        )
    """)


def _add_counts() -> None:
    rows = {
        "total": "jobs WHERE",
        "done": "jobs WHERE state IN ('done', 'cancelled') AND",
        "faults": "jobs JOIN results ON job_id = jobs.id WHERE verdict = 'judge_error' AND",
        "changed": "rejudge_changes WHERE",
    }
    for column, counted in rows.items():
        op.add_column("rejudges", sa.Column(column, sa.Integer(), nullable=False, server_default="0"))
        op.execute(f"UPDATE rejudges SET {column} = (SELECT count(*) FROM {counted} rejudge_id = rejudges.id)")


def _add_boards() -> None:
    same = "problem_id, device_kind, device_name, user_id, submission_id, clock_version, created_at"
    op.execute(f"""
        INSERT INTO bests ({same}, digest, time_us, margin_us, baseline_us)
        SELECT {same}, board, ranked_us, ranked_margin_us, ranked_baseline_us FROM (
            SELECT v.problem_id, 'rejudge ' || g.id AS board, r.*, row_number() OVER (
                PARTITION BY g.id, r.device_name, r.user_id ORDER BY r.ranked_us, r.submission_id
            ) AS nth
            FROM rejudges g JOIN problem_versions rules ON rules.id = g.version_id
            JOIN problem_versions v ON v.problem_id = rules.problem_id AND v.digest = rules.digest
            JOIN results r ON r.version_id = v.id JOIN submissions s ON s.id = r.submission_id
            WHERE g.outcome IS NULL AND r.ranked_us IS NOT NULL AND coalesce(r.review, 'cleared') = 'cleared'
                AND s.id NOT IN (SELECT submission_id FROM unrankings) AND NOT s.is_private
                AND (NOT EXISTS ({_ENTERED} AND c.by_invitation) OR EXISTS ({_ENTERED} AND NOT c.by_invitation))
                AND coalesce(r.job_id = (
                    SELECT again.id FROM jobs again JOIN results fresh ON fresh.job_id = again.id
                    WHERE again.submission_id = s.id AND again.rejudge_id + 0 = g.id AND {_IS_TAKEN}
                ), r.counts)
        ) AS ranked WHERE nth = 1
    """)
