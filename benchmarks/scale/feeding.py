"""How idle are 64 workers, whose judging is a sleep of 2 s and all else real? The limit is 5%."""

import itertools
import threading
import time
from collections import defaultdict
from contextlib import ExitStack
from typing import Any
from unittest import mock

import click

from app.store import database
from benchmarks.scale.databases import filled
from benchmarks.scale.history import GPU
from kerneljudge.contract import Mode, Phase, Problem, Result, Verdict
from worker.loop import Worker

_WORKERS, _JOB_S, _RUN_S, _LIMIT = 64, 2, 20, 0.05
_PHASES = (Phase.PREPARING, Phase.BASELINE, Phase.CHECKING, Phase.TIMING)


def run(url: str) -> bool:
    spans: defaultdict[int, list[tuple[float, float]]] = defaultdict(list)

    def judge(problem: Problem, _: str, **options: Any) -> Result:
        began = time.monotonic()
        for phase in _PHASES:
            options["on_phase"](phase)
            time.sleep(_JOB_S / len(_PHASES))
        spans[threading.get_ident()].append((began, time.monotonic()))
        return Result(
            verdict=Verdict.ACCEPTED,
            message="",
            problem=problem.slug,
            problem_version="",
            mode=Mode.RANKED,
            time_us=50,
            baseline_us=100,
            speedup=2,
            environment=GPU,
            phases_s={Phase.TIMING: _JOB_S},
        )

    with (
        filled(url, users=1000, results=100_000, waiting=10_000) as (settings, _),
        mock.patch("worker.loop.judge", judge),
        mock.patch("worker.health.check_device", return_value=None),
        ExitStack() as stack,
    ):
        workers = []
        for number in range(_WORKERS):
            stack.callback((engine := database.connect(settings.database, database.WORKER_CONNECTIONS)).dispose)
            workers.append(worker := Worker(settings, database.sessions(engine), [GPU], slots=1))
            worker.name = f"simulated-{number}"
        with ExitStack() as working:
            for worker in workers:
                working.enter_context(worker)
                time.sleep(_JOB_S / _WORKERS)  # real workers do not all end their jobs at one moment
            time.sleep(_RUN_S)
            measured = [list(each) for each in spans.values()]
            for worker in workers:
                worker.stop()
    idle_s = sum(later[0] - earlier[1] for each in measured for earlier, later in itertools.pairwise(each))
    share = idle_s / sum(each[-1][1] - each[0][0] for each in measured)
    click.echo(f"{len(measured)} workers were idle for {share:.1%} of the time, over {sum(map(len, measured)):,} jobs")
    return len(measured) == _WORKERS and share < _LIMIT
