"""A database that lasts for one measurement, filled as a busy service would have left it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine, text

from kerneljudge.contract import load_problem
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database, problems, ranking

_FILLING = (
    "INSERT INTO users (name, folded_name, role, created_at) "
    "SELECT 'u' || n, 'u' || n, 'contestant', now() FROM generate_series(1, :users) n",
    "INSERT INTO submissions (public_id, view_key, user_id, filename, source, mode, created_at) "
    "SELECT to_hex(n), 'k', 1 + n % :users, 'f.py', 'pass', 'ranked', now() - interval '1 day' "
    "FROM generate_series(1, :results + :waiting) n",
    "INSERT INTO jobs (submission_id, version_id, user_id, turn, state, attempt, failures, created_at) "
    "SELECT id, 1, user_id, id / :users, CASE WHEN id <= :results THEN 'done' ELSE 'queued' END, 0, 0, now() "
    "FROM submissions ORDER BY id",
    "INSERT INTO results (job_id, submission_id, version_id, user_id, verdict, device_kind, device_name, time_us, "
    "speedup, body, created_at) SELECT id, submission_id, 1, user_id, 'accepted', 'cuda', 'GPU', "
    "100 + 100 * random(), 1, '{}', now() FROM jobs WHERE state = 'done'",
    "UPDATE results SET ranked_us = time_us, ranked_margin_us = 0, ranked_baseline_us = time_us",
)


@contextmanager
def filled(url: str, *, users: int, results: int, waiting: int) -> Iterator[tuple[Settings, Engine]]:
    """Every result is on the board of `softmax`, which is the worst case for it."""
    server, name = Settings(database_url=url).database, f"kerneljudge_benchmark_{secrets.token_hex(4)}"
    settings = Settings(database_url=server.set(database=name).render_as_string(hide_password=False))
    admin, engine = database.connect(server), database.connect(settings.database)
    _alone(admin, f"CREATE DATABASE {name}")
    try:
        database.migrate(engine)
        with database.sessions(engine).begin() as session:
            version = problems.publish(session, load_problem("softmax"))
            for statement in _FILLING:
                session.execute(text(statement), {"users": users, "results": results, "waiting": waiting})
                session.execute(text("ANALYZE"))
            ranking.rebuild(session, version)
        _alone(engine, "VACUUM ANALYZE")
        yield settings, engine
    finally:
        engine.dispose()
        _alone(admin, f"DROP DATABASE {name} WITH (FORCE)")
        admin.dispose()


def _alone(engine: Engine, statement: str) -> None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text(statement))
