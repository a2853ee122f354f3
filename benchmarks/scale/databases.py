"""A database that lasts for one measurement, filled as a busy service would have left it."""

import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Engine, bindparam, text

from kerneljudge.contract import load_problem
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database, problems, ranking
from kerneljudge_app.store.models import UtcDateTime, now

SQLITE = "sqlite"  # in place of a server's URL

_UP_TO = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {}) "
_FILLING = (
    "INSERT INTO users (name, folded_name, role, created_at) "
    + _UP_TO.format(":users")
    + "SELECT 'u' || n, 'u' || n, 'contestant', :early FROM numbers",
    "INSERT INTO submissions (public_id, view_key, user_id, filename, source, mode, created_at) "
    + _UP_TO.format("CAST(:results AS INTEGER) + :waiting")
    + "SELECT 's' || n, 'k', 1 + n % :users, 'f.py', 'pass', 'ranked', "
    "CASE WHEN 5 * n <= 4 * CAST(:results AS INTEGER) THEN :early ELSE :late END FROM numbers",
    "INSERT INTO jobs (submission_id, version_id, user_id, turn, state, attempt, failures, created_at) "
    "SELECT id, 1 + id / :users % :problems, user_id, id / :users, "
    "CASE WHEN id <= :results THEN 'done' ELSE 'queued' END, 0, 0, created_at FROM submissions ORDER BY id",
    "INSERT INTO results (job_id, submission_id, version_id, user_id, verdict, device_kind, device_name, time_us, "
    "speedup, body, created_at) SELECT id, submission_id, version_id, user_id, 'accepted', 'cuda', 'GPU', "
    "100 + user_id + CAST(id AS BIGINT) * id % 9973 / 100.0, 1, '{}', created_at FROM jobs WHERE state = 'done'",
    "UPDATE results SET ranked_us = time_us, ranked_margin_us = 0, ranked_baseline_us = time_us",
)


@contextmanager
def filled(
    url: str, *, users: int, results: int, waiting: int, slugs: Sequence[str] = ("softmax",)
) -> Iterator[tuple[Settings, Engine]]:
    """Every result is on a board of one of these problems. The last fifth were sent a day ago, and the rest two."""
    sizes = {"users": users, "results": results, "waiting": waiting, "problems": len(slugs)}
    moments = {"early": now() - timedelta(days=2), "late": now() - timedelta(days=1)}
    with _empty(url) as settings:
        engine = database.connect(settings.database)
        try:
            database.migrate(engine)
            with database.sessions(engine).begin() as session:
                versions = [problems.publish(session, load_problem(slug)) for slug in slugs]
                for statement in _FILLING:
                    used = (bindparam(name, at, UtcDateTime) for name, at in moments.items() if f":{name}" in statement)
                    session.execute(text(statement).bindparams(*used), sizes)
                    if url != SQLITE:
                        session.execute(text("ANALYZE"))
                for version in versions:
                    ranking.rebuild(session, version)
            settle(engine)
            yield settings, engine
        finally:
            engine.dispose()


def settle(engine: Engine) -> None:
    """Does what PostgreSQL would have done by itself in time. SQLite is left without statistics, as in a service."""
    if engine.dialect.name != SQLITE:
        _alone(engine, "VACUUM ANALYZE")


@contextmanager
def _empty(url: str) -> Iterator[Settings]:
    if url == SQLITE:
        with tempfile.TemporaryDirectory() as folder:
            yield Settings(data=Path(folder), database_url=None)
        return
    server, name = Settings(database_url=url).database, f"kerneljudge_benchmark_{secrets.token_hex(4)}"
    admin = database.connect(server)
    _alone(admin, f"CREATE DATABASE {name}")
    try:
        yield Settings(database_url=server.set(database=name).render_as_string(hide_password=False))
    finally:
        _alone(admin, f"DROP DATABASE {name} WITH (FORCE)")
        admin.dispose()


def _alone(engine: Engine, statement: str) -> None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text(statement))
