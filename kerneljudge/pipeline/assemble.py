"""Builds the result from what a judgement found. The functions are pure, and only they hide the hidden cases."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from kerneljudge.contract import (
    Build,
    CaseResult,
    Environment,
    Metrics,
    Mode,
    Phase,
    Problem,
    Result,
    Roofline,
    Verdict,
    Withheld,
)
from kerneljudge.contract.messages import Message, as_message
from kerneljudge.contract.result import CLOCK_VERSION, CompiledKernel
from kerneljudge.contract.sizes import Sizes
from kerneljudge.contract.submission import Submission
from kerneljudge.contract.wording import time_words
from kerneljudge.pipeline import messages, rates
from kerneljudge.pipeline.job import CaseOutcome, Profiled
from kerneljudge.pipeline.verdicts import Rejection
from kerneljudge.protocol import Ruling

_MAX_LOG_LENGTH = 64 << 10


@dataclass
class Findings:
    """All that a judgement has found so far. Its own `log`, `warnings` and `rejection` belong to no single case."""

    is_timed: bool
    sizes: Sizes | None = None
    submission: Submission | None = None  # It is None if the upload could not be read as a submission.
    environment: Environment | None = None
    outcomes: list[CaseOutcome] = field(default_factory=list)  # Only the last outcome can have a rejection.
    rejection: Rejection | None = None
    log: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    builds: list[Build] = field(default_factory=list)
    compiled_kernels: list[CompiledKernel] | None = None  # It is None until the kernels have been read.
    profiled: Profiled | None = None
    roofline: Roofline | None = None
    # These are the submission's seconds before any hidden case, since it could encode that case's sizes in how long it
    # takes.
    build_s: float = 0
    run_s: float = 0

    def stop_timing(self, reason: str) -> None:
        self.is_timed = False
        self.warnings.append(reason)


def assemble(problem: Problem, mode: Mode, found: Findings, phases_s: dict[Phase, float]) -> Result:
    shown = [outcome for outcome in found.outcomes if not outcome.case.hidden]
    hidden = [outcome for outcome in found.outcomes if outcome.case.hidden]
    shown_cases = _case_results(shown, mode, found.roofline)
    hidden_cases = _case_results(hidden, mode, found.roofline)
    masked = [
        CaseResult(name=f"hidden-{number}", hidden=True, passed=case.passed, calls_checked=0)
        for number, case in enumerate(hidden_cases, 1)
    ]
    failed = next((outcome for outcome in found.outcomes if outcome.rejection), None)
    rejection = failed.rejection if failed else found.rejection
    fields: dict[str, object]
    warnings = [*found.warnings, *_warnings(shown)]
    withheld_message = ""
    if rejection is None:
        timed = [case for case in shown_cases + hidden_cases if case.timing and found.is_timed]
        fields = _accepted(timed, found.outcomes)
        if mode is Mode.SCRATCH:  # A scratch run's times appear only in its cases, which nothing ranks by.
            fields = {"message": as_message(str(fields["message"])).with_hints(Message("scratch"))}
        if mode is Mode.SANITIZE:
            fields["message"] = as_message(str(fields["message"])).with_hints(Message("sanitized"))
        fields["metrics"] = _metrics(shown_cases, found)
        if disturbance := _disturbance(timed):
            fields["disturbance"] = disturbance
            warnings.append(messages.on_disturbance(disturbance))
    elif failed and failed.case.hidden:
        fields = {"message": messages.on_hidden_case(rejection.verdict)}
        withheld_message = _wording(rejection, failed, found.submission)
    else:
        fields = {"message": _wording(rejection, failed, found.submission), **_place(rejection.line, found.submission)}
        fields["diagnostics"] = [
            each.model_copy(update=_place(each.line, found.submission)) for each in rejection.diagnostics
        ]
    if hidden:
        fields["withheld"] = Withheld(
            message=withheld_message,
            warnings=_once_each(_warnings(hidden)),
            log=_joined(part for outcome in hidden for part in outcome.log),
            cases=hidden_cases,
        )
    return Result.model_validate(
        {
            **fields,
            "verdict": rejection.verdict if rejection else Verdict.ACCEPTED,
            "unsound": bool(rejection and rejection.flaw),
            "warnings": _once_each(warnings),
            "log": _joined([*found.log, *(part for outcome in shown for part in outcome.log)]),
            "clock_version": CLOCK_VERSION,
            "cases": shown_cases + masked,
            "custom_kernels": shown[0].custom_kernels if shown else None,
            "builds": found.builds,
            "compiled_kernels": found.compiled_kernels or [],
            "counters": found.profiled.counters if found.profiled else [],
            "profile_report": found.profiled.report if found.profiled else None,
            "environment": found.environment,
            "problem": problem.slug,
            "problem_version": problem.version,
            "mode": mode,
            "sizes": found.sizes,
            "phases_s": phases_s,
        }
    )


def _accepted(timed: Sequence[CaseResult], outcomes: Sequence[CaseOutcome]) -> dict[str, object]:
    if not timed:
        return {"message": Message("not_timed")}
    time_us = statistics.geometric_mean(case.time_us for case in timed if case.time_us)
    baseline_us = statistics.geometric_mean(case.baseline_us for case in timed if case.baseline_us)
    held = next((outcome.case for outcome in outcomes if outcome.ruling and _is_too_short(outcome.ruling)), None)
    return {
        **_times(time_us, baseline_us),
        "margin_us": time_us * statistics.mean(case.timing.margin for case in timed if case.timing),
        "message": time_words(time_us, baseline_us),
        "held": held and messages.on_holding(held),
    }


def _is_too_short(ruling: Ruling) -> bool:
    """Returns whether the submission took less time than moving its data should, so that the time must be reviewed.

    A reference that is under that floor too does not read all its inputs, and then the floor proves nothing.
    """
    timing, baseline = ruling.timing, ruling.baseline
    return bool(timing and baseline and timing.time_us < ruling.fastest_us <= baseline.time_us)


def _disturbance(cases: Iterable[CaseResult]) -> str | None:
    timings = (timing for case in cases for timing in (case.timing, case.baseline_timing) if timing)
    return next((timing.disturbance for timing in timings if timing.disturbance), None)


def _case_results(outcomes: Iterable[CaseOutcome], mode: Mode, roofline: Roofline | None) -> list[CaseResult]:
    results = []
    for outcome in outcomes:
        if (ruling := outcome.ruling) is None:
            continue
        result = CaseResult(
            name=outcome.case.name,
            hidden=outcome.case.hidden,
            passed=not ruling.wrong,
            calls_checked=ruling.calls_checked,
            families=ruling.families,
            checks=ruling.checks,
            weights="copied" if ruling.has_copied_weights else "seed",
            peak_memory_bytes=outcome.peak_memory_bytes,
            profile=outcome.profile if mode is Mode.PROFILE else None,
        )
        if (timing := ruling.timing) and (baseline := ruling.baseline):
            timed = {"timing": timing, "baseline_timing": baseline, **_times(timing.time_us, baseline.time_us)}
            timed["rates"] = ruling.work and rates.of_case(ruling.work, timing.time_us, roofline)
            result = result.model_copy(update=timed)
        results.append(result)
    return results


def _warnings(outcomes: Iterable[CaseOutcome]) -> list[str]:
    warnings = []
    for outcome in outcomes:
        warnings += outcome.warnings
        if ruling := outcome.ruling:
            warnings += ruling.warnings
            if ruling.has_copied_weights and not ruling.wrong:
                warnings.append(messages.COPIED_WEIGHTS)
            if ruling.timing:
                warnings += messages.on_timing(outcome.case.name, ruling.timing)
    return warnings


def _metrics(cases: Sequence[CaseResult], found: Findings) -> Metrics:
    peaks = [case.peak_memory_bytes for case in cases if case.peak_memory_bytes is not None]
    return Metrics(
        rates=rates.mean([case.rates for case in cases if case.rates]),
        roofline=found.roofline,
        peak_memory_bytes=max(peaks, default=None),
        build_s=round(found.build_s, 3),
        run_s=round(found.run_s, 3),
    )


def _place(line: int | None, submission: Submission | None) -> dict[str, object]:
    """Converts a line number in the submission's joined text into a result's `file` and `line` fields."""
    return dict(zip(("file", "line"), submission.place(line), strict=True)) if line and submission else {}


def _wording(rejection: Rejection, outcome: CaseOutcome | None, submission: Submission | None) -> str:
    message = as_message(rejection.message)
    if rejection.verdict is Verdict.WRONG_ANSWER and outcome:
        return message.at(case=outcome.case.name)
    return message.at(**_place(rejection.line, submission))


def _once_each(warnings: Iterable[str]) -> list[str]:
    return [as_message(warning) for warning in dict.fromkeys(warnings)]


def _joined(log: Iterable[str]) -> str:
    return "\n".join(part.strip("\n") for part in log if part.strip())[-_MAX_LOG_LENGTH:]


def _times(time_us: float, baseline_us: float) -> dict[str, object]:
    return {"time_us": time_us, "baseline_us": baseline_us, "speedup": baseline_us / time_us}
