"""Proves a problem: audits each case of its reference, and judges each file whose verdict is known."""

import os
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from kerneljudge.authoring.shrinking import shrink_for_cpu
from kerneljudge.authoring.signatures import find_signature
from kerneljudge.contract import (
    Case,
    CheckReport,
    DeviceKind,
    Mode,
    Package,
    Problem,
    Remark,
    RemarkKind,
    Solution,
    Trial,
    Verdict,
    load_package,
)
from kerneljudge.pipeline import DeviceUnavailable, judge, keep_private
from kerneljudge.pipeline.job import task_of
from kerneljudge.pipeline.one_shot import OneShotFailed, run_once
from kerneljudge.protocol import Audit, Audited
from kerneljudge.runtime.device_host import AUDITOR, REFEREE_MEMORY_FACTOR, DeviceHost, open_host
from kerneljudge.runtime.stopwatch import Stopwatch
from kerneljudge.sandbox import SandboxError
from kerneljudge.statements import statement_remarks

_FAIR_US = 50  # ten times what a cheat can hide
_AT_ONCE_WITH_A_GPU = 4
_ITSELF = Solution(path="reference.py", verdict=Verdict.ACCEPTED, source="ModelNew = Model")


def check_problem(
    problem: Package | Problem | str | os.PathLike[str],
    *,
    device: DeviceKind | str | None = None,
    on_step: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
) -> CheckReport:
    """Takes what `judge` takes for a problem. On a CPU, a bare reference that is too large is checked at smaller sizes.

    Raises `ProblemError` for a problem that cannot be read, and `Cancelled` soon after `cancel` is set.
    """
    is_bare = False
    if isinstance(problem, Problem):
        problem = Package(problem=problem)
    elif not isinstance(problem, Package):
        is_bare = os.fspath(problem).endswith(".py")
        if os.path.isdir(problem):
            keep_private(problem)
        problem = load_package(problem)
    report = CheckReport(problem=problem.problem.slug, problem_version=problem.problem.version)
    try:
        check = _Check(problem.problem, open_host(device), on_step or (lambda _: None), cancel)
        if is_bare and check.host.kind is DeviceKind.CPU:
            check.shrink()
        check.run(problem.examples)
        signature = None if check.flaws else find_signature(check.problem, device, cancel)
    except (DeviceUnavailable, SandboxError, OSError) as error:
        return report.model_copy(update={"judge_error": str(error)})
    warnings = (*check.warnings, *statement_remarks(problem))
    found = {"flaws": tuple(check.flaws), "warnings": warnings, "trials": tuple(check.trials)}
    facts = {"environment": check.host.environment, "families": check.families, "signature": signature}
    return report.model_copy(update={**facts, **found})


def audit_case(problem: Problem, case: Case, host: DeviceHost, cancel: threading.Event | None = None) -> Audited:
    limits = problem.manifest.limits
    task = task_of(problem, case, host.kind)
    stopwatch, memory_mib = Stopwatch(limits, None, cancel), REFEREE_MEMORY_FACTOR * limits.memory_mib
    try:
        while True:
            order = Audit(task=task, kernels=host.facts.kernels)
            found = run_once(
                host, AUDITOR, order, Audited, stopwatch, with_device=True, is_alone=True, memory_mib=memory_mib
            )
            if found.fault:
                raise DeviceUnavailable(f"{found.fault}.")
            if not found.broken_by:
                return found
            task = task.model_copy(update={"dropped": (*task.dropped, found.broken_by)})
    except OneShotFailed as error:
        return Audited(flaws=(Remark(kind=RemarkKind.CRASHES, message=f"The reference did not finish. {error}"),))


