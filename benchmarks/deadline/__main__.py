"""Do uploads stay quick, and count, beside 2,000 live submission pages, 500 standings pages and 50 log-ins?

URL is `sqlite`, or a database on a PostgreSQL server of your own, beside which another is made and then dropped.
KERNELJUDGE_REDIS_URL is used, if it is set. Two services with the same data take turns: an idle one, and one with the
crowd, which is stopped meanwhile. Each of its turns ends in a deadline.
"""

import http.client
import json
import multiprocessing
import os
import random
import signal
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import click
import httpx
from sqlalchemy import select, update

from benchmarks.deadline import crowd
from benchmarks.scale.databases import filled, settle
from benchmarks.service import serving
from kerneljudge.contract import bundled_folder
from kerneljudge.contract.contest import Rules
from kerneljudge.contract.service import State
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import (
    contests,
    credentials,
    database,
    passwords,
    problems,
    queue,
    ranking,
    team_bests,
    users,
)
from kerneljudge_app.store.models import Contest, Job, Member, Submission, Team, User, now

_SUBMISSION_PAGES, _STANDINGS_PAGES, _LOG_INS = 2000, 500, 50
_TEAMS, _RESULTS, _WAITING = 500, 10_000, 2500
_PROBLEMS = ("softmax", "matmul", "evonorm")
_UPLOADS_A_SECOND, _SETTLING_S = 5, 5
_LIMIT = 2
_FAR = timedelta(days=3)


@dataclass(frozen=True)
class Upload:
    id: str
    took_ms: float
    sent_at: datetime  # when its last byte had been written
    stamped_at: datetime


@dataclass
class Phases:
    """All the idle ones, or all the loaded."""

    uploads: list[Upload] = field(default_factory=list)
    medians_ms: list[float] = field(default_factory=list)
    busy: list[float] = field(default_factory=list)  # the share of the machine's cores
    service_cores: list[float] = field(default_factory=list)

    @property
    def median_ms(self) -> float:
        return statistics.median(upload.took_ms for upload in self.uploads)

    def row(self, name: str) -> str:
        times_ms = [upload.took_ms for upload in self.uploads]
        latest_ms = 1000 * max((upload.stamped_at - upload.sent_at).total_seconds() for upload in self.uploads)
        slow_ms = statistics.quantiles(times_ms, n=20)[-1]
        each = ", ".join(f"{median:.1f}" for median in self.medians_ms)
        return (
            f"| {name} | {len(times_ms)} | {self.median_ms:.1f} ({each}) | {slow_ms:.0f} "
            f"| {latest_ms:.0f} | {statistics.mean(self.service_cores):.2f} | {statistics.mean(self.busy):.0%} |"
        )


class Night:
    def __init__(self, settings: Settings, sessions: database.Sessions, port: int, pid: int) -> None:
        self.pid = pid
        self._port = port
        self._settings = settings
        self._sessions = sessions
        self._chance = random.Random(1)
        source = (bundled_folder() / "softmax/submissions/accepted/cuda_row_in_registers.py").read_bytes()
        form = httpx.Request("POST", "/", data={"problem": "softmax"}, files={"file": source})
        self._body, self._content_type = form.read(), form.headers["Content-Type"]
        with sessions.begin() as db:
            rules = Rules(title="Cup", starts_at=now() - _FAR, ends_at=now() + _FAR, problems=_PROBLEMS)
            contest = contests.create(db, "cup", rules)
            people = db.scalars(select(User)).all()
            for user in people:
                members = [Member(contest_id=contest.id, user=user)]
                words = dict.fromkeys(("name", "folded_name", "skeleton", "code"), user.name)
                db.add(Team(contest_id=contest.id, members=members, **words))
            db.flush()
            for version in problems.versions_in(db, contest):
                ranking.rebuild(db, version)
            db.execute(update(User).values(password_hash=passwords.hash_of(crowd.PASSWORD)))
            self._cookies = {user.id: credentials.log_in(db, user) for user in people}
            self._tokens = [users.issue_token(db, user) for user in people[-_LOG_INS:]]
            self._names = [user.name for user in people[:_LOG_INS]]
        for token in self._tokens:
            self._upload(token)  # A token's first use is noted, and the service's statements are compiled.

    def measure(self, seconds: float, phases: Phases) -> list[Upload]:
        """Uploads come at random moments, and none waits for an earlier one's answer."""
        began_s, before = time.monotonic(), _cpu_seconds(self.pid)
        with ThreadPoolExecutor(len(self._tokens)) as pool:
            sending = []
            for at_s in sorted(self._chance.uniform(0, seconds) for _ in range(round(_UPLOADS_A_SECOND * seconds))):
                time.sleep(max(began_s + at_s - time.monotonic(), 0))
                sending.append(pool.submit(self._upload, self._chance.choice(self._tokens)))
        machine_s, service_s = (late - early for early, late in zip(before, _cpu_seconds(self.pid), strict=True))
        took_s = time.monotonic() - began_s
        uploads = [each.result() for each in sending]
        phases.uploads += uploads
        phases.medians_ms.append(statistics.median(upload.took_ms for upload in uploads))
        phases.busy.append(machine_s / took_s / (os.cpu_count() or 1))
        phases.service_cores.append(service_s / took_s)
        return uploads

    @contextmanager
    def crowded(self, counts: Counter[str]) -> Iterator[int]:
        """Yields the id of the crowd's process."""
        with self._sessions() as db:
            queued = select(Submission.public_id, Submission.user_id).join(Job).where(Job.state == State.QUEUED)
            rows = db.execute(queued.order_by(*queue.ORDER))
            waiting = [(f"/submissions/{id}", self._cookies[user_id]) for id, user_id in rows]
        standings = [("/contests/cup/standings", cookie) for cookie in self._cookies.values()][:_STANDINGS_PAGES]
        load = crowd.Crowd(self._port, self._settings, waiting, _SUBMISSION_PAGES, standings, self._names)
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=crowd.run, args=(load, theirs))
        process.start()
        theirs.close()
        try:
            if not ours.poll(1800):
                raise click.ClickException("The pages did not all open.")
            ours.recv()
            assert process.pid
            yield process.pid
            ours.send(None)
            counts.update(ours.recv())
        finally:
            process.kill()
            process.join()

    def set_deadline(self, deadline: datetime) -> None:
        with self._sessions.begin() as db:
            db.execute(update(Contest).values(ends_at=deadline))

    def counted(self) -> set[str]:
        with self._sessions() as db:
            return set(db.scalars(team_bests.uploads(Submission.public_id)))

    def _upload(self, token: str) -> Upload:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": self._content_type}
        began_s = time.perf_counter()
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)) as connection:
            connection.request("POST", "/api/v1/submissions", self._body, headers)
            sent_at = now()
            answer = connection.getresponse()
            said = answer.read()
        took_ms = 1000 * (time.perf_counter() - began_s)
        if answer.status != 202:
            raise click.ClickException(f"An upload got {answer.status}: {said!r}")
        status = json.loads(said)
        return Upload(status["id"], took_ms, sent_at, datetime.fromisoformat(status["submitted_at"]))


