"""The languages that a worker has proved and that a job needs, and indexes by which old rows are removed."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("languages", sa.Text()))
    op.add_column("worker_devices", sa.Column("languages", sa.JSON()))
    op.create_index("ix_results_submission_id", "results", ["submission_id"])
    op.create_index("ix_rejudge_changes_old_result_id", "rejudge_changes", ["old_result_id"])
    op.create_index("ix_rejudge_changes_new_result_id", "rejudge_changes", ["new_result_id"])
