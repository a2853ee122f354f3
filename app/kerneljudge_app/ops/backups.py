"""A backup is a SQLite database with the service's own schema, so an old one is migrated like any other."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click
from sqlalchemy import Connection, delete, func, select, text
from sqlalchemy.exc import DatabaseError

from kerneljudge_app.ops import startup
from kerneljudge_app.ops.shutdown import interrupted_by_signals
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database
from kerneljudge_app.store.models import Base, Submission, User

_ROWS_AT_ONCE = 200


def back_up(settings: Settings, file: Path) -> int:
    """Returns the number of submissions. The file appears only once it is whole."""
    url = settings.database
    if file.exists():
        raise click.ClickException(f"{file} already exists.")
    if url.get_backend_name() == "sqlite" and not os.path.exists(url.database or ""):
        raise click.ClickException(f"There is no database at {url.database}. Give its folder with --data.")
    with _worded("back up"), _scratch_folder(file.parent) as folder:
        with startup.open_database(settings, migrate=False) as engine:
            if not database.is_migrated(engine):  # copying would migrate it, and so change what is being saved
                raise click.ClickException("The database is from an older release. Back it up with that one.")
        count = _copy(settings, Settings(data=Path(folder), database_url=None))
        (partial := Path(folder, "kerneljudge.db")).chmod(0o600)
        partial.rename(file)
    return count


def restore(settings: Settings, file: Path) -> int:
    with _worded("restore"), _scratch_folder(None) as folder:
        with closing(sqlite3.connect(file)) as given, closing(sqlite3.connect(Path(folder, "kerneljudge.db"))) as own:
            given.execute("SELECT version_num FROM alembic_version")
            given.backup(own)  # migrations must not change the file that was given
        return _copy(Settings(data=Path(folder), database_url=None), settings)


def _copy(source: Settings, target: Settings) -> int:
    with (
        startup.open_database(source) as reading,
        startup.open_database(target) as writing,
        reading.connect() as old,
        writing.begin() as new,
    ):
        if new.scalar(select(func.count()).select_from(User)):
            raise click.ClickException(f"{target.database} has users already. Restore into a new database.")
        old.execute(
            text("BEGIN" if old.dialect.name == "sqlite" else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        )
        for table in reversed(Base.metadata.sorted_tables):
            new.execute(delete(table))  # the bundled problems, if it has been served
        for table in Base.metadata.sorted_tables:
            rows = old.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
            for part in rows.mappings().partitions():
                new.execute(table.insert(), [dict(row) for row in part])
            _continue_numbering(new, table.name)
        return new.scalar(select(func.count()).select_from(Submission)) or 0


def _continue_numbering(connection: Connection, table: str) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(text(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), MAX(id)) FROM {table}"))


@contextmanager
def _scratch_folder(parent: Path | None) -> Iterator[str]:
    with interrupted_by_signals(), tempfile.TemporaryDirectory(prefix="kerneljudge-partial-", dir=parent) as folder:
        yield folder


@contextmanager
def _worded(verb: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, DatabaseError, database.SchemaTooNew) as error:
        raise click.ClickException(
            f"Cannot {verb}, and nothing was changed: {getattr(error, 'orig', error)}"
        ) from error
