"""Gathers a judgement's findings into its result, and keeps those of hidden cases apart."""

import statistics
from dataclasses import dataclass, field

from kerneljudge.contract import (
    Build,
    Case,
    CaseResult,
    CustomKernels,
    Environment,
    Kernel,
    Metrics,
    Mode,
    Problem,
    Result,
    Roofline,
    Verdict,
    Withheld,
)
from kerneljudge.contract.result import CLOCK_VERSION
from kerneljudge.contract.wording import time_words
from kerneljudge.protocol import Ruling, Work
from kerneljudge.supervisor import advice, rates
from kerneljudge.supervisor.findings import Rejection
from kerneljudge.supervisor.stopwatch import Stopwatch

_MAX_LOG_LENGTH = 64 << 10


@dataclass
class Notes:
    cases: list[CaseResult] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    log: list[str] = field(default_factory=list)

    def fields(self) -> dict[str, object]:
        log = "\n".join(part.strip("\n") for part in self.log if part.strip())[-_MAX_LOG_LENGTH:]
        return {"cases": self.cases, "warnings": list(dict.fromkeys(self.warnings)), "log": log}


class Report:
    """The hidden cases come last. A submission that has seen one can write it into any text or number of its own."""

    def __init__(self, problem: Problem, mode: Mode) -> None:
        self._problem, self._mode = problem, mode
        self.environment: Environment | None = None
        self.custom_kernels: CustomKernels | None = None
        self.roofline: Roofline | None = None
        self._work: dict[str, Work] = {}
        self.is_timed = mode is Mode.RANKED
        self.notes = self._shown = Notes()
        self._withheld, self._held = Notes(), list[str]()
        self._case: Case | None = None

    def open_case(self, case: Case) -> None:
        self._case, self.notes = case, self._withheld if case.hidden else self._shown

    def stop_timing(self, reason: str) -> None:
        self.is_timed = False
        self._shown.warnings.append(reason)

    def record(
        self,
        case: Case,
        ruling: Ruling,
        peak_memory_bytes: int | None = None,
        profile: tuple[Kernel, ...] | None = None,
    ) -> None:
        found = CaseResult(
            name=case.name,
            hidden=case.hidden,
            passed=not ruling.wrong,
            calls_checked=ruling.calls_checked,
            families=ruling.families,
            checks=ruling.checks,
            weights="copied" if ruling.has_copied_weights else "seed",
            peak_memory_bytes=peak_memory_bytes,
            profile=profile if self._mode is Mode.PROFILE else None,
        )
        if ruling.work:
            self._work[case.name] = ruling.work
        self.notes.warnings += ruling.warnings
        if ruling.has_copied_weights and not ruling.wrong:
            self.notes.warnings.append(advice.COPIED_WEIGHTS)
        if ruling.timing and (baseline := ruling.baseline):
            self.notes.warnings += advice.on_timing(case.name, ruling.timing)
            times = _times(ruling.timing.time_us, baseline.time_us)
            found = found.model_copy(update={**times, "timing": ruling.timing, "baseline_timing": baseline})
            # A reference under the limit does not read all its inputs, and then the limit says nothing.
            if ruling.timing.time_us < ruling.fastest_us <= baseline.time_us:
                self._held.append("a hidden case" if case.hidden else f"case {case.name!r}")
        self.notes.cases.append(found)

    def result(self, rejection: Rejection | None, builds: list[Build], stopwatch: Stopwatch) -> Result:
        for notes in (self._shown, self._withheld):
            notes.cases = [self._with_rates(case) for case in notes.cases]
        times: dict[str, float] = {}
        cases = self._shown.cases + self._withheld.cases
        line, withheld_message = None, ""
        if rejection:
            message, line = self._wording(rejection), rejection.line
            if self.notes is self._withheld:
                message, line, withheld_message = advice.on_hidden_case(rejection.verdict), None, message
        elif self.is_timed:
            times = _times(
                statistics.geometric_mean(case.time_us for case in cases if case.time_us),
                statistics.geometric_mean(case.baseline_us for case in cases if case.baseline_us),
            )
            times["margin_us"] = times["time_us"] * statistics.mean(case.timing.margin for case in cases if case.timing)
            message = time_words(times["time_us"], times["baseline_us"])
        else:
            message = "The outputs are right. They were not timed."
        timings = (timing for case in cases for timing in (case.timing, case.baseline_timing) if timing and times)
        if disturbance := next(filter(None, (timing.disturbance for timing in timings)), None):
            self._shown.warnings.append(advice.on_disturbance(disturbance))
        masked = [
            CaseResult(name=f"hidden-{number}", hidden=True, passed=case.passed, calls_checked=0)
            for number, case in enumerate(self._withheld.cases, 1)
        ]
        withheld = {**self._withheld.fields(), "message": withheld_message}
        return Result.model_validate(
            {
                **self._shown.fields(),
                **times,
                "clock_version": CLOCK_VERSION,
                "cases": self._shown.cases + masked,
                "verdict": rejection.verdict if rejection else Verdict.ACCEPTED,
                "unsound": bool(rejection and rejection.flaw),
                "message": message,
                "line": line,
                "diagnostics": rejection.diagnostics if rejection and self.notes is self._shown else [],
                "held": advice.on_holding(self._held[0]) if times and self._held else None,
                "disturbance": disturbance,
                "metrics": None if rejection else self._metrics(stopwatch),
                "custom_kernels": self.custom_kernels,
                "withheld": Withheld.model_validate(withheld) if self.notes is self._withheld else None,
                "builds": builds,
                "environment": self.environment,
                "problem": self._problem.slug,
                "problem_version": self._problem.version,
                "mode": self._mode,
                "phases_s": stopwatch.phases_s(),
            }
        )

    def _with_rates(self, case: CaseResult) -> CaseResult:
        if not (case.time_us and (work := self._work.get(case.name))):
            return case
        found = rates.of_case(work, case.time_us, self.roofline)
        return case.model_copy(update={"rates": found})

    def _metrics(self, stopwatch: Stopwatch) -> Metrics:
        peaks = [case.peak_memory_bytes for case in self._shown.cases if case.peak_memory_bytes is not None]
        return Metrics(
            rates=rates.mean([case.rates for case in self._shown.cases if case.rates]),
            roofline=self.roofline,
            peak_memory_bytes=max(peaks, default=None),
            build_s=round(stopwatch.build_s, 3),
            run_s=round(stopwatch.run_s, 3),
        )

    def _wording(self, rejection: Rejection) -> str:
        if rejection.verdict is Verdict.WRONG_ANSWER and self._case:
            return f"Case {self._case.name!r}, {rejection.message}"
        return f"Line {rejection.line}: {rejection.message}" if rejection.line else rejection.message


def _times(time_us: float, baseline_us: float) -> dict[str, float]:
    return {"time_us": time_us, "baseline_us": baseline_us, "speedup": baseline_us / time_us}
