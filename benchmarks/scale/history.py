"""A leaderboard's page and a claim, with ten times the results, users and waiting jobs. The limit is twice the time."""

import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import click
from fastapi.testclient import TestClient

from benchmarks.scale.databases import filled
from kerneljudge.contract import DeviceKind, Environment
from kerneljudge_app.http.main import create_app
from kerneljudge_app.store import database, queue

GPU = Environment(device=DeviceKind.CUDA, device_name="GPU")
_REPEATS, _LIMIT = 300, 2


def run(url: str) -> bool:
    pages, claims = [], []
    with ExitStack() as stack:
        for users in (1000, 10_000):
            settings, engine = stack.enter_context(filled(url, users=users, results=100 * users, waiting=users))
            pages.append(partial(_get_page, stack.enter_context(TestClient(create_app(settings, engine)))))
            claims.append(partial(_claim, database.sessions(engine)))
        return all([_compare("A leaderboard's page", *pages), _compare("A claim", *claims)])


def _compare(name: str, *calls: Callable[[], None]) -> bool:
    rounds = [[_time_ms(call) for call in calls] for _ in range(_REPEATS)]
    small_ms, large_ms = map(statistics.median, zip(*rounds, strict=True))
    click.echo(
        f"{name}: {small_ms:.2f} ms with 100,000 results, {large_ms:.2f} with 1,000,000: {large_ms / small_ms:.2f}x"
    )
    return bool(large_ms <= _LIMIT * small_ms)


def _time_ms(call: Callable[[], None]) -> float:
    began = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - began)


def _get_page(http: TestClient) -> None:
    if http.get("/problems/softmax/leaderboard").text.count('href="/submissions/') != 100:
        raise click.ClickException("The page does not have 100 entries.")


def _claim(sessions: database.Sessions) -> None:
    with sessions.begin() as session:
        if queue.claim(session, "worker", [GPU], 600) is None:
            raise click.ClickException("There was no job to claim.")