@dataclass
class _Check:
    problem: Problem
    host: DeviceHost
    on_step: Callable[[str], None]
    cancel: threading.Event | None
    owner: str = field(default_factory=secrets.token_hex)  # a proposed problem shares the device with nobody else
    flaws: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    families: dict[str, tuple[str, ...]] = field(default_factory=dict)
    times_us: list[tuple[float, str, str]] = field(default_factory=list)  # with the case, and whose time it is

    def shrink(self) -> None:
        self.problem, notes = shrink_for_cpu(self.problem)
        if sizes := self.problem.manifest.cases[0].cpu:
            notes.append(f"It was checked at smaller sizes: {', '.join(f'{k} = {v}' for k, v in sizes.items())}.")
        self.warnings += [Remark(kind=RemarkKind.NOTE, message=note) for note in notes]

    def run(self, examples: list[Solution]) -> None:
        with ThreadPoolExecutor(1 if self.host.backend.is_host else _AT_ONCE_WITH_A_GPU) as pool:
            cases = [extreme for case in self.problem.manifest.cases for extreme in case.extremes()]
            for case, found in zip(cases, pool.map(self._audit, cases), strict=True):
                self.flaws += [each.model_copy(update={"case": case.name}) for each in found.flaws]
                self.warnings += [each.model_copy(update={"case": case.name}) for each in found.warnings]
                self.families |= {} if found.flaws else {case.name: found.families}
                self.times_us += [(found.time_us, case.name, "The reference")] if found.time_us else []
            self.flaws = list(dict.fromkeys(self.flaws))  # Both ends of a case's ranges may give the same.
            self.warnings = list(dict.fromkeys(self.warnings))
            if any(flaw.kind is not RemarkKind.TRIVIAL for flaw in self.flaws):
                return  # every trial would end in a judge_error that says the same
            self.trials += pool.map(self._try, examples)
        if not self.flaws and not any(trial.verdict is Verdict.ACCEPTED for trial in self.trials):
            self.trials.append(self._try(_ITSELF))  # so that a whole judgement has been seen to work
        for trial in self.trials:
            if trial.verdict is not trial.expected and not trial.is_skipped:
                message = f"{trial.path} must get {trial.expected}, and got {trial.verdict}: {trial.message}"
                self.flaws.append(Remark(kind=RemarkKind.VERDICT, message=message))
        self._warn_if_short()

    def _audit(self, case: Case) -> Audited:
        self.on_step(f"running the reference on case {case.name}")
        return audit_case(self.problem, case, self.host, self.cancel)

    def _try(self, example: Solution) -> Trial:
        known = {"path": example.path, "expected": example.verdict}
        if (wanted := example.setting("device")) in set(DeviceKind) - {self.host.kind}:
            message = f"It is for the device `{wanted}`."
            return Trial(**known, verdict=Verdict.UNSUPPORTED, message=message, is_skipped=True)
        self.on_step(f"judging {example.path}")
        for mode in self._modes(example):
            result = judge(
                self.problem,
                example.source,
                device=self.host.kind,
                mode=mode,
                entry=example.setting("entry"),
                torch_compile=False,
                owner=self.owner,
                cancel=self.cancel,
            )
            if result.verdict is not Verdict.ACCEPTED:
                break
        cases = [*result.cases, *(result.withheld.cases if result.withheld else ())]
        if not result.is_disturbed:  # A disturbed time can be far too short, as well as too long.
            self.times_us += [(case.time_us, case.name, example.path) for case in cases if case.time_us]
        return Trial(
            **known,
            verdict=result.verdict,
            message=(result.withheld and result.withheld.message) or result.message,
            is_skipped=result.verdict is Verdict.UNSUPPORTED and example.verdict is not Verdict.UNSUPPORTED,
            speedup=result.speedup,
        )

    def _modes(self, example: Solution) -> list[Mode]:
        """The next is tried if the file is accepted in one."""
        is_interpreted = self.host.kind is DeviceKind.CPU and "import triton" in example.source
        if is_interpreted or not example.path.startswith("submissions/"):
            return [Mode.TEST]
        return [Mode.RANKED] if example.verdict is Verdict.ACCEPTED else [Mode.TEST, Mode.RANKED]

    def _warn_if_short(self) -> None:
        for case in (case for case in self.problem.manifest.cases if case.timed):
            time_us, _, whose = min(
                (each for each in self.times_us if each[1] == case.name), default=(_FAIR_US, "", "")
            )
            if time_us < _FAIR_US:
                message = (
                    f"{whose} takes {time_us:.1f} µs, which is too short to time fairly: a few microseconds can be "
                    f"hidden. Make the case larger, to {_FAIR_US} µs or more, or set timed = false."
                )
                self.warnings.append(Remark(kind=RemarkKind.TOO_SHORT, message=message, case=case.name))
