"""A problem that is prepared once and then serves many submissions, one after another."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field

from kerneljudge.protocol import Task
from kerneljudge.runtime.policy import Idle
from kerneljudge.sandbox import Sandbox


@dataclass
class PreparedProblem:
    """One case of a problem: its referee, which keeps the limits, the baseline and the arena. A `Resident`."""

    claim: Idle
    task: Task
    referee: Sandbox
    player: Sandbox | None = None  # has its context, and has loaded no submission
    baseline_player: Sandbox | None = None  # where the baseline's rounds alternate with each submission's
    is_ready: bool = False
    has_baseline: bool = False
    hang_s: float = 0  # the least time after which a call may be taken to hang, given the reference's needs
    made: float = field(default_factory=time.monotonic)

    @property
    def sandboxes(self) -> list[Sandbox]:
        return [each for each in (self.player, self.baseline_player, self.referee) if each]

    def close(self) -> None:
        """Returns once all have left the device."""
        with ExitStack() as stack:
            for sandbox in self.sandboxes:
                stack.enter_context(sandbox).kill()
