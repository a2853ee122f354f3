"""A contest's pages and routes, with ten times the teams, and with ten times the uploads of each.

The limit is twice the CPU time, that of the database included, which must therefore run on this host. The cache of
standings is off.
"""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import click
from fastapi.testclient import TestClient
from sqlalchemy import Engine, insert, literal, select, text

from benchmarks.scale.databases import filled, settle
from benchmarks.scale.history import GPU
from kerneljudge.contract import Mode, Result, Verdict
from kerneljudge.contract.contest import Rules
from kerneljudge.contract.service import Role
from kerneljudge_app.http.main import create_app
from kerneljudge_app.services import standings_cache
from kerneljudge_app.store import contests, database, entries, finals, problems, queue, submissions, users
from kerneljudge_app.store.models import Contest, Member, Team, User, UtcDateTime, now

_TEAMS, _UPLOADS_EACH = 500, 50
_SLUGS = ("softmax", "matmul", "evonorm")
_ROUNDS, _LIMIT = 9, 2
_API, _PAGE, _MANAGE = "/api/v1/contests/cup", "/contests/cup", "/organize/contests/cup"
_BACKENDS = text("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND client_port IS NOT NULL")


class FilledContest:
    """A running contest, in which each user is a team. Every request is an organizer's, who is also in a team."""

    def __init__(self, http: TestClient, engine: Engine) -> None:
        self.http = http
        self.engine = engine
        self.sessions = database.sessions(engine)
        self.counter = itertools.count(1)
        day = timedelta(days=1)
        self.rules = Rules(title="Cup", starts_at=now() - 3 * day, ends_at=now() + day, problems=_SLUGS)
        with self.sessions.begin() as session:
            contest = contests.create(session, "cup", self.rules)
            shared = (literal(contest.id), literal(now(), UtcDateTime))
            teams = select(*shared, User.name, User.name, User.name, User.name).order_by(User.id)
            session.execute(
                insert(Team).from_select(["contest_id", "created_at", "name", "folded_name", "skeleton", "code"], teams)
            )
            members = select(*shared, Team.id, User.id).join_from(Team, User, User.name == Team.name)
            session.execute(insert(Member).from_select(["contest_id", "created_at", "team_id", "user_id"], members))
            if engine.dialect.name == "postgresql":
                session.execute(text("ANALYZE teams, members, contests, contest_problems"))
            entries.refresh(session, contest)
            self.user = session.get_one(User, 1)
            self.user.role = Role.ORGANIZER
            http.headers["Authorization"] = f"Bearer {users.issue_token(session, self.user)}"
        settle(engine)

    def steps(self) -> Iterator[tuple[str, Callable[[], object]]]:
        """Yields what is to be measured. Between two of those, the contest may move on to its next stage."""
        yield "Standings", self._read_standings
        yield "A new best result, and the standings after it", self._improve
        yield "Standings by the API, 100 teams", lambda: self._call("GET", f"{_API}/standings?limit=100")
        yield "Overview", lambda: self._call("GET", _PAGE)
        yield "A team's uploads, 40 of them", lambda: self._call("GET", f"{_API}/submissions?limit=40")
        yield "Manage", lambda: self._call("GET", _MANAGE)
        yield "Teams by the API, 100 of them", lambda: self._call("GET", f"{_API}/teams?limit=100")
        yield "Entering", self._enter
        yield "Disqualifying", self._disqualify
        yield "Moving the deadline", lambda: self._change(ends_at=now() + timedelta(days=1, minutes=1))
        self._change(freezes_at=now() - timedelta(hours=36))
        settle(self.engine)
        yield "Frozen standings", self._read_standings
        self._change(ends_at=now())
        yield "Manage, while closing", lambda: self._call("GET", _MANAGE)
        yield "Closing by the API", lambda: self._call("GET", f"{_API}/final")
        with self.sessions.begin() as session:
            finals.make_final(session, session.scalars(select(Contest)).one())
        yield "Final standings", lambda: self._read_standings("?live=true")

    def cpu_ms(self, call: Callable[[], object]) -> float:
        """Returns the CPU time that this process and the database's spend on the call."""
        backends: list[int] = []
        if self.engine.dialect.name == "postgresql":
            with self.sessions() as session:
                backends += session.scalars(_BACKENDS)

        def spent_ns() -> int:
            theirs = (int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in backends)
            return time.process_time_ns() + sum(theirs)

        began_ns = spent_ns()
        call()
        return (spent_ns() - began_ns) / 1e6

    def _call(self, method: str, path: str, **options: Any) -> str:
        return str(self.http.request(method, path, **options).raise_for_status().text)

    def _read_standings(self, query: str = "") -> str:
        page = self._call("GET", f"{_PAGE}/standings{query}")
        if page.count('href="/submissions/') != 100 * len(_SLUGS):
            raise click.ClickException("The page does not have a time for each of 100 teams on each problem.")
        return page

    def _improve(self) -> None:
        time_us = 50 - next(self.counter) / 100
        times = {"time_us": time_us, "baseline_us": 100, "speedup": 100 / time_us}
        about = {"problem": "softmax", "problem_version": "", "mode": Mode.RANKED, "environment": GPU}
        result = Result.model_validate({"verdict": Verdict.ACCEPTED, "message": "", **times, **about})
        with self.sessions.begin() as session:
            version = problems.current_version(session, "softmax")
            assert version is not None
            receipt = submissions.submit(session, self.user, version.id, submissions.Upload("pass"))
            claim = queue.claim(session, "worker", [GPU], 600)
            assert claim is not None
            queue.finish(session, claim.lease, result, 1)
        if receipt.public_id not in self._read_standings():
            raise click.ClickException("The standings do not show the new result.")

    def _enter(self) -> None:
        with self.sessions.begin() as session:
            token = users.issue_token(session, users.add_user(session, f"new {next(self.counter)}"))
        self._call("POST", f"{_API}/entry", json={}, headers={"Authorization": f"Bearer {token}"})

    def _disqualify(self) -> None:
        self._call("PUT", f"{_API}/teams/2/disqualification", json={"reason": f"Reason {next(self.counter)}."})

    def _change(self, **changes: object) -> None:
        self.rules = self.rules.model_copy(update=changes)
        self._call("PUT", _API, json=self.rules.model_dump(mode="json"))


