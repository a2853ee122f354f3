"""The order of one judgement: rehearse and build, take the device, then for each case prepare, check and time."""

import secrets
import statistics
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import BinaryIO

from kerneljudge.contract import (
    Case,
    CaseResult,
    DeviceKind,
    Environment,
    Mode,
    Phase,
    Problem,
    Result,
    Timing,
    UnusableSubmission,
    Verdict,
    check_entry,
    decode_source,
)
from kerneljudge.protocol import CheckSubmission, Entrant, Play, Ruling, Task, TimeBaseline, TimeSubmission
from kerneljudge.sandbox import SandboxError
from kerneljudge.supervisor import advice, findings
from kerneljudge.supervisor.builds import Builds
from kerneljudge.supervisor.findings import Rejection
from kerneljudge.supervisor.lock import device_lock
from kerneljudge.supervisor.match import Match, start_match
from kerneljudge.supervisor.players import Player
from kerneljudge.supervisor.rehearsal import rehearse
from kerneljudge.supervisor.station import DeviceUnavailable, NoGpu, Station, open_station
from kerneljudge.supervisor.stopwatch import OutOfTime, Stopwatch

_MAX_LOG_LENGTH = 64 << 10


class Judgement:
    _station: Station
    _builds: Builds

    def __init__(self, problem: Problem, mode: Mode, stopwatch: Stopwatch, *, stock_build: bool) -> None:
        self._stock_build = stock_build
        self._problem, self._mode, self._stopwatch = problem, mode, stopwatch
        self._is_timed = mode is Mode.RANKED
        self._environment: Environment | None = None
        self._cases: list[CaseResult] = []
        self._warnings: list[str] = []
        self._log: list[str] = []

    def run(self, source: str | bytes, entry: str | None, device: DeviceKind | None) -> Result:
        try:
            self._stopwatch.enter(Phase.STARTING)
            text = decode_source(source)
            entry = check_entry(entry) if entry is not None else None
            self._set_up(device, text)
            self._judge_cases(text, entry)
        except Rejection as rejection:
            return self._result(rejection)
        except UnusableSubmission as error:
            return self._result(Rejection(Verdict.INVALID, str(error)))
        except OutOfTime as overrun:
            return self._result(findings.out_of_time(overrun, self._stopwatch.phase))
        except NoGpu as error:
            return self._result(Rejection(Verdict.UNSUPPORTED, str(error)))
        except (DeviceUnavailable, SandboxError, OSError) as error:
            return self._result(findings.judge_error(str(error)))
        return self._result(None)

    def _set_up(self, device: DeviceKind | None, source: str) -> None:
        self._station = open_station(device)
        self._environment = self._station.environment
        self._builds = Builds(self._station, self._stopwatch, source, stock_only=self._stock_build)
        if self._is_timed and self._station.facts.is_under_mps:
            self._stop_timing(advice.UNDER_MPS)

    def _judge_cases(self, source: str, entry: str | None) -> None:
        entrants = [Entrant(task=self._task(case), source=source, entry=entry) for case in self._problem.manifest.cases]
        heap, triton_kit = self._builds.heap(), self._builds.triton_kit()
        triton_cache = rehearse(self._station, self._builds, self._stopwatch, entrants[0], self._log)
        with triton_cache or nullcontext(), device_lock(self._station.facts.identity, self._stopwatch):
            for case, entrant in zip(self._problem.manifest.cases, entrants, strict=True):
                play = Play(
                    entrant=entrant,
                    is_timed=self._is_timed,
                    heap=heap and str(heap),
                    triton_kit=triton_kit and str(triton_kit),
                    has_triton_cache=triton_cache is not None,
                )
                with _naming_case(case.name):
                    self._judge_case(case.name, play, triton_cache)

    def _task(self, case: Case) -> Task:
        return Task(
            reference=self._problem.reference,
            manifest=self._problem.manifest,
            sizes=case.sizes(self._station.kind),
            device=self._station.kind,
            weight_seed=secrets.randbits(32),
        )

    def _judge_case(self, name: str, play: Play, triton_cache: BinaryIO | None) -> None:
        self._stopwatch.start_case()
        self._stopwatch.enter(Phase.PREPARING)
        with start_match(self._station, self._builds, self._stopwatch, play, triton_cache, self._log) as match:
            baseline = None
            if self._is_timed:
                # Before any of the submission's code has been near the device, or it could slow its own baseline.
                self._stopwatch.enter(Phase.BASELINE)
                baseline = match.ask(TimeBaseline()).timing
            ruling = self._check(name, match)
            if self._is_timed:
                self._stopwatch.enter(Phase.TIMING)
                ruling = self._upheld(name, match.ask(TimeSubmission()))
        self._record(name, ruling, baseline)

    def _check(self, name: str, match: Match) -> Ruling:
        player = match.player
        self._stopwatch.enter(Phase.CHECKING)
        try:
            ruling = self._upheld(name, match.ask(CheckSubmission()))
        except Rejection as rejection:
            if rejection.verdict is not Verdict.JUDGE_ERROR:
                self._review_builds(player)
            raise
        self._review_builds(player)
        if not player.has_own_kernels:
            self._warnings.append(advice.NO_CUSTOM_KERNEL)
        if self._is_timed and player.has_triton and self._station.kind is DeviceKind.CPU:
            self._stop_timing(advice.INTERPRETED)
        return ruling

    def _review_builds(self, player: Player) -> None:
        """A file that catches its build's failure and falls back to PyTorch is told about the build."""
        if (failed := player.failed_build) is None:
            return
        self._log.append(failed.log)
        if player.failure and player.failure.from_build:
            return
        if not player.has_own_kernels:
            self._cases.clear()
            self._warnings.append(advice.CAUGHT_BUILD_FAILURE)
            raise failed.rejection
        self._warnings.append(f"{failed.rejection.message} The file went on with its other kernels.")

    def _upheld(self, name: str, ruling: Ruling) -> Ruling:
        if ruling.wrong:
            self._record(name, ruling, None)
            raise Rejection(Verdict.WRONG_ANSWER, ruling.wrong)
        return ruling

    def _stop_timing(self, reason: str) -> None:
        self._is_timed = False
        self._warnings.append(reason)

    def _record(self, name: str, ruling: Ruling, baseline: Timing | None) -> None:
        case = CaseResult(name=name, passed=not ruling.wrong, calls_checked=ruling.calls_checked, checks=ruling.checks)
        self._warnings += ruling.warnings
        if ruling.timing and baseline:
            self._warnings += advice.on_timing(name, ruling.timing)
            times = _times(ruling.timing.time_us, baseline.time_us)
            case = case.model_copy(update={**times, "timing": ruling.timing, "baseline_timing": baseline})
        self._cases.append(case)

    def _result(self, rejection: Rejection | None) -> Result:
        times: dict[str, float] = {}
        if rejection:
            message = f"Line {rejection.line}: {rejection.message}" if rejection.line else rejection.message
        elif self._is_timed:
            times = _times(
                statistics.geometric_mean(case.time_us for case in self._cases if case.time_us),
                statistics.geometric_mean(case.baseline_us for case in self._cases if case.baseline_us),
            )
            message = "{time_us:,.1f} µs against the reference's {baseline_us:,.1f} µs: {speedup:.2f}x.".format(**times)
        else:
            message = "The outputs are right. They were not timed."
        return Result(
            verdict=rejection.verdict if rejection else Verdict.ACCEPTED,
            message=message,
            line=rejection.line if rejection else None,
            warnings=list(dict.fromkeys(self._warnings)),
            log="\n".join(part.strip("\n") for part in self._log if part.strip())[-_MAX_LOG_LENGTH:],
            time_us=times.get("time_us"),
            baseline_us=times.get("baseline_us"),
            speedup=times.get("speedup"),
            cases=self._cases,
            builds=self._builds.done if self._environment else [],
            environment=self._environment,
            problem=self._problem.slug,
            problem_version=self._problem.version,
            mode=self._mode,
            phases_s=self._stopwatch.phases_s(),
        )


@contextmanager
def _naming_case(name: str) -> Iterator[None]:
    """A wrong answer is found by the referee, or by the player if the output has the wrong form."""
    try:
        yield
    except Rejection as rejection:
        if rejection.verdict is Verdict.WRONG_ANSWER:
            rejection.message = f"Case {name!r}, {rejection.message}"
        raise


def _times(time_us: float, baseline_us: float) -> dict[str, float]:
    return {"time_us": time_us, "baseline_us": baseline_us, "speedup": baseline_us / time_us}
