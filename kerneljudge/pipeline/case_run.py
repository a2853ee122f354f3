"""One attempt at one case, on the device, with the problem's referee and a fresh player.

Only timing the baseline and timing the submission have the device to themselves. The other steps run beside the same
owner's other submissions.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import BinaryIO, Self

from pydantic import BaseModel

from kerneljudge.build.request import BuildRequest
from kerneljudge.contract import Case, Mode, Phase, Verdict
from kerneljudge.contract.messages import Message, as_message
from kerneljudge.pipeline import messages, verdicts
from kerneljudge.pipeline.compilation import Artifacts
from kerneljudge.pipeline.job import CaseOutcome, Job, Setback
from kerneljudge.pipeline.player_process import PlayerProcess, send_if_alive
from kerneljudge.pipeline.referee_process import PlayerLost, RefereeProcess
from kerneljudge.pipeline.verdicts import Rejection
from kerneljudge.protocol import (
    Attach,
    CatchUp,
    CheckSubmission,
    DrawAhead,
    LookAtDevice,
    Play,
    Prepare,
    Ruling,
    Task,
    TimeBaseline,
    TimeSubmission,
    WarmUpBaseline,
)
from kerneljudge.runtime import fallbacks
from kerneljudge.runtime.audits import LASTING_FLAWS, AuditRecord, Known
from kerneljudge.runtime.device_host import PLAYER, REFEREE, REFEREE_MEMORY_FACTOR, DeviceHost
from kerneljudge.runtime.policy import Idle, Request
from kerneljudge.runtime.prepared import PreparedProblem
from kerneljudge.runtime.private_paths import private_paths
from kerneljudge.runtime.scheduler import Visit
from kerneljudge.runtime.stopwatch import Budget, OutOfTime
from kerneljudge.sandbox import Sandbox, SandboxError

_UNKNOWN_SHARE = 0.2  # This share of the device's memory is set aside for a problem that has never been prepared.
_AS_IF_CROWDED = (Verdict.MEMORY_LIMIT, Verdict.JUDGE_ERROR)
_SLOWEST_OVER_REFERENCE = 1000  # An honest first kernel can be hundreds of times slower than PyTorch's.


@dataclass(frozen=True)
class CaseAttempt:
    is_timed: bool
    is_alone: bool
    dropped: tuple[str, ...] = ()  # The families of varied inputs that are left out.
    may_capture: bool = True
    may_capture_baseline: bool = True
    compiling_s: float = 10  # How long the submission may compile on the device while others wait for it.

    def given(self, known: Known) -> Self:
        dropped = tuple(dict.fromkeys((*known.dropped, *self.dropped)))
        return replace(self, dropped=dropped, may_capture_baseline=self.may_capture_baseline and known.is_capturable)


class _Interrupted(Exception):
    def __init__(self, setback: Setback) -> None:
        self.setback = setback


class CaseRun:
    _visit: Visit[PreparedProblem]
    _prepared: PreparedProblem
    _referee: RefereeProcess

    def __init__(
        self, job: Job, host: DeviceHost, case: Case, task: Task, audit: AuditRecord, attempt: CaseAttempt
    ) -> None:
        self.setback: Setback | None = None  # If this is set, the outcome does not count and the case is tried again.
        self.broken_by: str | None = None
        self._job = job
        self._host = host
        self._task = task
        self._audit = audit
        self._attempt = attempt
        self._stopwatch = job.stopwatch
        self._limits = job.problem.manifest.limits
        self._outcome = CaseOutcome(case)
        self._artifacts: Artifacts | None = None
        self._player: PlayerProcess | None = None
        self._is_player_used = False
        self._was_prepared = False
        self._lacked_memory = False

    def play(self, artifacts: Artifacts | None) -> CaseOutcome:
        """Prepares the problem, times the baseline if need be, and then checks and times the submission.

        Without `artifacts` it stops before the submission, and leaves the problem prepared for the next call.
        """
        self._artifacts = artifacts
        with self._host.scheduler.visit(self._request(), self._stopwatch) as self._visit:
            with self._retrying_if_stale():
                self._take_steps(artifacts)
            self.setback = self._setback()
            self._record_faults()
        return self._outcome

    def _record_faults(self) -> None:
        """Records what is wrong with the reference. Call it within the visit, so that the next in line sees it."""
        flaw = self._outcome.rejection and self._outcome.rejection.flaw
        if flaw and flaw.kind in LASTING_FLAWS and not self.setback:
            self._audit.update(flaw=flaw)
        if self.broken_by and not self._prepared.is_ready and not self._audit.read().is_sound:
            self._audit.update(dropped=(*self._attempt.dropped, self.broken_by))

    def _take_steps(self, artifacts: Artifacts | None) -> None:
        self._stopwatch.start_case()
        try:
            self._prepare()
            if self._attempt.is_timed and not self._prepared.has_baseline:
                self._prepare_baseline()
            if artifacts:
                self._check(artifacts)
                if self._attempt.is_timed and not self._outcome.is_interpreted:
                    self._time()
        except Rejection as rejection:
            self._outcome.rejection = rejection
        except OutOfTime as overrun:
            self._outcome.rejection = verdicts.out_of_time(overrun, self._stopwatch.phase)
        except _Interrupted as interruption:
            self.setback = interruption.setback
        finally:
            self._end()

    @contextmanager
    def _retrying_if_stale(self) -> Iterator[None]:
        """A prepared problem's sandboxes may have been killed while it was idle, which is no reason to give up."""
        try:
            yield
        except SandboxError:
            if not self._was_prepared or self._attempt.is_alone:
                raise
            self.setback = Setback.NEIGHBOURS

    def _request(self) -> Request:
        """Returns the request for the device.

        Its key lets a judgement reuse only a referee that it would have started.
        """
        job, room = self._job, self._host.scheduler.room
        confinement = hash(frozenset(private_paths()))
        author = None if job.is_trusted else job.owner
        return Request(
            owner=job.owner,
            problem=f"{self._audit.digest} {self._attempt.dropped} {self._limits.memory_mib} {confinement} {author!r}",
            memory_bytes=self._audit.read().memory_bytes or int(_UNKNOWN_SHARE * room.memory_bytes),
            is_alone=self._attempt.is_alone,
        )

    def _prepare(self) -> None:
        """Starts whichever of the referee and the player is missing. The two start up at the same time."""
        began = time.monotonic()
        self._was_prepared = self._visit.resident is not None
        self._prepared = prepared = self._visit.resident = self._visit.resident or self._start_referee()
        self._referee = RefereeProcess(prepared.referee, self._stopwatch, self._outcome.log)
        if prepared.player:
            self._player = self._watched(prepared.player)
            return
        runs_baseline = self._attempt.is_timed and not (prepared.has_baseline or self._host.backend.is_host)
        prepared.player, link = self._start_player(runs_baseline=runs_baseline)
        self._is_player_used = True  # Until the player has joined the referee, no other judgement can use it.
        with link:
            if not prepared.is_ready:
                self._note_prepared(self._ask(None), time.monotonic() - began)
            self._player = self._watched(prepared.player)
            self._ask(Attach(), link.fileno(), prepared.player.brake_fd)
        self._is_player_used = False

    def _start_referee(self) -> PreparedProblem:
        known = self._audit.read()
        if known.flaw or not set(known.dropped) <= set(self._attempt.dropped):
            raise _Interrupted(Setback.OUTDATED)
        self._stopwatch.enter(Phase.PREPARING)
        request = self._visit.request
        task = self._task.model_copy(update={"is_audited": known.is_sound, "dropped": self._attempt.dropped})
        # Sizes that a user chose must not get more memory than a submission may take.
        factor = 1 if self._job.sizes else REFEREE_MEMORY_FACTOR
        referee = self._launch(REFEREE, factor * self._limits.memory_mib)
        send_if_alive(referee, Prepare(task=task, kernels=self._host.facts.kernels, is_alone=request.is_alone))
        author = None if self._job.is_trusted else request.owner
        return PreparedProblem(Idle(str(request.problem), request.memory_bytes, author), task, referee)

    def _note_prepared(self, ruling: Ruling, preparing_s: float) -> None:
        prepared, room = self._prepared, self._host.scheduler.room
        memory_bytes = room.memory_bytes if ruling.lacked_memory else ruling.memory_bytes
        prepared.claim = replace(prepared.claim, memory_bytes=memory_bytes)
        prepared.hang_s = 2 * preparing_s + _SLOWEST_OVER_REFERENCE * ruling.call_s
        prepared.is_ready = True
        self._visit.note_prepared(memory_bytes)
        # Only the first preparation is recorded, so that a family which fails later, beside a submission, is not
        # dropped for everyone.
        if not self._audit.read().is_sound:
            self._audit.update(is_sound=True, dropped=prepared.task.dropped, memory_bytes=memory_bytes)

    def _start_player(self, *, runs_baseline: bool) -> tuple[Sandbox, socket.socket]:
        """Starts a player, and returns it with the referee's end of the socket that links the two."""
        heap = self._host.heap(self._stopwatch)
        player = self._launch(PLAYER, self._limits.memory_mib)
        referees_end, players_end = socket.socketpair()
        with players_end:
            play = Play(task=self._prepared.task, runs_baseline=runs_baseline, heap=heap and str(heap))
            send_if_alive(player, play, [players_end.fileno()])
        return player, referees_end

    def _launch(self, payload: str, memory_mib: int) -> Sandbox:
        sandbox = self._host.launch(payload, with_device=True, memory_mib=memory_mib)
        self._visit.adopt(sandbox)
        return sandbox

    def _watched(self, player: Sandbox) -> PlayerProcess:
        def build(request: BuildRequest) -> BinaryIO | None:
            return self._artifacts.builds.library(request, self._stopwatch) if self._artifacts else None

        return PlayerProcess(player, build, self._limits.memory_mib)

    def _prepare_baseline(self) -> None:
        """Times the reference before the player loads the submission, which could otherwise slow the reference down.

        A CPU's speed drifts, so there the reference gets a player of its own, and is timed again beside each
        submission.
        """
        prepared, may_capture = self._prepared, self._attempt.may_capture_baseline
        self._stopwatch.enter(Phase.BASELINE)
        if self._host.backend.is_host:
            prepared.baseline_player, link = self._start_player(runs_baseline=True)
            prepared.has_baseline = True
            with link:
                self._ask(WarmUpBaseline(has_own_player=True), link.fileno(), prepared.baseline_player.brake_fd)
            return
        self._ask(WarmUpBaseline(has_own_player=False))
        with self._timing(Setback.BASELINE_CAPTURE, may_capture=may_capture):
            timing = self._ask(TimeBaseline(may_capture=may_capture)).baseline
        assert timing is not None
        if timing.disturbance and self._visit.had_neighbours:
            raise _Interrupted(Setback.NEIGHBOURS)
        prepared.has_baseline = not timing.disturbance  # A disturbed baseline is used for this submission only.
        if not may_capture:
            self._audit.update(is_capturable=False)

    def _check(self, artifacts: Artifacts) -> None:
        assert self._player is not None
        player, outcome = self._player, self._outcome
        self._is_player_used = True
        self._stopwatch.enter(Phase.CHECKING)
        artifacts.hand_to(player.sandbox)
        try:
            self._uphold(self._ask(CheckSubmission(is_profiled=self._job.mode is Mode.PROFILE)))
        except Rejection as rejection:
            if rejection.verdict is not Verdict.JUDGE_ERROR:
                self._review_builds(player)
            raise
        self._review_builds(player)
        outcome.custom_kernels = player.custom_kernels
        outcome.peak_memory_bytes = player.peak_memory_bytes
        outcome.profile = player.profile
        outcome.is_interpreted = player.is_interpreted
        if not player.may_run_own_kernels:
            if self._job.problem.manifest.needs_custom_kernel:
                outcome.ruling = None
                raise Rejection(Verdict.INVALID, Message("needs_custom_kernel"))
            outcome.warnings.append(messages.NO_CUSTOM_KERNEL)

    def _review_builds(self, player: PlayerProcess) -> None:
        """Reports a failed build that the submission caught.

        If it then fell back to PyTorch, the failure is its verdict.
        """
        if (failed := player.failed_build) is None:
            return
        outcome = self._outcome
        outcome.log.append(failed.log)
        if player.failure and player.failure.from_build:
            return
        if not player.may_run_own_kernels:
            outcome.ruling = None
            outcome.warnings.append(messages.CAUGHT_BUILD_FAILURE)
            raise failed.rejection
        outcome.warnings.append(as_message(failed.rejection.message).with_hints(Message("went_on")))

    def _time(self) -> None:
        self._outcome.ruling = None
        self._stopwatch.enter(Phase.TIMING)
        self._ask(DrawAhead())
        with self._timing(Setback.CAPTURE, may_capture=self._attempt.may_capture):
            ruling = self._ask(TimeSubmission(may_capture=self._attempt.may_capture))
            if ruling.timing and ruling.timing.disturbance and self._host.backend.has_queue:
                ruling = self._with_disturbance_traced(ruling)
        if not ruling.wrong:
            ruling = self._with_all_calls_judged(ruling)
        self._uphold(ruling)
        if ruling.timing and ruling.timing.blocking:
            fallbacks.note("blocking", "The submission cannot be queued, and was timed in blocking mode.")
        if ruling.timing and ruling.timing.disturbance:
            fallbacks.note("disturbed", f"The time is not to be ranked. {ruling.timing.disturbance}")

    def _with_all_calls_judged(self, timed: Ruling) -> Ruling:
        """Has the referee compare the outputs that it put off while it had the device to itself, and merges
        its ruling.
        """
        judged = self._ask(CatchUp())
        if judged.wrong:
            return judged
        return timed.model_copy(update={"checks": judged.checks, "calls_checked": judged.calls_checked})

    def _with_disturbance_traced(self, ruling: Ruling) -> Ruling:
        """Ends the player, to learn whether the disturbance was the submission's own work.

        If the disturbance ends with the player, the time stands, and the submission is not judged again.
        """
        assert ruling.timing and ruling.baseline
        if self._visit.had_neighbours:
            raise _Interrupted(Setback.NEIGHBOURS)
        self._end_player()
        if ruling.baseline.disturbance or self._ask(LookAtDevice()).is_still_disturbed:
            return ruling
        return ruling.model_copy(update={"timing": ruling.timing.model_copy(update={"disturbance": None})})

    @contextmanager
    def _timing(self, failed_capture: Setback, *, may_capture: bool) -> Iterator[None]:
        """Holds the device exclusively for a timing.

        Code that fails while a CUDA graph is captured may run well on a stream, so such a failure leads to another
        attempt and not to a verdict.
        """
        with self._visit.exclusive():
            try:
                yield
            except BaseException as error:
                self._end_player()  # The player's kernel may never end, and others are waiting to be timed.
                if not (isinstance(error, Rejection | OutOfTime) and may_capture and self._host.backend.has_queue):
                    raise
                may_lack_memory = isinstance(error, Rejection) and error.verdict in _AS_IF_CROWDED
                is_doubtful = may_lack_memory and self._visit.shared_memory
                raise _Interrupted(Setback.NEIGHBOURS if is_doubtful else failed_capture) from error

    def _uphold(self, ruling: Ruling) -> None:
        self._outcome.ruling = ruling
        if ruling.wrong:
            raise Rejection(Verdict.WRONG_ANSWER, ruling.wrong)

    def _ask(self, request: BaseModel | None, *fds: int) -> Ruling:
        """Sends the referee a request and returns its ruling. Raises if the case cannot go on.

        With a `request` of None, it waits for the ruling that ends the referee's preparation.
        """
        player = self._player
        try:
            with self._stopwatch.watching(self._watch_player):
                ruling = self._referee.ask(request, fds, player)
        except PlayerLost as lost:
            assert player is not None
            self._is_player_used = True
            with self._visit.shared():
                raise player.why_it_ended(lost.account) from None
        self._lacked_memory |= ruling.lacked_memory
        if ruling.lacked_memory and self._visit.shared_memory:
            # Libraries pick other algorithms when memory is short, and then keep them.
            raise _Interrupted(Setback.NEIGHBOURS)
        if ruling.broken_by:
            self.broken_by = ruling.broken_by
            raise _Interrupted(Setback.FAMILY)
        if ruling.has_failed_capture:
            raise _Interrupted(Setback.BASELINE_CAPTURE if isinstance(request, TimeBaseline) else Setback.CAPTURE)
        if ruling.flaw:
            raise verdicts.unsound(ruling.flaw)
        if ruling.fault:
            raise verdicts.judge_error(ruling.fault)
        if ruling.is_crowded_out:
            raise Rejection(Verdict.MEMORY_LIMIT, Message("no_memory_to_check"))
        return ruling

    def _watch_player(self) -> None:
        """Raises if a call hangs, or if the submission's compiling keeps others from the device for too long."""
        hang_s = self._host.backend.hang_share * self._limits.run_s + self._prepared.hang_s
        if self._referee.silent_s > hang_s:
            raise verdicts.hung(hang_s, self._stopwatch.phase)
        if self._referee.compiling_s > self._attempt.compiling_s and self._visit.is_in_the_way:
            raise _Interrupted(Setback.COMPILING)

    def _end_player(self) -> None:
        """Ends the player and keeps its output. Call it only within the visit's `exclusive` or `shared`."""
        player, self._prepared.player, self._player = self._prepared.player, None, None
        if player:
            with player:
                self._outcome.log.append(player.finish().output)

    def _end(self) -> None:
        """Ends the player if it was used, and leaves the referee for the next submission if it is still fit."""
        self._stopwatch.charge(Budget.FREE)
        if (prepared := self._visit.resident) is None:
            return
        is_spoilt = not prepared.is_ready or (self._lacked_memory and self._visit.shared_memory)
        if not (self._is_player_used or is_spoilt) and self._referee.is_fit:
            return
        with self._visit.shared():
            self._visit.resident = None
            try:
                self._end_player()
                self._referee.await_release()
                if self._referee.is_fit and not is_spoilt:
                    self._visit.resident = prepared
            finally:
                if self._visit.resident is None:
                    prepared.close()

    def _setback(self) -> Setback | None:
        """Returns why the attempt must be repeated, if it must.

        A failure that a neighbour may have caused is retried alone.
        """
        visit, rejection = self._visit, self._outcome.rejection
        if self._attempt.is_alone or rejection is None or self.setback:
            return self.setback
        match rejection.verdict:
            case Verdict.JUDGE_ERROR if not rejection.flaw:
                is_doubtful = visit.shared_memory or self._was_prepared or self._lacked_memory
            case Verdict.MEMORY_LIMIT:
                is_doubtful = visit.shared_memory
            case Verdict.TIME_LIMIT:
                is_doubtful = visit.had_neighbours
            case _:
                is_doubtful = visit.was_crowded
        return Setback.NEIGHBOURS if is_doubtful else None
