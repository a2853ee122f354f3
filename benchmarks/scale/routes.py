"""Every page and route, with ten times the users, results, waiting jobs and audit entries. The limit is twice the time.

Each request runs in a transaction that is then rolled back, so that an action can be repeated on the same data.
Those of contests and batches have parts of their own. The time is that of the processor, in this process and in
PostgreSQL's, which must therefore be on this host.
"""

import hmac
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
from fastapi import FastAPI
from fastapi.testclient import TestClient
from sqlalchemy import Engine, text, update

from benchmarks.scale.databases import SQLITE, filled, settle
from benchmarks.scale.history import GPU
from kerneljudge.contract import CheckReport, Package, Problem, Result, load_problem
from kerneljudge.contract.archives import pack
from kerneljudge.contract.files import package_files
from kerneljudge.contract.service import Review, Role
from kerneljudge_app.http.dependencies import COOKIE
from kerneljudge_app.http.main import create_app
from kerneljudge_app.store import credentials, database, devices, problems, rejudge_previews, reviews, users
from kerneljudge_app.store.models import Proposal, StoredResult, Submission, User

USERS, UPLOADS_EACH = 1000, 10
_ROUNDS, _HASHING_ROUNDS, _LIMIT = 5, 1, 2
# Starting a rejudge and applying it write to every ranked submission of its problem, so they grow with their number.
# So does the report of similar solutions, which reads each user's best.
_LINEAR_ROUNDS, _LINEAR_LIMIT = 1, 20

_LEFT_OUT = re.compile(
    "contest|/marks|/batches"  # those of contests and batches
    "|/kernelgym/(evaluate|results|status)|/report$"  # these need a worker
    "|/login/(with|finish|cli|requests/token)|/identities"  # and these a provider, or a second party
)
_PASSWORD = "a long password"
_FIELDS = {
    "user": "u2",
    "role": "contestant",
    "label": "A label",
    "reason": "A reason.",
    "review": "cleared",
    **dict.fromkeys(("hidden", "granted", "suspended", "is_suspended", "may_send_references", "accept"), True),
    **dict.fromkeys(("password", "old"), _PASSWORD),
    "new": "another long password",
    "problem": "softmax",
    "source": "pass",
}
_DRAFT = {"title": "A title", "reference": "pass", "solution": "pass"}
_FINISH_REJUDGE = (
    "UPDATE jobs SET state = 'done' WHERE rejudge_id = :id",
    "INSERT INTO results (job_id, submission_id, version_id, user_id, verdict, device_kind, device_name, time_us, "
    "ranked_us, ranked_margin_us, ranked_baseline_us, speedup, counts, body, created_at) "
    "SELECT j.id, r.submission_id, j.version_id, r.user_id, verdict, device_kind, device_name, 1.1 * time_us, "
    "1.1 * time_us, 0, time_us, speedup, FALSE, body, r.created_at "
    # Written so that SQLite finds each result's job by its submission, and not the other way round.
    "FROM results r CROSS JOIN jobs j WHERE j.submission_id = r.submission_id AND j.rejudge_id + 0 = :id",
    "INSERT INTO rejudge_changes (rejudge_id, submission_id, old_result_id, new_result_id, keeps_verdict, created_at) "
    "SELECT :id, j.submission_id, stood.id, r.id, TRUE, r.created_at FROM results stood CROSS JOIN jobs j "
    "JOIN results r ON r.job_id = j.id "
    "WHERE stood.counts AND j.submission_id = stood.submission_id AND j.rejudge_id + 0 = :id",
    "UPDATE rejudges SET done = total, changed = (SELECT count(*) FROM rejudge_changes) WHERE id = :id",
)


