"""Turns the facts about a process into a verdict, with a message that a contestant can act on."""

import re
import signal
from dataclasses import dataclass

from kerneljudge.contract import Diagnostic, Phase, Remark, Verdict
from kerneljudge.contract.messages import Message, as_message
from kerneljudge.runtime.stopwatch import Budget, OutOfTime
from kerneljudge.sandbox import Outcome, Policy, Resource

_SIGNAL_HINTS: dict[int, Message] = {
    signal.SIGSEGV: Message("bad_address"),
    signal.SIGBUS: Message("bad_index"),
    signal.SIGFPE: Message("division_by_zero"),
    signal.SIGILL: Message("missing_return"),
    signal.SIGABRT: Message("aborted"),
}
_CRASH_FRAME = re.compile(r'most recent call first\):\n(?:.*\n)*?  File "submission\.py", line ([1-9]\d{0,8})')


@dataclass
class Rejection(Exception):
    """Ends a judgement with any verdict but `accepted`."""

    verdict: Verdict
    message: str
    line: int | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    flaw: Remark | None = None  # A flaw in the problem's reference, which judging again would only find again.


def judge_error(cause: str) -> Rejection:
    return Rejection(Verdict.JUDGE_ERROR, Message("judge_fault", cause=cause.rstrip(".")))


def unusable_sizes(error: Rejection) -> Rejection:
    """Blames a judge error on the sizes that a user chose, since the problem was checked only at its own sizes."""
    said = as_message(error.message).coded.parameters
    cause = f"With them, {said['reason']}." if "reason" in said else f"{said.get('cause', error.message)}."
    return Rejection(Verdict.INVALID, Message("unusable_sizes", cause=cause))


def unsound(flaw: Remark) -> Rejection:
    reason = flaw.message.removeprefix("The problem is unsound: ").rstrip(".")
    return Rejection(Verdict.JUDGE_ERROR, Message("unsound_problem", reason=reason), flaw=flaw)


def out_of_time(overrun: OutOfTime, phase: Phase) -> Rejection:
    if overrun.account is Budget.BUILD:
        return Rejection(Verdict.TIME_LIMIT, Message("build_too_long", limit_s=overrun.limit_s))
    if overrun.account is Budget.RUN:
        return Rejection(Verdict.TIME_LIMIT, Message("run_too_long", limit_s=overrun.limit_s, phase=phase.value))
    return judge_error(f"The judge's own work took longer than {overrun.limit_s:g} s, in the {phase} phase")


def hung(limit_s: float, phase: Phase) -> Rejection:
    return Rejection(Verdict.TIME_LIMIT, Message("call_hung", limit_s=limit_s, phase=phase.value))


def over_limit(outcome: Outcome, subject: str, memory_mib: int) -> Rejection | None:
    limits = Policy()
    match outcome.exceeded:
        case Resource.MEMORY:
            return Rejection(Verdict.MEMORY_LIMIT, Message("too_much_memory", subject=subject, limit_mib=memory_mib))
        case Resource.SCRATCH:
            message = Message("too_much_written", subject=subject, limit_mib=limits.scratch_mib)
            return Rejection(Verdict.MEMORY_LIMIT, message)
        case Resource.PROCESSES:
            message = Message("too_many_processes", subject=subject, processes=limits.processes, threads=limits.threads)
            return Rejection(Verdict.RUNTIME_ERROR, message)
    return None


def ended_early(outcome: Outcome, subject: str, otherwise: str) -> Rejection:
    """Returns the verdict on a process that exited, crashed or was killed before its work was done."""
    if outcome.killed or (outcome.signal is None and outcome.exit_code is None):
        return Rejection(Verdict.RUNTIME_ERROR, Message("stopped", subject=subject, reason=otherwise))
    if outcome.signal is None:
        return Rejection(Verdict.RUNTIME_ERROR, Message("exited_early", subject=subject, status=outcome.exit_code))
    frame = _CRASH_FRAME.search(outcome.output)
    message = Message("crashed", subject=subject, name=str(signal.strsignal(outcome.signal)), signal=outcome.signal)
    message = message.with_hints(_SIGNAL_HINTS.get(outcome.signal))
    return Rejection(Verdict.RUNTIME_ERROR, message, int(frame[1]) if frame else None)
