"""Times that are held for review."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("results", sa.Column("review", sa.String(32), nullable=True))
    op.create_index("ix_results_review", "results", ["review"])
