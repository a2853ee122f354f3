"""The supervisor's side of one player: it serves the player's builds, and works out why the player ended."""

from collections.abc import Callable, Sequence
from typing import BinaryIO

from pydantic import BaseModel

from kerneljudge.build.request import BuildRequest
from kerneljudge.contract import CustomKernels, Kernel, Verdict
from kerneljudge.contract.phrases import Phrase
from kerneljudge.pipeline import verdicts
from kerneljudge.pipeline.builds import FailedBuild
from kerneljudge.pipeline.verdicts import Rejection
from kerneljudge.protocol import (
    BuildExtension,
    Built,
    Compiling,
    Failure,
    Fallback,
    Launched,
    Loading,
    PeakMemory,
    Precompiled,
    Profile,
)
from kerneljudge.runtime import fallbacks
from kerneljudge.runtime.builders import take_file
from kerneljudge.sandbox import ChannelClosed, ProtocolError, Sandbox
from kerneljudge.tools.messages import ToolFinished

_MESSAGES = (
    *(Loading, BuildExtension, Compiling, Precompiled, Launched),
    *(CustomKernels, PeakMemory, Profile, Fallback, Failure, ToolFinished),
)
_SUBJECT = Phrase("The submission")
_MAX_LOGGED_FALLBACKS = 10  # A submission can send any number of these messages.


def send_if_alive(sandbox: Sandbox, message: BaseModel, fds: Sequence[int] = ()) -> None:
    """Sends a message, and ignores a process that has ended.

    Whoever next waits for its answer finds out why it ended.
    """
    try:
        sandbox.channel.send(message, fds)
    except ChannelClosed:
        fallbacks.log(f"A sandbox had ended before it was sent {type(message).__name__}.")


class PlayerProcess:
    """A process that runs a submission, on the device or to precompile it, and what that process has reported
    so far.
    """

    def __init__(self, sandbox: Sandbox, build: Callable[[BuildRequest], BinaryIO | None], memory_mib: int) -> None:
        self.sandbox = sandbox
        self._library_for = build
        self._memory_mib = memory_mib
        self._fallbacks = 0
        self.is_over = False
        self.is_compiling = False
        self.has_loaded = False  # Once this is true, the submission's code is in the process.
        self.has_extension = False
        self.has_launched = False
        self.is_interpreted = False
        self.has_artifacts = False
        self.custom_kernels: CustomKernels | None = None
        self.peak_memory_bytes: int | None = None
        self.profile: tuple[Kernel, ...] | None = None
        self.failure: Failure | None = None
        self.failed_build: FailedBuild | None = None
        self.tool_finished: ToolFinished | None = None
        self._misconduct: str | None = None

    @property
    def may_run_own_kernels(self) -> bool:
        """Whether the submission may run kernels of its own: as a watched call showed, or else by what it has
        loaded.
        """
        if self.custom_kernels:
            return self.custom_kernels.ran is not False
        return self.has_extension or self.has_launched

    def attend(self, timeout_s: float = 0) -> bool:
        """Handles the player's next message. Returns False if there is none."""
        if self.is_over:
            return False
        try:
            message = self.sandbox.channel.poll(*_MESSAGES, timeout_s=timeout_s)
            match message:
                case Loading():
                    self.has_loaded = True
                case BuildExtension():
                    self._build(message)
                case Compiling():
                    self.is_compiling = message.active
                case Precompiled():
                    self.has_artifacts = True
                case Launched():
                    self.has_launched = True
                    self.is_interpreted |= message.is_interpreted
                case Fallback():
                    self._log_fallback(message)
                case CustomKernels():
                    self.custom_kernels = message
                case PeakMemory():
                    self.peak_memory_bytes = message.nbytes
                case Profile():
                    self.profile = message.kernels
                case Failure():
                    self.failure = message
                    self.is_over = True
                case ToolFinished():
                    self.tool_finished = message
                    self.is_over = True
        except ChannelClosed:
            self.is_over = True
            return False
        except ProtocolError as error:
            self._misconduct = f"it sent the judge {error}"
            self.is_over = True
            return False
        return message is not None

    def take_artifacts(self) -> BinaryIO | None:
        try:
            return take_file(self.sandbox) if self.has_artifacts else None
        except ProtocolError as error:
            fallbacks.note("no_artifacts", f"The artifacts are left out, since precompiling sent {error}.")
            return None

    def reported_failure(self) -> Rejection | None:
        if self.failure is None:
            return None
        if self.failure.from_build and self.failed_build:
            return self.failed_build.rejection
        return Rejection(self.failure.verdict, self.failure.message, self.failure.line)

    def why_it_ended(self, referees_account: str | None) -> Rejection:
        """Ends a player that cannot go on, and returns the verdict.

        Its last messages may be in transit, so they are read.
        """
        for _ in range(16):
            if not self.attend(timeout_s=0.2):
                break
        outcome = self.sandbox.finish(grace_s=0 if self.failure or self._misconduct else 2)
        rejection = (
            verdicts.over_limit(outcome, _SUBJECT, self._memory_mib)
            or self.reported_failure()
            or verdicts.ended_early(
                outcome, _SUBJECT, self._misconduct or referees_account or "it closed its connection to the judge"
            )
        )
        if self.has_loaded:
            return rejection
        last_line = outcome.output.strip().rpartition("\n")[2]
        cause = last_line if rejection.verdict is Verdict.RUNTIME_ERROR and last_line else rejection.message
        return verdicts.judge_error(f"A player failed while running only the judge's and the problem's code: {cause}")

    def _build(self, message: BuildExtension) -> None:
        try:
            library = self._library_for(message.request)
        except FailedBuild as failure:
            self.failed_build = failure
            self.sandbox.channel.send(Built(error=failure.rejection.message))
            return
        self.has_extension = True
        send_if_alive(self.sandbox, Built(), [library.fileno()] if library else [])

    def _log_fallback(self, message: Fallback) -> None:
        self._fallbacks += 1
        if self._fallbacks <= _MAX_LOGGED_FALLBACKS:
            fallbacks.note("in_player", f"A player reports: {message.reason!r}")
