"""Alembic's entry point. `kerneljudge serve` passes its connection in; the `alembic` command reads the settings."""

from alembic import context
from sqlalchemy import Connection

from kerneljudge_app.settings import Settings
from kerneljudge_app.store.database import connect
from kerneljudge_app.store.models import Base


def run(connection: Connection) -> None:
    # Batch mode, because SQLite can alter a table only by copying it.
    context.configure(connection=connection, target_metadata=Base.metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with connect(Settings().database).begin() as own:
        if own.dialect.name == "sqlite":
            own.exec_driver_sql("PRAGMA foreign_keys = OFF")
        run(own)
