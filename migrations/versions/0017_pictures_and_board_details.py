"""Statements' pictures; the language, the share of the roofline and torch.compile's time beside each ranked time."""

import json

import sqlalchemy as sa
from alembic import op

from kerneljudge.contract.source_language import language_of
from kerneljudge.contract.submission import SubmissionFormat

revision = "0017"
down_revision = "0016"

_AT_ONCE = 200
_TIMED = sa.text("""
    SELECT r.id, r.body, s.format, s.source, s.other_files FROM results r JOIN submissions s ON s.id = r.submission_id
    WHERE r.id > :after AND r.time_us IS NOT NULL ORDER BY r.id LIMIT :count
""").columns(body=sa.JSON())
_DESCRIBING = sa.text(
    "UPDATE results SET language = :language, roofline_share = :share, compiled_us = :compiled_us WHERE id = :id"
)


def upgrade() -> None:
    op.create_table(
        "pictures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_pictures"),
        sa.ForeignKeyConstraint(["version_id"], ["problem_versions.id"], name="fk_pictures_version_id"),
        sa.UniqueConstraint("version_id", "path", name="uq_pictures_version_id_path"),
    )
    for table in ("results", "bests"):
        op.add_column(table, sa.Column("language", sa.String(32)))
        op.add_column(table, sa.Column("roofline_share", sa.Double()))
        op.add_column(table, sa.Column("compiled_us", sa.Double()))
    _describe_results()
    op.execute("""
        UPDATE bests SET (language, roofline_share, compiled_us) = (
            SELECT r.language, r.roofline_share * r.time_us / bests.time_us, r.compiled_us
            FROM jobs j JOIN results r ON r.job_id = j.id
            WHERE j.submission_id = bests.submission_id AND r.ranked_us = bests.time_us
            ORDER BY r.id DESC LIMIT 1
        )
    """)
    columns = ["problem_id", "digest", "device_name", "language", "time_us", "submission_id"]
    op.create_index("ix_bests_by_language", "bests", columns)


def _describe_results() -> None:
    connection = op.get_bind()
    after = 0
    while rows := connection.execute(_TIMED, {"after": after, "count": _AT_ONCE}).all():
        described = []
        for row in rows:
            metrics = row.body.get("metrics") or {}
            language = language_of(SubmissionFormat(row.format), [row.source, *json.loads(row.other_files).values()])
            share = (metrics.get("rates") or {}).get("roofline_share")
            described.append(
                {"id": row.id, "language": language.value, "share": share, "compiled_us": metrics.get("compiled_us")}
            )
        connection.execute(_DESCRIBING, described)
        after = rows[-1].id
