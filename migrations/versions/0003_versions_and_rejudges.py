"""Numbered versions with their checks, and rejudges."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _number_versions()
    op.create_table(
        "rejudges",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("outcome", sa.String(32), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_rejudges_user_id"),
        sa.ForeignKeyConstraint(["version_id"], ["problem_versions.id"], name="fk_rejudges_version_id"),
        sa.PrimaryKeyConstraint("id", name="pk_rejudges"),
    )
    op.create_index("ix_rejudges_version_id", "rejudges", ["version_id"])
    with op.batch_alter_table("jobs") as jobs:
        jobs.alter_column("submission_id", nullable=True)
        jobs.add_column(sa.Column("rejudge_id", sa.Integer(), nullable=True))
        jobs.add_column(sa.Column("stands", sa.Boolean(), nullable=False, server_default=sa.true()))
        jobs.add_column(sa.Column("priority", sa.Integer(), nullable=False, server_default="0"))
        jobs.create_foreign_key("fk_jobs_rejudge_id", "rejudges", ["rejudge_id"], ["id"])
        jobs.drop_index("ix_jobs_state_id")
        jobs.create_index("ix_jobs_state_priority_id", ["state", "priority", "id"])
        jobs.create_index("ix_jobs_rejudge_id", ["rejudge_id"])
    op.add_column("results", sa.Column("counts", sa.Boolean(), nullable=False, server_default=sa.true()))


def _number_versions() -> None:
    with op.batch_alter_table("problem_versions") as versions:
        versions.add_column(sa.Column("number", sa.Integer(), nullable=False, server_default="0"))
        versions.add_column(sa.Column("solutions", sa.JSON(), nullable=False, server_default="[]"))
        versions.add_column(sa.Column("author_id", sa.Integer(), nullable=True))
        versions.add_column(sa.Column("view_key", sa.Text(), nullable=False, server_default=""))
        versions.add_column(sa.Column("state", sa.String(32), nullable=False, server_default="published"))
        versions.add_column(sa.Column("report", sa.JSON(), nullable=True))
        versions.create_foreign_key("fk_problem_versions_author_id", "users", ["author_id"], ["id"])
    op.execute(
        f"UPDATE problem_versions SET view_key = '{secrets.token_hex(16)}', number = (SELECT COUNT(*) "
        "FROM problem_versions AS v WHERE v.problem_id = problem_versions.problem_id AND v.id <= problem_versions.id)"
    )
    with op.batch_alter_table("problem_versions") as versions:
        versions.drop_constraint("uq_problem_versions_problem_id_digest", type_="unique")
        versions.create_unique_constraint("uq_problem_versions_problem_id_number", ["problem_id", "number"])
    op.add_column("problems", sa.Column("current_number", sa.Integer(), nullable=True))
    op.execute(
        "UPDATE problems SET current_number = "
        "(SELECT number FROM problem_versions WHERE problem_id = problems.id AND digest = problems.current_digest)"
    )
    with op.batch_alter_table("problems") as problems:
        problems.drop_column("current_digest")
