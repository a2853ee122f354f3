"""Jobs that are judged again after a disturbed time; running counts of each batch's outcomes; the health probe."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("disturbances", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("not_before_s", sa.Double()))
    op.add_column("jobs", sa.Column("disturbed_body", sa.JSON()))
    _link_to_batches()
    _add_tallies()
    op.create_table(
        "write_probes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("written_s", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_write_probes"),
    )


def _link_to_batches() -> None:
    for name, others in (("jobs", ["disturbances"]), ("results", ["id", "review"])):
        with op.batch_alter_table(name) as table:
            link = sa.ForeignKey("batches.id", name=f"fk_{name}_batch_id")
            table.add_column(sa.Column("batch_id", sa.Integer(), link))
            for other in others:
                table.create_index(f"ix_{name}_batch_id_{other}", ["batch_id", other])
    op.execute(
        "UPDATE jobs SET batch_id = (SELECT batch_id FROM submissions WHERE submissions.id = jobs.submission_id) "
        "WHERE rejudge_id IS NULL AND contest_id IS NULL AND confirmation_id IS NULL"
    )
    op.execute("UPDATE results SET batch_id = (SELECT batch_id FROM jobs WHERE jobs.id = results.job_id)")


def _add_tallies() -> None:
    op.add_column("batches", sa.Column("total", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE batches SET total = (SELECT COUNT(*) FROM jobs WHERE jobs.batch_id = batches.id)")
    op.create_table(
        "batch_tallies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column(
            "batch_id", sa.Integer(), sa.ForeignKey("batches.id", name="fk_batch_tallies_batch_id"), nullable=False
        ),
        sa.Column("ending", sa.Text(), nullable=False),
        sa.Column("speedup", sa.Double(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_batch_tallies"),
        sa.UniqueConstraint("batch_id", "ending", "speedup", name="uq_batch_tallies_batch_id_ending_speedup"),
    )
    steps = " ".join(f"WHEN COALESCE(speedup, 0) <= {p} THEN {p}" for p in (0, 0.5, 0.8, 1, 1.5, 2))
    op.execute(
        "INSERT INTO batch_tallies (batch_id, ending, speedup, count, created_at) "
        f"SELECT jobs.batch_id, COALESCE(verdict, 'cancelled'), CASE {steps} ELSE 3 END, COUNT(*), "
        "MIN(jobs.created_at) FROM jobs LEFT JOIN results ON results.job_id = jobs.id "
        "WHERE jobs.batch_id IS NOT NULL AND state IN ('done', 'cancelled') GROUP BY 1, 2, 3"
    )