class FilledService:
    """One problem's board has every user. Each request is from `u1`, who is an admin and leads it."""

    def __init__(self, app: FastAPI, http: TestClient, engine: Engine, uploads: int) -> None:
        self.engine = engine
        self.app = app
        self.http = http
        self.waiting = f"s{uploads + 1}"
        self.archive = pack(package_files(Package(problem=self._reworded("Pushed."))))
        with database.sessions(engine).begin() as session:
            admin = session.get_one(User, 1)
            admin.role = Role.ADMIN
            self.headers = {"Authorization": f"Bearer {users.issue_token(session, admin)}"}
        self.http.post("/api/v1/proposals", json=_DRAFT, headers=self.headers).raise_for_status()
        self._set_password()
        self._add_the_rest()
        settle(engine)

    def time_ms(self, route: str) -> float:
        method, path = route.split()
        address, options = self._address(method, path), self._options(method, path)
        self.http.cookies.clear()
        with self._rolled_back() as clock_s:
            began_s = clock_s()
            answer = self.http.request(method, address, **options)
            spent_ms = 1000 * (clock_s() - began_s)
        if answer.is_error or answer.headers.get("Location", "").startswith("/login"):
            raise click.ClickException(f"{route} was refused with {answer.status_code}: {answer.text[-2000:]}")
        return spent_ms

    def finish_a_rejudge(self) -> None:
        self.rejudge_id = self.http.post("/api/v1/problems/softmax/rejudges", headers=self.headers).json()["id"]
        with database.sessions(self.engine).begin() as session:
            for statement in _FINISH_REJUDGE:
                session.execute(text(statement), {"id": self.rejudge_id})
        settle(self.engine)
        with database.sessions(self.engine).begin() as session:
            rejudge_previews.after_change(session, problem_id=1)
        settle(self.engine)

    def _reworded(self, statement: str) -> Problem:
        return load_problem("softmax").model_copy(update={"statement": statement})

    def _set_password(self) -> None:
        link = self.http.post("/api/v1/resets", json={"user": "u3"}, headers=self.headers).json()["page"]
        self.reset_code = link.partition("code=")[2]
        signup = {"name": "has a password", "password": _PASSWORD}
        self.http.post("/api/v1/signup", json=signup).raise_for_status()

    def _add_the_rest(self) -> None:
        times = {"time_us": 100, "baseline_us": 100, "speedup": 1}
        about = {"problem": "softmax", "problem_version": "", "mode": "ranked", "environment": GPU}
        body = Result.model_validate({"verdict": "accepted", "message": "", **times, **about}).model_dump_json()
        with database.sessions(self.engine).begin() as session:
            admin = session.get_one(User, 1)
            devices.announce(session, "worker", [GPU])
            self.cookie = credentials.log_in(session, admin)
            credentials.invite(session, admin, Role.CONTESTANT, 1)
            passed = CheckReport(problem="", problem_version="")
            problems.conclude(session, session.get_one(Proposal, 1).version, passed)
            problems.publish(session, self._reworded("Second."), {"plot.png": ""})
            self.checking_id = problems.push(session, Package(problem=self._reworded("Third.")), admin).id
            session.execute(update(StoredResult).values(body=json.loads(body)))
            session.execute(
                text("INSERT INTO audit (action, subject, created_at) SELECT 'add user', name, created_at FROM users")
            )
            self.best = str(session.scalar(text(
                "SELECT public_id FROM submissions JOIN bests ON submission_id = submissions.id WHERE bests.user_id = 1"
            )))  # fmt: skip
            session.execute(update(StoredResult).filter_by(submission_id=1).values(review=Review.HELD))
            reviews.unrank(session, session.get_one(Submission, 2), "A reason.")

    def _address(self, method: str, path: str) -> str:
        id: object = 1
        if "/submissions/" in path:
            is_restored = path.endswith("/restore") or (method, path[-10:]) == ("DELETE", "/unranking")
            by_ending = {"cancel": self.waiting, "review": "s1"}
            id = "s2" if is_restored else by_ending.get(path.rpartition("/")[2], self.best)
        elif "/checks/" in path:
            id = self.checking_id
        elif "/rejudges/" in path:
            id = self.rejudge_id
        elif "/invitations/" in path:
            id = 2
        number = 3 if path.endswith("/cancel") else 1
        name = "plot.png" if "/pictures/" in path else "u1"
        return path.replace(":path", "").format(slug="softmax", number=number, id=id, name=name)

    def _options(self, method: str, path: str) -> dict[str, Any]:
        is_page = not path.startswith("/api/")
        headers = {"Cookie": f"{COOKIE}={self.cookie}"} if is_page else self.headers
        code = {"code": self.reset_code} if path == "/password" else {}
        if method == "GET":
            query = {"name": "u2"} if path == "/organize/user" else {}
            return {"headers": {} if path in ("/login", "/signup") else headers, "params": query | code}
        fields: dict[str, object] = _FIELDS | code | {"name": "has a password" if "login" in path else "new"}
        if path.endswith(("/users", "/users/add")):
            fields["user"] = "new"
        if path.endswith("/statement"):
            fields = {"statement": "Fourth.", "latest": 3, "preview": True}
        if "/proposals" in path:
            fields = {"accept": True} if path.endswith("/decision") else dict(_DRAFT)
        if is_page:
            fields["csrf"] = hmac.new(self.cookie.encode(), b"form", "sha256").hexdigest()
        if path in ("/publish", "/api/v1/problems", "/api/v1/submissions"):
            file = ("a.py", b"pass") if path.endswith("submissions") else ("softmax.zip", self.archive)
            return {"headers": headers, "data": fields, "files": {"file": file}}
        return {"headers": headers, "data" if is_page else "json": fields}

    @contextmanager
    def _rolled_back(self) -> Iterator[Callable[[], float]]:
        """Yields a clock of the processor's time."""
        with self.engine.connect() as connection:
            connection.begin()
            if self.engine.dialect.name == SQLITE:  # Its driver would begin a transaction only at the first write.
                connection.exec_driver_sql("BEGIN")
                clock_s = time.process_time
            else:
                connection.execute(text("SET LOCAL max_parallel_workers_per_gather = 0"))  # They would not be counted.
                clock_s = partial(_processor_s, connection.scalar(text("SELECT pg_backend_pid()")))
            self.app.state.sessions.configure(bind=connection, join_transaction_mode="create_savepoint")
            try:
                yield clock_s
            finally:
                self.app.state.sessions.configure(bind=self.engine)
                connection.rollback()