def _cpu_seconds(pid: int) -> tuple[float, float]:
    """Returns those of the whole machine, and those of the process."""
    user, nice, system, _, _, *others = map(int, Path("/proc/stat").read_text().split()[1:9])
    own = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    ticks = os.sysconf("SC_CLK_TCK")
    return (user + nice + system + sum(others)) / ticks, sum(map(int, own)) / ticks


@contextmanager
def _night(url: str) -> Iterator[Night]:
    with filled(url, users=_TEAMS, results=_RESULTS, waiting=_WAITING, slugs=_PROBLEMS) as (settings, engine):
        environment = {"KERNELJUDGE_DATABASE_URL": settings.database.render_as_string(hide_password=False)}
        with serving(["kerneljudge", "serve", "--no-worker", "--port=0"], environment) as (port, pid):
            night = Night(settings, database.sessions(engine), port, pid)
            settle(engine)
            try:
                yield night
            finally:
                os.kill(pid, signal.SIGKILL)  # It would first finish the log-ins that it has taken.


@contextmanager
def _stopped(*pids: int) -> Iterator[None]:
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@click.command(help=__doc__)
@click.argument("url")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--seconds", type=click.IntRange(5, 60), default=20, show_default=True, help="Of each phase.")
def main(url: str, rounds: int, seconds: int) -> None:
    idle, loaded, counts = Phases(), Phases(), Counter[str]()
    in_time = left_out = 0
    with _night(url) as quiet, _night(url) as busy, busy.crowded(counts) as crowd_pid:
        for number in range(1, rounds + 1):
            with _stopped(busy.pid, crowd_pid):
                quiet.measure(seconds, idle)
            time.sleep(_SETTLING_S)
            busy.set_deadline(deadline := now() + timedelta(seconds=seconds - 1))
            sent = {upload.id for upload in busy.measure(seconds, loaded) if upload.sent_at < deadline}
            in_time += len(sent)
            left_out += len(sent - busy.counted())
            busy.set_deadline(now() + _FAR)
            click.echo(
                f"Round {number}: {idle.medians_ms[-1]:.1f} ms idle, {loaded.medians_ms[-1]:.1f} loaded", err=True
            )
    click.echo("| | Uploads | Median, ms (by phase) | 95%, ms | Latest stamp, ms | Service's cores | Machine busy |")
    click.echo(f"|---|--:|--:|--:|--:|--:|--:|\n{idle.row('Idle')}\n{loaded.row('Loaded')}\n")
    click.echo(f"Loaded / idle: {(ratio := loaded.median_ms / idle.median_ms):.2f}. The limit is {_LIMIT}.")
    click.echo(f"Of {in_time} uploads sent before a deadline, {left_out} were left out.")
    click.echo(f"The crowd, in all: {', '.join(f'{count:,} {what}' for what, count in counts.items())}.")
    sys.exit(0 if ratio <= _LIMIT and not left_out else 1)


if __name__ == "__main__":
    main()
