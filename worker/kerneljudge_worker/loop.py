"""`Worker.judge_next` claims a job and judges it. A poll looks for jobs, and a heartbeat keeps their leases."""

import logging
import math
import os
import socket
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Self, TypeVar

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from kerneljudge.authoring.check import check_problem
from kerneljudge.contract import CheckReport, Environment, Phase, Result
from kerneljudge.contract.messages import Message
from kerneljudge.contract.service import LanguageStatus
from kerneljudge.pipeline import Cancelled, judge, measure_compiled
from kerneljudge_app.broker import Dispatcher
from kerneljudge_app.changes import Publisher
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import devices, queue
from kerneljudge_app.store.database import Sessions
from kerneljudge_app.store.devices import Avoided
from kerneljudge_app.store.queue import CheckClaim, Claim, Lease
from kerneljudge_worker.health import RECHECK_S, Health
from kerneljudge_worker.languages import Languages

_RETRY_S, _JOBS_POLL_S = 1, 0.05
_BEAT_S = 2  # at most; it is how soon a cancelled job stops
_CELERY_GRACE_S = 0.5  # how long the poll leaves a job to Celery before it takes the job itself

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass
class _Running:
    cancel: threading.Event = field(default_factory=threading.Event)
    phase: Phase | None = None
    why_stock: str | None = None


