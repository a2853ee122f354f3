"""Runs a submission under Nsight Compute or compute-sanitizer, in a sandbox that has the device to itself.

The tools must run before any hidden case, since all that they find is shown to the contestant.
"""

import posixpath
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from kerneljudge.build.diagnostics import SourceMap
from kerneljudge.contract import Case, DeviceKind, Diagnostic, Phase, Verdict
from kerneljudge.contract.counters import MAX_REPORT_BYTES, pack_report
from kerneljudge.contract.messages import Message
from kerneljudge.pipeline import verdicts
from kerneljudge.pipeline.compilation import Artifacts
from kerneljudge.pipeline.job import Job, Profiled
from kerneljudge.pipeline.player_process import PlayerProcess, send_if_alive
from kerneljudge.pipeline.verdicts import Rejection
from kerneljudge.protocol import Task
from kerneljudge.runtime import fallbacks
from kerneljudge.runtime.builders import take_file
from kerneljudge.runtime.device_host import TOOL_RUNNER, DeviceHost
from kerneljudge.runtime.policy import Request
from kerneljudge.runtime.stopwatch import TICK_S, Budget
from kerneljudge.sandbox import ProtocolError
from kerneljudge.tools import NSIGHT, SANITIZER, Program, find_program
from kerneljudge.tools.messages import Access, Check, Finding, Place, RunTool, ToolFinished

LIMIT_S = 180  # All the tools of one judgement share this limit.
_GRACE_S = 45  # The sandbox gets this much more for its own work, before and after the tool's.
_TOOLS_MEMORY_MIB = 4096


class _Unavailable(Exception):
    pass


