"""From facts about a process to a verdict, in words that a contestant can act on."""

import re
import signal
from dataclasses import dataclass, replace

from kerneljudge.contract import Diagnostic, Phase, Remark, Verdict
from kerneljudge.runtime.stopwatch import Budget, OutOfTime
from kerneljudge.sandbox import Outcome, Policy, Resource

_SIGNAL_ADVICE = {
    signal.SIGSEGV: "It used memory that is not its own: look for a bad index, or a GPU pointer used on the host.",
    signal.SIGBUS: "It used memory that is not its own: look for an index out of range.",
    signal.SIGFPE: "Look for an integer division by zero.",
    signal.SIGILL: "Look for a C++ function that ends without returning its value.",
    signal.SIGABRT: "Look for a failed assertion, or a write past the end of a buffer.",
}
_NOT_ITS_FAULT = " This is not the submission's fault."
_CRASH_FRAME = re.compile(r'most recent call first\):\n(?:.*\n)*?  File "submission\.py", line ([1-9]\d{0,8})')


@dataclass
class Rejection(Exception):
    """Ends a judgement with any verdict but `accepted`."""

    verdict: Verdict
    message: str
    line: int | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    flaw: Remark | None = None  # of the problem's reference, which judging again would only find again


def judge_error(cause: str) -> Rejection:
    return Rejection(Verdict.JUDGE_ERROR, f"{cause.rstrip('.')}.{_NOT_ITS_FAULT}")


def unusable_sizes(error: Rejection) -> Rejection:
    """The problem's code has been checked at its own sizes alone, so a failure at others is put down to those."""
    cause = error.message.removesuffix(_NOT_ITS_FAULT).replace("The problem is unsound:", "With them,")
    return Rejection(Verdict.INVALID, f"The problem cannot be judged at these sizes, so choose others. {cause}")


def unsound(flaw: Remark) -> Rejection:
    return replace(judge_error(flaw.message), flaw=flaw)


def out_of_time(overrun: OutOfTime, phase: Phase) -> Rejection:
    if overrun.account is Budget.BUILD:
        return Rejection(Verdict.TIME_LIMIT, f"Building took longer than the limit of {overrun.limit_s:g} s.")
    if overrun.account is Budget.RUN:
        return Rejection(
            Verdict.TIME_LIMIT,
            f"The submission was still running after the limit of {overrun.limit_s:g} s (building is not counted), "
            f"in the {phase} phase. Look for a loop that never ends, or a barrier that not every thread reaches.",
        )
    return judge_error(f"The judge's own work took longer than {overrun.limit_s:g} s, in the {phase} phase")


def hung(limit_s: float, phase: Phase) -> Rejection:
    return Rejection(
        Verdict.TIME_LIMIT,
        f"One call was still running after {limit_s:.0f} s, far longer than the reference needs, in the {phase} phase. "
        "Look for a loop that never ends, or a barrier that not every thread reaches.",
    )


def over_limit(outcome: Outcome, subject: str, memory_mib: int) -> Rejection | None:
    limits = Policy()
    match outcome.exceeded:
        case Resource.MEMORY:
            return Rejection(Verdict.MEMORY_LIMIT, f"{subject} used more than the limit of {memory_mib} MiB of memory.")
        case Resource.SCRATCH:
            message = f"{subject} wrote too many files, or more than the limit of {limits.scratch_mib} MiB."
            return Rejection(Verdict.MEMORY_LIMIT, message)
        case Resource.PROCESSES:
            message = f"{subject} started more than {limits.processes} processes or {limits.threads} threads."
            return Rejection(Verdict.RUNTIME_ERROR, message)
    return None


def ended_early(outcome: Outcome, subject: str, otherwise: str) -> Rejection:
    """For a process that is gone, or had to be killed, with its work undone."""
    if outcome.killed or (outcome.signal is None and outcome.exit_code is None):
        return Rejection(Verdict.RUNTIME_ERROR, f"{subject} was stopped because {otherwise}.")
    if outcome.signal is None:
        return Rejection(Verdict.RUNTIME_ERROR, f"{subject} exited with status {outcome.exit_code} before it was done.")
    frame = _CRASH_FRAME.search(outcome.output)
    advice = next((advice for number, advice in _SIGNAL_ADVICE.items() if number == outcome.signal), "")
    message = f"{subject} crashed: {signal.strsignal(outcome.signal)} (signal {outcome.signal}). {advice}"
    return Rejection(Verdict.RUNTIME_ERROR, message.strip(), int(frame[1]) if frame else None)
