"""How idle are 64 workers, whose judging is a sleep of 2 s and all else real? The limit is 5%."""

import itertools
import multiprocessing
import time
from typing import Any
from unittest import mock

import click

from benchmarks.scale.databases import filled
from benchmarks.scale.history import GPU
from kerneljudge.contract import Mode, Phase, Problem, Result, Verdict
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database
from kerneljudge_worker.loop import Worker

_WORKERS, _JOB_S, _LIMIT = 64, 2, 0.05
_START_S, _WARM_UP_S, _RUN_S = 30, 10, 30
_PHASES = (Phase.PREPARING, Phase.BASELINE, Phase.CHECKING, Phase.TIMING)


def run(url: str) -> bool:
    with (
        filled(url, users=1000, results=100_000, waiting=10_000) as (settings, _),
        multiprocessing.get_context("fork").Pool(_WORKERS) as pool,
    ):
        now = time.monotonic()
        # Real workers do not all start at one moment, nor end their jobs at one.
        starts = (now + _START_S * number / _WORKERS for number in range(_WORKERS))
        arguments = [(settings, start, now + _START_S + _WARM_UP_S) for start in starts]
        measured = [spans for spans in pool.starmap(_work, arguments, chunksize=1) if len(spans) > 1]
    idle_s = sum(later[0] - earlier[1] for each in measured for earlier, later in itertools.pairwise(each))
    share = idle_s / sum(each[-1][1] - each[0][1] for each in measured)
    click.echo(f"{len(measured)} workers were idle for {share:.1%} of the time, over {sum(map(len, measured)):,} jobs")
    return len(measured) == _WORKERS and share < _LIMIT


def _work(settings: Settings, start: float, counted_from: float) -> list[tuple[float, float]]:
    """One worker, in a process of its own as a real one is. Returns when each counted job began and ended."""
    spans = []

    def judge(problem: Problem, _: str, **options: Any) -> Result:
        began = time.monotonic()
        for phase in _PHASES:
            options["on_phase"](phase)
            time.sleep(_JOB_S / len(_PHASES))
        spans.append((began, time.monotonic()))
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

    time.sleep(max(start - time.monotonic(), 0))
    sessions = database.sessions(database.connect_worker(settings.database))
    with (
        mock.patch("kerneljudge_worker.loop.judge", judge),
        mock.patch("kerneljudge_worker.health.check_device", return_value=None),
        Worker(settings, sessions, [GPU], slots=1),
    ):
        time.sleep(counted_from + _RUN_S - time.monotonic())
    return [span for span in spans if span[0] >= counted_from]
