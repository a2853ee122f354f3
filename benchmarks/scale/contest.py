"""How long a large contest's standings take. Every open page asks for them again now and then."""

import statistics
import time
from datetime import timedelta

import click
from fastapi.testclient import TestClient

from benchmarks.scale.databases import filled
from kerneljudge.contract.contest import Rules
from kerneljudge_app.http.main import create_app
from kerneljudge_app.store import contests, database, teams
from kerneljudge_app.store.models import User, now

_TEAMS, _UPLOADS, _REPEATS = 500, 50_000, 20


def run(url: str) -> bool:
    with filled(url, users=_TEAMS, results=_UPLOADS, waiting=0) as (settings, engine):
        with database.sessions(engine).begin() as session:
            span = timedelta(days=2)
            rules = Rules(title="Cup", starts_at=now() - span, ends_at=now() + span, problems=("softmax",))
            contest = contests.create(session, "cup", rules)
            for user in session.query(User):
                teams.enter(session, contest, user, None, None)
        times_ms = []
        with TestClient(create_app(settings, engine)) as http:
            for _ in range(_REPEATS):
                began = time.perf_counter()
                page = http.get("/contests/cup/standings").text
                times_ms.append(1000 * (time.perf_counter() - began))
    median_ms = statistics.median(times_ms)
    click.echo(f"Standings of {_TEAMS} teams, {_UPLOADS:,} uploads: {times_ms[0]:.0f} ms, and then {median_ms:.0f}")
    return bool(page.count('href="/submissions/') == 100)
