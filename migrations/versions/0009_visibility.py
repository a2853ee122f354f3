"""Unranked submissions; digests that give no hidden size away; problems that stay hidden; private contests' times."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_CHANGED_PROBLEMS = """
    SELECT p.problem_id FROM contest_problems p JOIN contests c ON c.id = p.contest_id WHERE c.by_invitation
    UNION SELECT v.problem_id FROM unrankings u
    JOIN jobs j ON j.submission_id = u.submission_id JOIN problem_versions v ON v.id = j.version_id
"""
_ENTERED = """
    SELECT 1 FROM contests c
    JOIN contest_problems p ON p.contest_id = c.id AND p.problem_id = v.problem_id
    JOIN members m ON m.contest_id = c.id AND m.user_id = s.user_id
    WHERE c.starts_at <= s.created_at AND s.created_at < c.ends_at
"""
_PUBLIC_RESULTS = f"""
    SELECT v.problem_id, v.digest, r.device_kind, r.device_name, r.user_id, r.submission_id, r.clock_version,
        r.ranked_us, r.ranked_margin_us, r.ranked_baseline_us, r.created_at,
        row_number() OVER (
            PARTITION BY v.problem_id, v.digest, r.device_name, r.user_id ORDER BY r.ranked_us, r.submission_id
        ) AS nth,
        min(r.ranked_us) OVER (PARTITION BY v.problem_id, v.digest, r.device_name ORDER BY r.submission_id) AS so_far
    FROM results r JOIN problem_versions v ON v.id = r.version_id JOIN submissions s ON s.id = r.submission_id
    WHERE v.problem_id IN ({_CHANGED_PROBLEMS})
        AND r.counts AND r.ranked_us IS NOT NULL AND (r.review IS NULL OR r.review = 'cleared')
        AND s.id NOT IN (SELECT submission_id FROM unrankings)
        AND (NOT EXISTS ({_ENTERED} AND c.by_invitation) OR EXISTS ({_ENTERED} AND NOT c.by_invitation))
        AND NOT EXISTS (
            SELECT 1 FROM contests c JOIN contest_problems p ON p.contest_id = c.id
            WHERE p.problem_id = v.problem_id AND NOT c.is_revealed AND c.freezes_at <= s.created_at
        )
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
    op.alter_column("jobs", "stands", new_column_name="is_current")
    op.create_table(
        "unrankings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["submission_id"], ["submissions.id"], name="fk_unrankings_submission_id"),
        sa.PrimaryKeyConstraint("id", name="pk_unrankings"),
        sa.UniqueConstraint("submission_id", name="uq_unrankings_submission_id"),
    )
    op.create_index(
        "ix_results_version_id_device_name_ranked_us", "results", ["version_id", "device_name", "ranked_us"]
    )
    _add_public_digests()
    _end_practice_on_problems_hidden_later()
    _unrank_what_failed_its_final_repeats()
    _take_private_and_unranked_times_off_boards()
    _show_the_results_that_rank()


def _add_public_digests() -> None:
    op.add_column("problem_versions", sa.Column("public_digest", sa.Text(), nullable=False, server_default=""))
    op.execute("UPDATE problem_versions SET public_digest = digest")
    versions = sa.table(
        "problem_versions", *map(sa.column, ("number", "digest", "public_digest")), sa.column("definition", sa.JSON())
    )
    rows = op.get_bind().execute(sa.select(versions.c.digest, versions.c.definition).where(versions.c.number > 0))
    revealing = {digest for digest, problem in rows if any(case.get("hidden") for case in problem["manifest"]["cases"])}
    for digest in revealing:
        op.execute(versions.update().where(versions.c.digest == digest).values(public_digest=secrets.token_hex(8)))


def _end_practice_on_problems_hidden_later() -> None:
    """A hidden problem that was hidden or pushed again after a contest's deadline was meant to leave that contest."""
    op.add_column("problem_versions", sa.Column("hides", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column(
        "contest_problems", sa.Column("allows_practice", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    op.execute("""
        UPDATE contest_problems SET allows_practice = FALSE WHERE EXISTS (
            SELECT 1 FROM problems p, contests c
            WHERE p.id = contest_problems.problem_id AND c.id = contest_problems.contest_id AND p.is_hidden AND (
                EXISTS (SELECT 1 FROM problem_versions v WHERE v.problem_id = p.id AND v.created_at > c.ends_at)
                OR EXISTS (
                    SELECT 1 FROM audit a
                    WHERE a.action = 'hide problem' AND a.subject = p.slug AND a.created_at > c.ends_at
                )
            )
        )
    """)


def _unrank_what_failed_its_final_repeats() -> None:
    op.execute(f"""
        INSERT INTO unrankings (submission_id, reason, created_at)
        SELECT j.submission_id, 'Judged again for a contest''s final results, this file failed.',
            min(failed.created_at)
        {_FAILED_REPEATS}
        GROUP BY j.submission_id
    """)


def _take_private_and_unranked_times_off_boards() -> None:
    for table in ("bests", "records"):
        op.execute(f"DELETE FROM {table} WHERE problem_id IN ({_CHANGED_PROBLEMS})")
    common = "problem_id, digest, device_name, submission_id, created_at"
    op.execute(f"""
        INSERT INTO bests ({common}, device_kind, user_id, clock_version, time_us, margin_us, baseline_us)
        SELECT {common}, device_kind, user_id, clock_version, ranked_us, ranked_margin_us, ranked_baseline_us
        FROM ({_PUBLIC_RESULTS}) AS ranked WHERE nth = 1
    """)
    op.execute(f"""
        INSERT INTO records ({common}, time_us)
        SELECT {common}, ranked_us FROM ({_PUBLIC_RESULTS}) AS ranked WHERE ranked_us = so_far
    """)


def _show_the_results_that_rank() -> None:
    """Where old rules were pushed back, their boards rank results that a rejudge had replaced."""
    replaced = sa.text("""
        SELECT r.job_id, r.submission_id FROM results r
        JOIN jobs j ON j.id = r.job_id
        JOIN problem_versions v ON v.id = r.version_id
        JOIN problems p ON p.id = v.problem_id
        JOIN problem_versions latest ON latest.problem_id = p.id AND latest.number = p.current_number
        WHERE r.counts AND NOT j.is_current AND v.digest = latest.digest
    """)
    choosing = sa.text("UPDATE jobs SET is_current = (id = :job_id) WHERE submission_id = :submission_id")
    for row in op.get_bind().execute(replaced).all():
        op.get_bind().execute(choosing, row._asdict())
