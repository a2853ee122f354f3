"""Connections, the database's clock, and migrations."""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Double, Engine, create_engine, event, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session, sessionmaker
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement, ReturnTypeFromArgs

from kerneljudge.sqlite import sqlite_fault

_APP = Path(__file__).resolve().parents[1]
# The key of PostgreSQL's advisory lock. Any number will do that nothing else in the database uses.
_MIGRATION_LOCK = 0x6B6A

CONNECTIONS, _WORKER_CONNECTIONS = 15, 2  # These are the most that one process opens.
# PostgreSQL ends a worker's transaction after it has been idle this long. A worker's host can vanish with a job's row
# locked, and every other worker's sweep would then wait for that row.
WORKER_PAUSE_S = 10
# SQLite's page cache for each connection. It can be small, since the operating system caches the file too.
_CACHE_KIB, _LARGE_CACHE_KIB = 256, 64 << 10

Sessions = sessionmaker[Session]


class SchemaTooNew(Exception):
    pass


class Now(FunctionElement[float]):
    """Unix time by the database's clock, which is the only one that all hosts share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS DOUBLE PRECISION)"


class UnixTime(FunctionElement[float]):
    """Converts a timestamp column to Unix time."""

    type = Double()
    inherit_cache = True


@compiles(UnixTime)
def _unix_time(element: UnixTime, compiler: SQLCompiler, **options: Any) -> str:
    moment = compiler.process(element.clauses, **options)
    if compiler.dialect.name == "sqlite":
        return f"((julianday({moment}) - 2440587.5) * 86400.0)"
    return f"CAST(EXTRACT(EPOCH FROM {moment}) AS DOUBLE PRECISION)"


class Unindexed(ReturnTypeFromArgs[Any]):
    """Wraps a column to keep SQLite from using its indexes.

    Without statistics, SQLite can pick one that reads every row.
    """

    inherit_cache = True


@compiles(Unindexed)
def _unindexed(element: Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    return ("+" if compiler.dialect.name == "sqlite" else "") + compiler.process(element.clauses, **options)


def connect(url: URL, connections: int = CONNECTIONS, longest_pause_s: float | None = None) -> Engine:
    """Returns an engine for the database.

    With `longest_pause_s`, PostgreSQL ends a transaction that this process leaves idle for longer, and frees its locks.
    """
    if url.get_backend_name() == "sqlite":
        return _connect_to_sqlite(url, connections)
    pause = f"idle_in_transaction_session_timeout = {round(1000 * (longest_pause_s or 0))}"
    # These settings detect a server that has vanished. TCP's user timeout runs only while a packet is unacknowledged,
    # so the keepalive probes supply one.
    waits = {"connect_timeout": 10, "tcp_user_timeout": 20_000, "keepalives_idle": 10, "keepalives_interval": 5}
    engine = create_engine(
        url, pool_size=connections, max_overflow=0, pool_pre_ping=True, hide_parameters=True, connect_args=waits
    )

    @event.listens_for(engine, "connect")
    def notice_pooler(connection: Any, record: Any) -> None:
        """Detects a pooler such as PgBouncer, which lends each transaction any session, so no state may be left in one.

        A pooler announces a process id that is not the server's. Without a pooler, prepared statements stay on, since
        they save time.
        """
        (server_pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
        record.info["is_pooled"] = server_pid != connection.info.backend_pid
        if record.info["is_pooled"]:
            connection.prepare_threshold = None
        elif longest_pause_s:
            connection.execute(f"SET {pause}")
        connection.commit()

    if longest_pause_s:

        @event.listens_for(engine, "begin")
        def limit_pauses(connection: Connection) -> None:
            if connection.info["is_pooled"]:
                connection.exec_driver_sql(f"SET LOCAL {pause}")

    return engine


def connect_worker(url: URL) -> Engine:
    """Returns a worker's engine.

    On SQLite it has one connection, since a worker mostly writes and writers take turns.
    """
    return connect(url, 1 if url.get_backend_name() == "sqlite" else _WORKER_CONNECTIONS, WORKER_PAUSE_S)


def _connect_to_sqlite(url: URL, connections: int) -> Engine:
    if fault := sqlite_fault():
        raise OSError(fault)
    Path(url.database or "").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # One connection is kept. More are cheap to open, and each would hold on to a cache of its own.
    engine = create_engine(
        url, pool_size=1, max_overflow=connections - 1, hide_parameters=True, connect_args={"timeout": 30}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # With synchronous = FULL, a commit that was acknowledged survives a power cut.
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")

    @event.listens_for(engine, "checkin")
    def shrink_cache(connection: Any, record: Any) -> None:
        if record.info.pop("has_large_cache", False) and connection:
            connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")

    return engine


def sessions(engine: Engine) -> Sessions:
    return sessionmaker(engine, expire_on_commit=False)


def dialect_of(session: Session) -> str:
    return session.get_bind().dialect.name


def expect_many_rows(session: Session) -> None:
    """Gives SQLite a large cache until the transaction ends, so that a long write blocks uploads for less time."""
    if dialect_of(session) == "sqlite":
        session.connection().exec_driver_sql(f"PRAGMA cache_size = -{_LARGE_CACHE_KIB}")
        session.connection().info["has_large_cache"] = True


def upsert(dialect: str, table: type[Any]) -> sqlite.Insert | postgresql.Insert:
    """Returns an INSERT that can be given an ON CONFLICT clause."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def insert_if_absent(session: Session, table: type[Any], **values: Any) -> None:
    session.execute(upsert(dialect_of(session), table).values(**values).on_conflict_do_nothing())


def migrate(engine: Engine, revision: str = "head") -> None:
    """Brings the schema up to date, in one transaction. Several processes may try at once."""
    if is_migrated(engine):
        return
    config = _alembic_config()
    with engine.connect() as connection:
        connection.detach()  # A detached connection is closed afterwards, so these settings do not reach the pool.
        if engine.dialect.name == "sqlite":
            # SQLite alters a table by copying it and dropping the original.
            connection.execute(text("PRAGMA foreign_keys = OFF"))
            connection.execute(text("BEGIN IMMEDIATE"))
        else:
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
        connection.commit()


def is_migrated(engine: Engine) -> bool:
    scripts = ScriptDirectory.from_config(_alembic_config())
    with engine.connect() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise SchemaTooNew(f"The database is at revision {current}, from a newer kerneljudge. Upgrade this one.")
    return current == scripts.get_current_head()


def _alembic_config() -> Config:
    """Returns Alembic's configuration. The migrations are inside an installed package, and at the top of a checkout."""
    folder = next(path for path in (_APP / "migrations", _APP.parents[1] / "migrations") if path.is_dir())
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config
