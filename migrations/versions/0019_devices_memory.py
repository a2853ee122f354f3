"""How much memory each worker's devices have."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("worker_devices", sa.Column("memory_bytes", sa.BigInteger()))