@contextmanager
def filled_contest(url: str, teams: int, uploads_each: int) -> Iterator[FilledContest]:
    with (
        mock.patch.object(standings_cache, "LARGE_TEAMS", math.inf),
        filled(url, users=teams, results=teams * uploads_each, waiting=0, slugs=_SLUGS) as (settings, engine),
        TestClient(create_app(settings, engine)) as http,
    ):
        yield FilledContest(http, engine)


def run(url: str) -> bool:
    sizes = [(_TEAMS, _UPLOADS_EACH), (10 * _TEAMS, _UPLOADS_EACH), (_TEAMS, 10 * _UPLOADS_EACH)]
    click.echo(
        f"A contest of {_TEAMS} teams with {_UPLOADS_EACH} uploads each; with ten times the teams; and the uploads"
    )
    ratios = []
    with ExitStack() as stack:
        filled_ones = [stack.enter_context(filled_contest(url, *size)) for size in sizes]
        for steps in zip(*(each.steps() for each in filled_ones), strict=True):
            calls = [call for _, call in steps]
            rounds = [list(map(FilledContest.cpu_ms, filled_ones, calls)) for _ in range(_ROUNDS)]
            base_ms, *larger_ms = map(statistics.median, zip(*rounds, strict=True))
            ratios += [each / base_ms for each in larger_ms]
            larger = "; ".join(f"{each:.1f} ({each / base_ms:.2f}x)" for each in larger_ms)
            click.echo(f"{steps[0][0]}: {base_ms:.1f} ms; {larger}")
    return bool(max(ratios) <= _LIMIT)
