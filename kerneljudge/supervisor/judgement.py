"""The order of one judgement: rehearse and build, take the device, then for each case prepare, check and time."""

import secrets
import statistics
from contextlib import suppress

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
from kerneljudge.protocol import CheckSubmission, Entrant, Rehearse, Ruling, Task, TimeBaseline, TimeSubmission
from kerneljudge.sandbox import ChannelClosed, SandboxError
from kerneljudge.supervisor import advice, findings
from kerneljudge.supervisor.builds import Builds
from kerneljudge.supervisor.findings import Rejection
from kerneljudge.supervisor.lock import device_lock
from kerneljudge.supervisor.match import Match
from kerneljudge.supervisor.players import Player
from kerneljudge.supervisor.station import REFEREE, REHEARSER, DeviceUnavailable, NoGpu, Station, open_station
from kerneljudge.supervisor.stopwatch import TICK_S, Account, OutOfTime, Stopwatch

_MAX_LOG_LENGTH = 64 << 10
_REFEREE_MEMORY_FACTOR = 4  # it holds the reference, a float64 copy of it, and inputs and outputs several times over


class Judgement:
    _station: Station
    _builds: Builds

    def __init__(self, problem: Problem, mode: Mode, stopwatch: Stopwatch, *, stock_build: bool) -> None:
        self._stock_build = stock_build
        self._problem, self._mode, self._stopwatch = problem, mode, stopwatch
        self._memory_mib = problem.manifest.limits.memory_mib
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
            entrants = [
                Entrant(task=self._task(case), source=text, entry=entry) for case in self._problem.manifest.cases
            ]
            self._rehearse(entrants[0])
            with device_lock(self._station.facts.identity, self._stopwatch):
                for case, entrant in zip(self._problem.manifest.cases, entrants, strict=True):
                    self._judge_case(case.name, entrant)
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

    def _task(self, case: Case) -> Task:
        return Task(
            reference=self._problem.reference,
            manifest=self._problem.manifest,
            sizes=case.sizes(self._station.kind),
            device=self._station.kind,
            weight_seed=secrets.randbits(32),
        )

    def _rehearse(self, entrant: Entrant) -> None:
        """Fills the build cache while the device is free for others. A rehearsal that goes wrong costs nothing."""
        self._builds.heap()
        with self._station.launch(REHEARSER, with_device=False, memory_mib=self._memory_mib) as sandbox:
            player = Player(sandbox, self._builds, self._memory_mib)
            self._stopwatch.charge(Account.REHEARSAL)
            try:
                with suppress(ChannelClosed):
                    sandbox.channel.send(Rehearse(entrant=entrant, capability=self._station.facts.capability))
                while not player.is_over:
                    player.attend(TICK_S)
                    self._stopwatch.check()
            except OutOfTime as overrun:
                if overrun.account is not Account.REHEARSAL:
                    raise
            if rejection := player.reported_failure():
                self._log += [player.failed_build.log if player.failed_build else "", sandbox.finish().output]
                raise rejection

    def _judge_case(self, name: str, entrant: Entrant) -> None:
        self._stopwatch.start_case()
        self._stopwatch.enter(Phase.PREPARING)
        memory_mib = _REFEREE_MEMORY_FACTOR * self._memory_mib
        with self._station.launch(REFEREE, with_device=True, memory_mib=memory_mib) as referee:
            match = Match(referee, self._station, self._builds, self._stopwatch, self._log)
            match.ask(entrant.task)
            baseline = None
            if self._is_timed:
                # Before the submission has a context on the device, or it could slow its own baseline.
                self._stopwatch.enter(Phase.BASELINE)
                with match.player(Entrant(task=entrant.task), memory_mib) as reference:
                    baseline = match.ask(TimeBaseline(), reference).timing
            with match.player(entrant, self._memory_mib) as player:
                ruling = self._check(name, match, player)
                if self._is_timed:
                    self._stopwatch.enter(Phase.TIMING)
                    ruling = self._upheld(name, match.ask(TimeSubmission(), player))
        self._record(name, ruling, baseline)

    def _check(self, name: str, match: Match, player: Player) -> Ruling:
        self._stopwatch.enter(Phase.CHECKING)
        try:
            ruling = self._upheld(name, match.ask(CheckSubmission(), player))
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
            raise Rejection(Verdict.WRONG_ANSWER, f"Case {name!r}, {ruling.wrong}")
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


def _times(time_us: float, baseline_us: float) -> dict[str, float]:
    return {"time_us": time_us, "baseline_us": baseline_us, "speedup": baseline_us / time_us}
