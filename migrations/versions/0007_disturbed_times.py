"""Jobs that wait to be judged again, since their time was disturbed."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("disturbances", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("not_before_s", sa.Double()))
    op.add_column("jobs", sa.Column("disturbed_body", sa.JSON()))
