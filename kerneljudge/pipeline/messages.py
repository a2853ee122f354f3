"""The warnings and notes that a result carries beside its verdict."""

from kerneljudge.contract import Case, Timing, Verdict
from kerneljudge.contract.messages import Message

NO_CUSTOM_KERNEL = Message("no_custom_kernel")
NO_COMPILER = Message("no_compiler")
NO_NVCC = Message("no_nvcc")
UNCONFINED = Message("unconfined")
COPIED_WEIGHTS = Message("copied_weights")
CAUGHT_BUILD_FAILURE = Message("caught_build_failure")
INTERPRETED = Message("interpreted")
JUDGED_ALONE = Message("host_was_full")
JUDGED_ON_EMPTY_DEVICE = Message("device_was_shared")
UNDER_MPS = Message("under_mps")


def on_timing(case: str, timing: Timing) -> list[str]:
    warnings: list[str] = []
    if timing.blocking:
        warnings.append(Message("blocking"))
    if timing.copy_us:
        warnings.append(Message("copied_outputs", case=case, copy_us=timing.copy_us))
    return warnings


def on_disturbance(cause: str) -> str:
    return Message("disturbed", disturbance=cause)


def on_dropping(flags: list[str]) -> str:
    return Message("dropped_flags", flags=" ".join(flags)[:500])


def on_holding(case: Case) -> str:
    return Message("held_in_hidden_case") if case.hidden else Message("held", case=case.name)


def on_hidden_case(verdict: Verdict) -> str:
    hint = Message("not_its_fault") if verdict is Verdict.JUDGE_ERROR else None
    return Message("hidden_case", verdict=verdict.value).with_hints(hint)