class Worker:
    """Works while its `with` block lasts. Leaving it stops the judgements in hand and gives their jobs back."""

    def __init__(
        self,
        settings: Settings,
        sessions: Sessions,
        environments: Sequence[Environment],
        slots: int,
        languages: Languages | None = None,
    ) -> None:
        """Without `languages`, it takes jobs in all."""
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.slots = slots
        # One user's jobs can fill every slot and then wait on the device. Another user's may still come in beside them.
        self._most_jobs = slots + (slots > 1)
        self.devices = [name for each in environments for name in (each.device.value, each.device_name)]
        self._settings = settings
        self._sessions = sessions
        self._environments = environments
        self._dispatcher = Dispatcher(settings.redis_url, sessions, settings.budgets) if settings.redis_url else None
        self._tell_pages = Publisher(settings.redis_url).tell if settings.redis_url else lambda: None
        self._running: dict[Lease, _Running] = {}
        self._claims = 0
        self._stopping = threading.Event()
        self._beat_now = threading.Event()
        self._wakeup = threading.Event()
        self._claiming = threading.Lock()  # held from a look at the health until the claim that rests on it
        self._health = Health(environments, settings.min_free_mib, self._stopping)
        self._languages = languages
        self._announced: tuple[str | None, list[LanguageStatus]] = (None, [])
        self._avoided = None if languages else Avoided()  # None until the database has been asked
        duties = [self._poll, self._beat]
        if languages:
            duties.append(lambda: languages.prove(self._beat_now.set))
        self._threads = [threading.Thread(target=self._keep_up, args=[duty]) for duty in duties]

    def __enter__(self) -> Self:
        self._try(self._announce_and_sweep)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        for thread in self._threads:
            thread.join()
        with self._claiming:  # A task may be in the middle of a claim.
            pass
        while self._running:
            time.sleep(_JOBS_POLL_S)
        self._try(lambda db: devices.leave(db, self.name, self._settings.lease_s))

    def stop(self) -> None:
        """Does not wait."""
        self._stopping.set()
        if self._languages:
            self._languages.stop()
        for running in list(self._running.values()):
            running.cancel.set()
        self._beat_now.set()
        self.wake()

    def wake(self) -> None:
        self._wakeup.set()

    def judge_next(self) -> bool:
        """Claims the job that is next for this worker's devices, judges it and stores the result.

        Returns False if there is no such job, or the worker is full or unfit. Any thread may call it.
        """
        if (claim := self._claim()) is None:
            return False
        self.wake()  # There may be a job for the next slot too.
        self._tell_pages()
        try:
            outcome = self._outcome(claim, self._await_turn(claim.lease))
            if queue.is_fault(outcome):
                with self._claiming:  # before the job is queued again, or a slot could take it straight back
                    self._health.suspect()
            self._store(claim, outcome)
        except Cancelled:
            self._try(lambda db: queue.release(db, claim.lease))
        finally:
            del self._running[claim.lease]
            self._tell_pages()
            self.wake()
        return True

    def _claim(self) -> Claim | CheckClaim | None:
        settings = self._settings
        with self._claiming:
            if not self._may_claim() or (avoided := self._avoided) is None:
                return None
            is_full = len(self._running) >= self.slots
            claim = self._try(
                lambda db: queue.claim(
                    db,
                    self.name,
                    self._environments,
                    settings.lease_s,
                    settings.budgets,
                    for_newcomer=is_full,
                    avoided=avoided,
                )
            )
            if claim:
                self._running[claim.lease] = _Running()
                self._claims += 1
            return claim

    def _may_claim(self) -> bool:
        has_room = len(self._running) < self._most_jobs and not any(
            lease.follows_a_loss for lease in list(self._running)
        )
        is_proved = not (self._languages and self._languages.fault)
        return has_room and is_proved and not self._stopping.is_set() and self._health.allows_work()

    def _await_turn(self, lease: Lease) -> _Running:
        """A job that may have killed a worker runs alone, so that it cannot use up its neighbours' attempts too."""
        while lease.follows_a_loss and len(self._running) > 1 and not self._stopping.wait(_JOBS_POLL_S):
            pass
        if self._stopping.is_set():
            raise Cancelled
        return self._running[lease]

    def _keep_up(self, duty: Callable[[], None]) -> None:
        """A worker that had lost one of its threads would look alive and judge nothing."""
        while True:
            try:
                duty()
                return
            except Exception:
                log.exception("One of the worker's threads failed, and is started again.")
            if self._stopping.wait(_RETRY_S):
                return

    def _poll(self) -> None:
        """Starts every job when there is no Redis, and otherwise those that no Celery task comes for."""
        with ThreadPoolExecutor(self._most_jobs) as pool:
            while not self._stopping.is_set():
                self._wakeup.clear()  # before looking, so that what comes just after still wakes this thread
                with self._claiming:
                    may_claim = self._may_claim()
                if not self._leaves_it_to_celery() and may_claim:
                    self._start(pool)
                if not self._stopping.is_set():
                    recheck_s = RECHECK_S if self._health.fault else math.inf
                    self._wakeup.wait(min(self._settings.poll_interval_s, recheck_s))

    def _leaves_it_to_celery(self) -> bool:
        """Sends tasks for the jobs that wait, and returns whether one of them soon claimed a job here."""
        if self._dispatcher is None:
            return False
        claims = self._claims
        self._dispatcher.wake()
        if not self._dispatcher.reaches_redis:
            return False
        self._stopping.wait(_CELERY_GRACE_S)
        return self._claims > claims

    def _start(self, pool: ThreadPoolExecutor) -> None:
        try:
            pool.submit(self.judge_next).add_done_callback(lambda done: done.result())  # It logs a failure.
        except RuntimeError as error:
            log.warning("The next job is judged in the polling thread: %s", error)
            self.judge_next()

    def _outcome(self, claim: Claim | CheckClaim, running: _Running) -> Result | CheckReport:
        try:
            return self._judge(claim, running) if isinstance(claim, Claim) else _check(claim, running.cancel)
        except Cancelled:
            raise
        except Exception as error:
            log.exception("%s: the engine failed.", _subject(claim))
            problem, mode = (claim.problem, claim.mode) if isinstance(claim, Claim) else (claim.package.problem, None)
            return queue.fault(problem, mode, f"The engine failed with {type(error).__name__}")

    def _judge(self, claim: Claim, running: _Running) -> Result:
        def on_phase(phase: Phase) -> None:
            running.phase = phase
            self._beat_now.set()  # the heartbeat writes it, so that a slow database cannot hold up the device

        def on_stock_build(why: str) -> None:
            running.why_stock = why
            self._beat_now.set()

        result = judge(
            claim.problem,
            claim.code,
            device=claim.device,
            mode=claim.mode,
            sizes=claim.sizes,
            owner=claim.owner,
            trusted_problem=claim.is_organizers_problem,
            on_phase=on_phase,
            on_stock_build=on_stock_build,
            cancel=running.cancel,
        )
        return _as_undisturbed(result) if self._settings.rank_disturbed else result

    def _store(self, claim: Claim | CheckClaim, result: Result | CheckReport) -> None:
        """Outlasts a restart of the database. Past a lease's length, the job is better judged again."""
        settings = self._settings

        def finish(db: Session) -> bool:
            return queue.finish(db, claim.lease, result, settings.max_attempts, settings.confirmations)

        deadline = time.monotonic() + settings.lease_s
        while (kept := self._try(finish)) is None:
            if time.monotonic() > deadline or self._stopping.wait(_RETRY_S):
                break
        note = "" if kept else " (not stored: the job is no longer this worker's)"
        outcome = result.verdict if isinstance(result, Result) else "passed" if result.passed else "failed"
        if isinstance(result, Result) and result.is_disturbed:
            note += f", with a disturbed time. {result.disturbance}"
        fields = {"job": claim.lease.job_id, "attempt": claim.lease.attempt, "outcome": outcome, "stored": bool(kept)}
        log.info("%s, attempt %d: %s%s", _subject(claim), claim.lease.attempt, outcome, note, extra=fields)

    def _beat(self) -> None:
        interval_s = self._settings.lease_s / 3
        next_sweep = time.monotonic() + interval_s
        while not self._stopping.is_set():
            self._beat_now.wait(min(max(next_sweep - time.monotonic(), 0), _BEAT_S))
            self._beat_now.clear()
            for lease, running in list(self._running.items()):
                self._renew(lease, running)
            if time.monotonic() >= next_sweep or self._announced != self._condition():
                next_sweep = time.monotonic() + interval_s
                if self._try(self._announce_and_sweep):
                    self.wake()

    def _renew(self, lease: Lease, running: _Running) -> None:
        if (
            self._try(lambda db: queue.renew(db, lease, self._settings.lease_s, running.phase, running.why_stock))
            is False
        ):
            running.cancel.set()
        self._tell_pages()

    def _condition(self) -> tuple[str | None, list[LanguageStatus]]:
        if self._languages is None:
            return self._health.fault, []
        return self._health.fault or self._languages.fault, self._languages.statuses

    def _announce_and_sweep(self, db: Session) -> bool:
        """Returns whether there may be more to claim now."""
        fault, languages = self._announced = self._condition()
        devices.announce(db, self.name, self._environments, fault, languages)
        before = self._avoided
        if languages:
            self._avoided = devices.avoided(db, self._environments, languages, self._settings.lease_s)
        return bool(queue.sweep(db, self._settings.max_attempts)) or self._avoided != before

    def _try(self, change: Callable[[Session], T]) -> T | None:
        """One transaction. None if it failed: a worker outlives the database's bad moments."""
        try:
            with self._sessions.begin() as db:
                return change(db)
        except SQLAlchemyError as error:
            log.warning("The database failed: %s", error)
        except Exception:
            log.exception("A transaction failed.")
        return None


def _as_undisturbed(result: Result) -> Result:
    """The engine's warning says that the time is not ranked, so it is replaced."""
    if not (cause := result.disturbance):
        return result
    warnings = [warning for warning in result.warnings if not warning.startswith(cause)]
    warnings.append(Message("disturbed_but_ranked", disturbance=cause))
    return result.model_copy(update={"disturbance": None, "warnings": warnings})


def _check(claim: CheckClaim, cancel: threading.Event) -> CheckReport:
    problem = claim.package.problem
    report = check_problem(claim.package, device=claim.device, cancel=cancel)
    if report.passed and problem.manifest.torch_compile:
        measure_compiled(problem, claim.device, cancel)
    return report


def _subject(claim: Claim | CheckClaim) -> str:
    if isinstance(claim, Claim):
        return f"Submission {claim.submission_id}"
    return f"The check of {claim.package.problem.slug}"
