"""The order of one judgement: rehearse and build, and for each case prepare, time the reference, check and time."""

import secrets
import statistics
from collections.abc import Iterator
from contextlib import contextmanager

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
from kerneljudge.protocol import CheckSubmission, Entrant, Load, Play, Ruling, Task, TimeBaseline, TimeSubmission
from kerneljudge.sandbox import SandboxError
from kerneljudge.supervisor import advice, findings
from kerneljudge.supervisor.builds import Builds
from kerneljudge.supervisor.findings import Rejection
from kerneljudge.supervisor.lock import DeviceLock, device_lock
from kerneljudge.supervisor.match import Match, stand_by
from kerneljudge.supervisor.players import Player
from kerneljudge.supervisor.rehearsal import Rehearsal
from kerneljudge.supervisor.station import DeviceUnavailable, NoGpu, Station, open_station
from kerneljudge.supervisor.stopwatch import OutOfTime, Stopwatch

_MAX_LOG_LENGTH = 64 << 10


class _GiveWay(Exception):
    pass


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
            self._judge(Entrant(source=text, entry=entry))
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
        self._builds = Builds(self._station, source, stock_only=self._stock_build)
        if self._is_timed and self._station.facts.is_under_mps:
            self._stop_timing(advice.UNDER_MPS)

    def _judge(self, entrant: Entrant) -> None:
        station, stopwatch = self._station, self._stopwatch
        self._heap, self._triton_kit = station.heap(stopwatch), station.triton_kit(stopwatch)
        first = self._task(self._problem.manifest.cases[0])
        with (
            self._builds,
            Rehearsal(station, self._builds, stopwatch, first, entrant, self._log) as rehearsal,
            device_lock(station.facts.identity) as lock,
        ):
            if not (lock.take_if_idle() and self._judge_cases_early(entrant, rehearsal, lock)):
                rehearsal.finish()
                self._judge_cases(entrant, rehearsal, lock)

    def _judge_cases_early(self, entrant: Entrant, rehearsal: Rehearsal, lock: DeviceLock) -> bool:
        """Uses an idle device for the reference while the file builds. False if it gave way to one that was built."""

        def watch() -> None:
            rehearsal.check()
            if not rehearsal.is_done and lock.is_wanted():
                raise _GiveWay

        try:
            with self._stopwatch.watching(watch):
                self._judge_cases(entrant, rehearsal, lock)
        except _GiveWay:
            lock.release()
            return False
        except Rejection:
            lock.release()
            rehearsal.finish()  # its verdict stands, as it would on a busy device
            raise
        return True

    def _judge_cases(self, entrant: Entrant, rehearsal: Rehearsal, lock: DeviceLock) -> None:
        for case in self._problem.manifest.cases:
            task = self._task(case)
            with (
                _naming_case(case.name),
                stand_by(self._station, self._builds, self._stopwatch, task, self._log) as match,
            ):
                lock.take(self._stopwatch)
                baseline = self._prepare(match, task, rehearsal)
                triton_cache, triton_kit = rehearsal.finish(), self._triton_kit and str(self._triton_kit)
                order = Load(entrant=entrant, triton_kit=triton_kit, has_triton_cache=triton_cache is not None)
                match.hand_over(order, triton_cache)
                ruling = self._check(case.name, match)
                if self._is_timed:
                    self._stopwatch.enter(Phase.TIMING)
                    ruling = self._upheld(case.name, match.ask(TimeSubmission()))
            self._record(case.name, ruling, baseline)

    def _task(self, case: Case) -> Task:
        return Task(
            reference=self._problem.reference,
            manifest=self._problem.manifest,
            sizes=case.sizes(self._station.kind),
            device=self._station.kind,
            weight_seed=secrets.randbits(32),
        )

    def _prepare(self, match: Match, task: Task, rehearsal: Rehearsal) -> Timing | None:
        """Times the reference before the player has the submission, which could else slow its own baseline."""
        self._stopwatch.start_case()
        self._stopwatch.enter(Phase.PREPARING)
        match.prepare(Play(task=task, is_timed=self._is_timed, heap=self._heap and str(self._heap)))
        if not self._is_timed:
            return None
        if self._station.kind is DeviceKind.CPU:
            rehearsal.finish()  # the compilers run on the device
        self._stopwatch.enter(Phase.BASELINE)
        return match.ask(TimeBaseline()).timing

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