class ToolRuns:
    """The runs of NVIDIA's tools in one judgement. Advice for the contestant is added to `warnings`."""

    def __init__(self, job: Job, host: DeviceHost, artifacts: Artifacts, warnings: list[str]) -> None:
        self._job = job
        self._host = host
        self._artifacts = artifacts
        self._warnings = warnings
        self._left_s: float = LIMIT_S

    def profile(self, task: Task) -> Profiled:
        """Runs the submission under Nsight Compute. A failure becomes a warning, and changes no verdict."""
        if not has_tools(self._host):
            return Profiled()
        try:
            finished, report = self._run(self._program(NSIGHT), task, None)
        except _Unavailable as reason:
            finished, report = ToolFinished(fault=str(reason)), b""
        if finished.is_out_of_time:
            self._warnings.append(Message("profiler_too_long", limit_s=LIMIT_S))
        elif finished.fault:
            self._warnings.append(Message("no_counters", reason=finished.fault))
        packed = pack_report(report) if finished.counters and report else None
        if finished.counters and not packed:
            self._warnings.append(Message("report_too_large"))
        return Profiled(list(finished.counters), packed)

    def sanitize(self, case: Case, task: Task, earlier: Rejection | None) -> Rejection | None:
        """Runs a case under compute-sanitizer, and returns the case's rejection, if any.

        `earlier` is how the case failed without the tool. An error that the tool finds replaces it, as the likely
        cause.
        """
        if earlier and earlier.verdict not in (Verdict.WRONG_ANSWER, Verdict.RUNTIME_ERROR):
            return earlier
        try:
            program = self._program(SANITIZER)
            rejection = self._check(program, case, task, "memcheck") or self._check(program, case, task, "racecheck")
        except _Unavailable as reason:
            rejection = Rejection(Verdict.UNSUPPORTED, Message("not_sanitized", reason=str(reason)))
        if not (earlier and rejection):
            return earlier or rejection
        if rejection.verdict is not Verdict.RUNTIME_ERROR:
            self._warnings.append(rejection.message)
            return earlier
        self._warnings.append(Message("without_sanitizer", verdict=earlier.verdict.value, text=earlier.message))
        return rejection

    def _check(self, program: Program, case: Case, task: Task, check: Check) -> Rejection | None:
        finished, _ = self._run(program, task, check)
        for message, line in self._located([finding for finding in finished.findings if not finding.is_error]):
            if line:
                file, number = self._artifacts.submission.place(line)
                message = message.at(file=file, line=number)
            self._warnings.append(message.with_hints(Message("sanitizer_warns")))
        errors = self._located([finding for finding in finished.findings if finding.is_error])
        if found := sorted(errors, key=lambda each: each[1] is None):
            diagnostics = tuple(Diagnostic(line=line, message=message) for message, line in found if line)
            self._warnings += [message for message, line in found[1:] if not line]
            message, line = found[0]
            message = message.with_hints(Message("found_in_case", name=case.name))
            return Rejection(Verdict.RUNTIME_ERROR, message, line, diagnostics)
        if finished.is_out_of_time:
            return Rejection(Verdict.TIME_LIMIT, Message("sanitizer_too_long", limit_s=LIMIT_S))
        if finished.fault:
            raise _Unavailable(finished.fault)
        return None

    def _program(self, name: str) -> Program:
        if not has_tools(self._host):
            raise _Unavailable("they need a GPU, and this judgement is on a CPU")
        if (program := find_program(name)) is None:
            raise _Unavailable(f"this judge lacks NVIDIA's {name}, which comes with the CUDA toolkit")
        if "namespaces" not in self._host.environment.sandbox:
            raise _Unavailable(f"this host refuses namespaces, without which the sandbox cannot hold {name}")
        return program

    def _run(self, program: Program, task: Task, check: Check | None) -> tuple[ToolFinished, bytes]:
        """Runs one tool in a sandbox. Returns its outcome, and Nsight Compute's report if there is one."""
        host, stopwatch = self._host, self._job.stopwatch
        memory_mib = task.manifest.limits.memory_mib + _TOOLS_MEMORY_MIB
        turn = Request(self._job.owner, memory_bytes=host.scheduler.room.memory_bytes // 2)
        with ExitStack() as stack:
            stack.enter_context(stack.enter_context(host.scheduler.visit(turn, stopwatch)).exclusive())
            stopwatch.enter(Phase.CHECKING)
            stopwatch.charge(Budget.FREE)
            sandbox = stack.enter_context(
                host.launch(
                    TOOL_RUNNER, with_device=True, readable=program.readable, memory_mib=memory_mib, may_connect=True
                )
            )
            player = PlayerProcess(sandbox, lambda asked: self._artifacts.builds.library(asked, stopwatch), memory_mib)
            limit_s, began = max(self._left_s, 0), time.monotonic()
            send_if_alive(sandbox, RunTool(task=task, program=program.path, check=check, limit_s=limit_s))
            self._artifacts.hand_to(sandbox)
            while not player.is_over and time.monotonic() < began + limit_s + _GRACE_S:
                player.attend(TICK_S)
                stopwatch.check()
            self._left_s -= time.monotonic() - began
            if not player.is_over:
                return ToolFinished(is_out_of_time=True), b""
            if (finished := player.tool_finished) is None:
                outcome = sandbox.finish(grace_s=1)
                fallbacks.note("tool_failed", f"{program.path} gave nothing: {outcome.output[-500:]!r}")
                over = verdicts.over_limit(outcome, "it", memory_mib)
                raise _Unavailable(over.message.rstrip(".") if over else "the tool's sandbox ended early")
            if not finished.has_report:
                return finished, b""
            try:
                with take_file(sandbox) as report:
                    report.seek(0)
                    return finished, report.read(MAX_REPORT_BYTES + 1)
            except ProtocolError:
                return finished, b""

    def _located(self, findings: Sequence[Finding]) -> list[tuple[Message, int | None]]:
        accesses = (access for finding in findings for access in finding.accesses)
        return list(dict.fromkeys((_message(access), self._line_of(access)) for access in accesses))

    def _line_of(self, access: Access) -> int | None:
        """Returns the line, in the submission's joined text, of the innermost frame of the access that is in the
        submission.
        """
        return next((line for place in access.places for line in self._lines_at(place)), None)

    def _lines_at(self, place: Place) -> Iterator[int]:
        submission = self._artifacts.submission
        built = [request.headers | request.units for request in self._artifacts.builds.requests]
        function = place.function.partition("(")[0].partition("<")[0].split()[-1:]
        texts = [
            text
            for files in (*built, submission.files)
            for path, text in files.items()
            if posixpath.basename(path) == place.file and place.line <= text.count("\n") + 1
        ]
        # Every extension has a file named cuda.cu, so the function's name is used to tell them apart.
        named = [text for text in texts if function and function[0].rpartition("::")[2] in text]
        for text in (named or texts)[:1]:
            if line := SourceMap(submission.text).locate(text, place.line):
                yield line


def _message(access: Access) -> Message:
    if access.race is None:
        return Message("bad_access", finding=access.text)
    return Message("racing_write" if access.race == "write" else "racing_read", function=access.text)


def has_tools(host: DeviceHost) -> bool:
    return host.kind is DeviceKind.CUDA
