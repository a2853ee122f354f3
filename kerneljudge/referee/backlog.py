"""Holds inputs that are drawn before a player is timed, and results that are judged afterwards.

Drawing and comparing take far longer than a short kernel does, and unlike timing they can share the device.
"""

from collections.abc import Sequence

import torch

from kerneljudge.devices.interface import RefereeSide
from kerneljudge.referee.families import Variation, family_of
from kerneljudge.referee.flaws import blaming
from kerneljudge.referee.inputs import GUARD_PATTERN, Inputs
from kerneljudge.referee.models import Models

_BURSTS, _SINGLES = 10, 64  # Timing a steady kernel takes fewer bursts and single calls than these.
_EACH_VARIATION = 6  # Each variation is played once in each of three stretches of bursts, and of single calls.


class Backlog:
    """Room for as many calls as fit in `most_bytes`, or for none if fewer than two bursts fit.

    Each draw of inputs is given to one call only. Draws that a player never got are kept for the next player.
    """

    def __init__(self, side: RefereeSide, models: Models, variations: Sequence[Variation], most_bytes: int) -> None:
        self._side = side
        self._models = models
        layout = side.layout
        changed_bytes = layout.inputs.nbytes if layout.changed else 0
        varied = [*variations] * _EACH_VARIATION
        fitting = most_bytes // (layout.inputs.nbytes + layout.outputs.nbytes + changed_bytes) - len(varied)
        ordinary = min(fitting, _BURSTS * layout.max_calls + _SINGLES)
        self._kinds: list[Variation | None] = [*varied, *[None] * ordinary] if ordinary >= 2 * layout.max_calls else []

        def rows(nbytes: int) -> torch.Tensor:
            return torch.full((len(self._kinds), nbytes), GUARD_PATTERN, dtype=torch.uint8, device=side.fresh.device)

        self._memory = rows(layout.inputs.nbytes)
        self._outputs = rows(layout.outputs.nbytes)
        self._changed = rows(changed_bytes)
        self._inputs = [Inputs(layout.inputs, row) for row in self._memory]
        self._unused: dict[Variation | None, list[int]] = {kind: [] for kind in (None, *variations)}
        self._used = list(range(len(self._kinds)))

    def refill(self) -> None:
        """Draws new inputs in place of those that were used. No call may still be waiting to be judged."""
        for row in self._used:
            with blaming(family_of(kind := self._kinds[row])):
                self._models.draw(kind, into=self._inputs[row])
            self._unused[kind].append(row)
        self._used.clear()

    def has_room(self, calls: int) -> bool:
        """Returns whether a round of this many calls can be served, whichever inputs it wants.

        If the answer depended on the inputs, a longer pause would tell the player that varied ones are coming.
        """
        return len(self._unused[None]) >= calls and all(self._unused.values())

    def stage(self, kinds: Sequence[Variation | None]) -> list[Inputs]:
        """Copies one draw for each call into the memory that the round takes its inputs from."""
        rows = [self._unused[kind].pop() for kind in kinds]
        self._used += rows
        fresh = self._side.fresh.view(-1, self._memory.shape[1])
        torch.stack([self._inputs[row].memory for row in rows], out=fresh[: len(rows)])
        return [self._inputs[row] for row in rows]

    def keep(self, calls: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Saves and returns copies of the outputs and the changed inputs of the round that was staged last."""
        rows = slice(len(self._used) - calls, len(self._used))
        outputs, changed = self._outputs[rows].flatten(), self._changed[rows].flatten()
        outputs.copy_(self._side.snapshot[: len(outputs)])
        changed.copy_(self._side.changed[: len(changed)])
        return outputs, changed
