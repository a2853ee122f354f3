"""Whether an upload was sent in private."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_ENTERED = """
    SELECT 1 FROM jobs j
    JOIN problem_versions v ON v.id = j.version_id
    JOIN contest_problems p ON p.problem_id = v.problem_id
    JOIN contests c ON c.id = p.contest_id
    JOIN members m ON m.contest_id = c.id AND m.user_id = submissions.user_id
    WHERE j.submission_id = submissions.id
        AND c.starts_at <= submissions.created_at AND submissions.created_at < c.ends_at
"""


def upgrade() -> None:
    op.add_column("submissions", sa.Column("is_private", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute(f"""
        UPDATE submissions SET is_private = TRUE
        WHERE EXISTS ({_ENTERED} AND c.by_invitation) AND NOT EXISTS ({_ENTERED} AND NOT c.by_invitation)
    """)
