"""The order of one judgement: precompile and build, and for each case prepare, time the reference, check and time."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from kerneljudge.contract import (
    Case,
    DeviceKind,
    Mode,
    Phase,
    Problem,
    Result,
    UnusableSubmission,
    Verdict,
)
from kerneljudge.contract.submission import Submission
from kerneljudge.protocol import (
    CheckSubmission,
    Play,
    Ruling,
    Task,
    TimeSubmission,
    WarmUp,
)
from kerneljudge.sandbox import SandboxError
from kerneljudge.supervisor import advice, findings
from kerneljudge.supervisor.audits import AuditRecord
from kerneljudge.supervisor.builds import Builds
from kerneljudge.supervisor.errands import roofline
from kerneljudge.supervisor.findings import Rejection
from kerneljudge.supervisor.match import FamilyDropped, Match, NotCapturable, open_match
from kerneljudge.supervisor.pairs import Pair
from kerneljudge.supervisor.players import PlayerProcess
from kerneljudge.supervisor.precompile import Compilation
from kerneljudge.supervisor.report import Report
from kerneljudge.supervisor.spares import spare_of
from kerneljudge.supervisor.station import DeviceUnavailable, NoGpu, Station, open_station
from kerneljudge.supervisor.stopwatch import OutOfTime, Stopwatch
from kerneljudge.supervisor.turns import DeviceLock, device_lock


class _GiveWay(Exception):
    pass


def task_of(problem: Problem, case: Case, device: DeviceKind) -> Task:
    own = {"cases": (Case(name="this"),), "measures": case.measures or problem.manifest.measures}
    return Task(
        reference=problem.reference,
        manifest=problem.manifest.model_copy(update=own),
        sizes=case.sizes(device),
        device=device,
        weight_seed=secrets.randbits(32),
    )


class Judgement:
    _station: Station
    _builds: Builds | None = None

    def __init__(
        self, problem: Problem, mode: Mode, stopwatch: Stopwatch, *, stock_build: bool, may_share: bool = False
    ) -> None:
        self._may_share, self.has_shared = may_share, False
        self._problem, self._stopwatch, self._stock_build = problem, stopwatch, stock_build
        self._may_capture = True
        self._cases = sorted(problem.manifest.cases, key=lambda case: case.hidden)
        self._report, self._is_profiled = Report(problem, mode), mode is Mode.PROFILE

    def run(self, source: str | bytes, entry: str | None, device: DeviceKind | None) -> Result:
        rejection = None
        try:
            self._stopwatch.enter(Phase.STARTING)
            submission = Submission.from_upload(source, entry)
            self._set_up(device)
            self._judge(submission)
            if self._report.is_timed:
                self._report.roofline = roofline(self._station, self._stopwatch)
        except Rejection as found:
            rejection = found
        except UnusableSubmission as error:
            rejection = Rejection(Verdict.INVALID, str(error))
        except OutOfTime as overrun:
            rejection = findings.out_of_time(overrun, self._stopwatch.phase)
        except NoGpu as error:
            rejection = Rejection(Verdict.UNSUPPORTED, str(error))
        except (DeviceUnavailable, SandboxError, OSError) as error:
            rejection = findings.judge_error(str(error))
        builds = self._builds.done if self._builds else []
        return self._report.result(rejection, builds, self._stopwatch)

    def _set_up(self, device: DeviceKind | None) -> None:
        self._station = open_station(device)
        self._report.environment = self._station.environment
        if self._report.is_timed and self._station.facts.is_under_mps:
            self._report.stop_timing(advice.UNDER_MPS)

    def _judge(self, submission: Submission) -> None:
        station, stopwatch = self._station, self._stopwatch
        self._heap = station.heap(stopwatch)
        first, notes = task_of(self._problem, self._cases[0], station.kind), self._report.notes
        compilation = Compilation(
            station, submission, first, stopwatch, log=notes.log, warnings=notes.warnings, stock_only=self._stock_build
        )
        self._builds = compilation.builds
        with compilation, device_lock(station.facts.identity, station.seats) as lock:
            if not (
                spare_of(station).take_device_if_idle(lock) and self._judge_cases_early(submission, compilation, lock)
            ):
                compilation.finish()
                self._judge_cases(submission, compilation, lock)

    def _judge_cases_early(self, submission: Submission, compilation: Compilation, lock: DeviceLock) -> bool:
        """Uses an idle device for the reference while the file builds. False if it gave way to one that was built."""

        def watch() -> None:
            compilation.check()
            if not compilation.is_done and lock.is_wanted():
                raise _GiveWay

        try:
            with self._stopwatch.watching(watch):
                self._judge_cases(submission, compilation, lock)
        except _GiveWay:
            lock.release()
            return False
        except Rejection:
            lock.release()
            compilation.finish()  # its verdict stands, as it would on a busy device
            raise
        return True

    def _judge_cases(self, submission: Submission, compilation: Compilation, lock: DeviceLock) -> None:
        for case in self._cases:
            self._report.open_case(case)
            if case.hidden:
                compilation.builds.leave_no_trace()
            task = task_of(self._problem, case, self._station.kind)
            if case.ranges(task.device):
                self._report.notes.log.append(f"Case {case.name!r} was given the sizes {task.sizes}.")
            audit = AuditRecord(task, self._station.environment)
            while True:
                try:
                    self._judge_case(case, audit, submission, compilation, lock)
                    break
                except FamilyDropped as dropped:
                    audit.drop(dropped.family)
                except NotCapturable:
                    if self._stopwatch.phase is Phase.BASELINE:
                        audit.may_capture = False
                    else:
                        self._may_capture = False
                except Rejection as rejection:
                    audit.note_flaw(rejection.flaw)
                    raise

    def _judge_case(
        self, case: Case, audit: AuditRecord, submission: Submission, compilation: Compilation, lock: DeviceLock
    ) -> None:
        report, spare, memory_mib = self._report, spare_of(self._station), self._problem.manifest.limits.memory_mib
        task, is_timed = audit.task(), report.is_timed and case.timed
        pair = (lock.is_mine and spare.take(memory_mib)) or Pair(self._station, memory_mib)
        with open_match(pair, compilation.builds, self._stopwatch, report.notes.log) as match:
            warm_up = partial(self._warm_up, match, WarmUp(task=task, is_timed=is_timed))
            lock.take(self._stopwatch, warm_up if self._may_share else None)
            spare.dismiss()
            play = Play(task=task, submission=submission, runs_baseline=True, heap=self._heap and str(self._heap))
            self._prepare(match, pair, play, audit, compilation, is_timed=is_timed)
            compilation.finish().hand_to(match.player.sandbox)
            ruling = self._check(case, match)
            if is_timed and report.is_timed:
                self._stopwatch.enter(Phase.TIMING)
                with self._capturing(self._may_capture):
                    ruling = match.ask(TimeSubmission(may_capture=self._may_capture))
                ruling = self._without_own_disturbance(self._upheld(case, ruling), match)
        report.record(case, ruling, match.player.peak_memory_bytes, match.player.profile)

    def _warm_up(self, match: Match, order: WarmUp) -> None:
        self.has_shared = True
        self._stopwatch.start_case()
        self._stopwatch.enter(Phase.PREPARING)
        match.warm_up(order)

    def _prepare(
        self, match: Match, pair: Pair, play: Play, audit: AuditRecord, compilation: Compilation, *, is_timed: bool
    ) -> None:
        """The reference's rounds begin before the player loads the submission.

        A CPU's speed drifts, so there the reference has a player of its own, and goes on beside the submission.
        """
        self._stopwatch.start_case()
        self._stopwatch.enter(Phase.PREPARING)
        alternates = is_timed and self._station.kind is DeviceKind.CPU
        match.prepare(play.model_copy(update={"runs_baseline": is_timed and not alternates}), is_timed=is_timed)
        audit.note_sound()
        if alternates:
            compilation.finish()  # the compilers run on the device
        if is_timed:
            self._stopwatch.enter(Phase.BASELINE)
            with self._capturing(audit.may_capture):
                match.start_baseline(pair.add_player() if alternates else None, play, may_capture=audit.may_capture)
            audit.note_timed()

    @contextmanager
    def _capturing(self, may_capture: bool) -> Iterator[None]:
        """Code that raises or exits under capture may run well on a stream, so that decides no verdict."""
        try:
            yield
        except Rejection as rejection:
            if may_capture and self._station.kind is DeviceKind.CUDA:
                raise NotCapturable from rejection
            raise

    def _without_own_disturbance(self, ruling: Ruling, match: Match) -> Ruling:
        """What began after the baseline and ends with the player was the submission's own work, and its time stands."""
        timing, baseline = ruling.timing, ruling.baseline
        if not (timing and timing.disturbance and baseline and self._station.kind is DeviceKind.CUDA):
            return ruling
        if baseline.disturbance or match.is_disturbed_without_player():
            return ruling
        return ruling.model_copy(update={"timing": timing.model_copy(update={"disturbance": None})})

    def _check(self, case: Case, match: Match) -> Ruling:
        player = match.player
        self._stopwatch.enter(Phase.CHECKING)
        try:
            ruling = self._upheld(case, match.ask(CheckSubmission(is_profiled=self._is_profiled)))
        except Rejection as rejection:
            if rejection.verdict is not Verdict.JUDGE_ERROR:
                self._review_builds(player)
            raise
        self._review_builds(player)
        if case is self._cases[0]:
            self._report.custom_kernels = player.custom_kernels
        if not player.may_run_own_kernels:
            if self._problem.manifest.needs_custom_kernel:
                raise Rejection(Verdict.INVALID, f"This problem asks for a custom kernel. {advice.NO_CUSTOM_KERNEL}")
            self._report.notes.warnings.append(advice.NO_CUSTOM_KERNEL)
        if self._report.is_timed and player.is_interpreted:
            self._report.stop_timing(advice.INTERPRETED)
        return ruling

    def _review_builds(self, player: PlayerProcess) -> None:
        """A file that catches its build's failure and falls back to PyTorch is told about the build."""
        if (failed := player.failed_build) is None:
            return
        notes = self._report.notes
        notes.log.append(failed.log)
        if player.failure and player.failure.from_build:
            return
        if not player.may_run_own_kernels:
            notes.cases.clear()
            notes.warnings.append(advice.CAUGHT_BUILD_FAILURE)
            raise failed.rejection
        notes.warnings.append(f"{failed.rejection.message} The file went on with its other kernels.")

    def _upheld(self, case: Case, ruling: Ruling) -> Ruling:
        if ruling.wrong:
            self._report.record(case, ruling)
            raise Rejection(Verdict.WRONG_ANSWER, ruling.wrong)
        return ruling