def _processor_s(pid: int) -> float:
    return time.process_time() + int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def routes_of(router: Any, prefix: str = "") -> Iterator[str]:
    """Yields each one's method and path."""
    for route in router.routes:
        if included := getattr(route, "original_router", None):
            yield from routes_of(included, prefix + route.include_context.prefix)
        for method in set(getattr(route, "methods", None) or ()) - {"HEAD"}:
            yield f"{method} {prefix}{route.path}"


def run(url: str) -> bool:
    click.echo(f"Each route, with {USERS:,} users who have {UPLOADS_EACH} results each, and with ten times the users")
    with ExitStack() as stack:
        services = []
        for count in (USERS, 10 * USERS):
            settings, engine = stack.enter_context(
                filled(url, users=count, results=count * UPLOADS_EACH, waiting=count)
            )
            app = create_app(settings.model_copy(update={"signup": "open"}), engine)
            http = stack.enter_context(TestClient(app, follow_redirects=False))
            services.append(FilledService(app, http, engine, count * UPLOADS_EACH))
        routes = sorted(each for each in routes_of(services[0].app) if not _LEFT_OUT.search(each))
        growing = [each for each in routes if "/rejudge" in each or each.endswith("/similar")]
        ratios = [_compare(each, services, _ROUNDS) for each in routes if each not in growing]
        linear = [_compare(each, services, _LINEAR_ROUNDS) for each in growing if "{id}" not in each]
        for service in services:
            service.finish_a_rejudge()
        of_one = [each for each in routes if "/rejudges/{id}" in each]
        ratios += [_compare(each, services, _ROUNDS) for each in of_one if each.startswith("GET")]
        linear += [_compare(each, services, _LINEAR_ROUNDS) for each in of_one if not each.startswith("GET")]
    click.echo(
        f"The worst of {len(ratios)}: {max(ratios):.2f}x. Of {len(linear)} that grow with the data: {max(linear):.1f}x"
    )
    return max(ratios) <= _LIMIT and max(linear) <= _LINEAR_LIMIT


def _compare(route: str, services: list[FilledService], rounds: int) -> float:
    """By the least time of each, since whatever else runs on the host can only add to one."""
    rounds = _HASHING_ROUNDS if route.endswith(("login", "signup", "password")) else rounds
    times_ms = [[service.time_ms(route) for service in services] for _ in range(rounds)]
    small_ms, large_ms = map(min, zip(*times_ms, strict=True))
    click.echo(f"{route}: {small_ms:.1f} ms, and {large_ms:.1f}: {large_ms / small_ms:.2f}x")
    return float(large_ms / small_ms)
