"""The sizes of a scratch run."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("submissions", sa.Column("sizes", sa.JSON(), nullable=True))
