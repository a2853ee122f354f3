"""A problem that is prepared once and then serves many submissions, one after another."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field

from kerneljudge.protocol import Task
from kerneljudge.runtime.policy import Idle
from kerneljudge.sandbox import Sandbox


@dataclass
class PreparedProblem:
    """One case of a problem, with its referee, which keeps the limits, the baseline and the arena.

    It is a `Resident`.
    """

    claim: Idle
    task: Task
    referee: Sandbox
    player: Sandbox | None = None  # A player that has its device context, and has not loaded a submission yet.
    # On a CPU, this player runs the reference, whose rounds alternate with each submission's.
    baseline_player: Sandbox | None = None
    is_ready: bool = False
    has_baseline: bool = False
    hang_s: float = 0  # How long a call may run before it can count as hung, given how long the reference takes.
    made: float = field(default_factory=time.monotonic)

    @property
    def sandboxes(self) -> list[Sandbox]:
        return [each for each in (self.player, self.baseline_player, self.referee) if each]

    def close(self) -> None:
        """Kills the sandboxes, and returns once all of them have left the device."""
        with ExitStack() as stack:
            for sandbox in self.sandboxes:
                stack.enter_context(sandbox).kill()
