"""A submission's format, and its files other than the main one."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("submissions", sa.Column("format", sa.String(32), nullable=False, server_default="python"))
    op.add_column("submissions", sa.Column("other_files", sa.Text(), nullable=False, server_default="{}"))
