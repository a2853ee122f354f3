"""Plays rounds with one player, and has every call's outputs judged."""

import secrets
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch

from kerneljudge.contract.messages import as_message
from kerneljudge.devices.control import Flag
from kerneljudge.devices.interface import RefereeSide, Table
from kerneljudge.devices.layout import Layout, is_dense
from kerneljudge.devices.tensors import Tensors, typed
from kerneljudge.protocol import Attached, CopyWeights, Finished, Ready, Round, Setup, Style, Watch, WeightsCopied
from kerneljudge.referee.answers import Answers
from kerneljudge.referee.backlog import Backlog
from kerneljudge.referee.families import Variation, family_of
from kerneljudge.referee.flaws import blaming
from kerneljudge.referee.inputs import Guards, Inputs
from kerneljudge.sandbox import Brake, Channel, ProtocolError


class WrongAnswer(Exception):
    pass


@dataclass(frozen=True)
class Played:
    elapsed_us: float
    queueing_s: float
    stalled: bool  # Whether the player had not yet queued its calls when the gate opened.
    copied_bytes: int


@dataclass(frozen=True)
class _Calls:
    """The calls of one round, kept until they are judged."""

    inputs: Sequence[Inputs]
    results: Sequence[Tensors]
    kinds: Sequence[Variation | None]
    trespass: tuple[int, str] | None
    is_timed: bool


class _Player:
    """The referee's handle on a player. It implements the `Opponent` protocol."""

    def __init__(self, link: Channel, brake: Brake) -> None:
        self.link, self._brake = link, brake
        self._is_stopped = False
        self.is_ready = False
        self.finished = Finished()

    def close(self) -> None:
        self.link.close()
        self._brake.close()

    def stop(self) -> None:
        self._brake.stop()
        self._is_stopped = True

    def resume(self) -> None:
        if self._is_stopped:
            self._brake.resume()
            self._is_stopped = False

    def await_finished(self) -> None:
        if not self.is_ready:
            self.link.receive(Ready)
        self.finished = self.link.receive(Finished)

    def check_alive(self) -> None:
        self.link.poll()


class Rounds:
    """Plays rounds in which every call gets fresh inputs and is judged.

    The reference's calls are judged too, because the work between rounds changes caches and clocks. On a CPU, a
    baseline that was timed without that work came out a quarter faster than the same code did as a submission.
    """

    _player: _Player

    def __init__(
        self, side: RefereeSide, answers: Answers, turn: Callable[[bool], None], backlog_bytes: int = 0
    ) -> None:
        self.side, self.answers, self._turn = side, answers, turn
        self._numbers, self._is_baseline = count(1), True
        self._has_had_player = False
        self.lacked_memory = False  # Whether the present player has reported a failed allocation.
        self._spill_table = _spill_table(side.layout)
        self._guards = Guards(side.layout.inputs, side.fresh)
        self._slots = _slots(side.layout, side.fresh)
        self._backlog = Backlog(side, answers.models, answers.limits.variations, backlog_bytes)
        self._unjudged: deque[_Calls] = deque()

    def attach(self, link: Channel, brake: Brake) -> None:
        """Switches to a new player. The previous player must have ended."""
        side = self.side
        if self._has_had_player:
            self._player.close()
            side.clear()
        self._player = _Player(link, brake)
        self._numbers = count(1)
        self._has_had_player = True
        self.lacked_memory = False
        link.send(Setup(layout=side.layout, constants=self.answers.models.constants), [side.arena_fd, side.control.fd])
        link.receive(Attached)

    def begin(self, *, is_baseline: bool) -> None:
        """Starts the rounds of a model that has not been called yet."""
        self._is_baseline = is_baseline
        self._unjudged.clear()
        self.answers.restart()

    def draw_ahead(self) -> None:
        """Fills the backlog with inputs. Call it before playing rounds with `may_wait`."""
        self.catch_up()
        self._backlog.refill()
        self.side.settle()

    def catch_up(self) -> None:
        """Judges the calls that are waiting, in order. Raises `WrongAnswer`."""
        while self._unjudged:
            self._judge(self._unjudged.popleft())

    def copy_weights(self) -> bool:
        """Asks the player for a new model with the reference's weights. Returns whether its weights changed."""
        order = CopyWeights(checksum=self.answers.models.weights_checksum)
        self._turn(True)
        self._player.resume()
        self._player.link.send(order)
        is_changed = self._player.link.receive(WeightsCopied).changed
        self._player.stop()
        self._turn(False)
        return is_changed

    def play(
        self,
        calls: int,
        style: Style,
        patience_s: float | None = None,
        *,
        is_empty: bool = False,
        watch: Watch | None = None,
        variations: Sequence[Variation] = (),
        may_wait: bool = False,
    ) -> Played:
        """Plays one round of `calls` calls. Raises `WrongAnswer`.

        After `patience_s`, the gate opens whether or not the player is ready. Each of `variations` is given to one of
        the calls, and the player is not told which. With `may_wait`, the calls may be judged as late as `catch_up`.
        """
        side, player, number = self.side, self._player, next(self._numbers)
        order = Round(
            number=number, calls=calls, style=style, is_baseline=self._is_baseline, is_empty=is_empty, watch=watch
        )
        kinds: list[Variation | None] = [*variations, *[None] * (calls - len(variations))]
        secrets.SystemRandom().shuffle(kinds)
        is_kept = may_wait and self._backlog.has_room(calls)
        inputs: Sequence[Inputs] = ()
        if not is_empty:
            inputs = self._backlog.stage(kinds) if is_kept else self._draw(kinds)
        # With this table, an empty round copies as many outputs as a real one.
        side.control.table[:calls] = self._spill_table[:calls]
        side.settle()
        self._turn(True)
        try:
            player.resume()
            asked = time.monotonic()
            player.link.send(order)
            ready = player.link.receive(Ready) if patience_s is None else player.link.poll(Ready, timeout_s=patience_s)
            player.is_ready, queueing_s = ready is not None, time.monotonic() - asked
            elapsed_us, table = side.play(number, calls, player, is_timed=style.is_timed)
        except BaseException:
            side.control.raise_flag(Flag.GATE, number)  # A dying player's stream may still be waiting at the gate.
            raise
        self._turn(False)
        self.lacked_memory |= player.finished.lacked_memory
        if not is_empty:
            memory = self._backlog.keep(calls) if is_kept else (side.snapshot, side.changed)
            trespass = self._guards.trespass(side.arena, calls)
            self._unjudged.append(_Calls(inputs, self._results(table, *memory), kinds, trespass, style.is_timed))
            if trespass or not is_kept:
                self.catch_up()
        return Played(elapsed_us, queueing_s, stalled=not player.is_ready, copied_bytes=player.finished.copied_bytes)

    def _draw(self, kinds: Sequence[Variation | None]) -> list[Inputs]:
        for slot, variation in zip(self._slots, kinds, strict=False):
            with blaming(family_of(variation)):
                self.answers.models.draw(variation, into=slot)
        return self._slots[: len(kinds)]

    def _judge(self, calls: _Calls) -> None:
        answers, trespass = self.answers, calls.trespass
        for call, variation in enumerate(calls.kinds):
            wrong = answers.judge(calls.inputs[call], calls.results[call], variation)
            if trespass and (wrong or call == trespass[0]):
                wrong = trespass[1]  # The stray write is the likely cause of whatever else is wrong.
            if wrong:
                place = {"timed_call" if calls.is_timed else "call": answers.calls_checked}
                raise WrongAnswer(as_message(wrong).at(**place))

    def _results(self, table: Table, snapshot: torch.Tensor, changed: torch.Tensor) -> list[Tensors]:
        """Returns each call's results, as views of `snapshot` and `changed`."""
        layout = self.side.layout
        results = [_outputs(layout, call, rows, snapshot) for call, rows in enumerate(table.tolist())]
        if layout.changed:
            for outputs, slot in zip(results, _slots(layout, changed), strict=False):
                outputs |= self.answers.models.changed_of(slot.tensors)
        return results


def _outputs(layout: Layout, call: int, rows: list[list[int]], snapshot: torch.Tensor) -> Tensors:
    outputs = {}
    for spec, (_, *padded) in zip(layout.outputs.tensors, rows, strict=False):
        strides = tuple(padded[: len(spec.shape)])
        if not is_dense(spec.shape, strides):
            raise ProtocolError("a table of outputs with impossible strides")
        # The stride of a dimension of one element means nothing, and a player could choose one that overflows.
        usable = [stride if size > 1 and spec.nbytes else 0 for size, stride in zip(spec.shape, strides, strict=True)]
        outputs[spec.name] = typed(snapshot[layout.outputs.offset(call, spec.buffer) :], spec, usable)
    return outputs


def _slots(layout: Layout, memory: torch.Tensor) -> list[Inputs]:
    return [Inputs(layout.inputs, part) for part in memory.view(-1, layout.inputs.nbytes)]


def _spill_table(layout: Layout) -> Table:
    table = np.zeros(layout.table_shape, np.int64)
    for index, spec in enumerate(layout.outputs.tensors):
        table[:, index, 0] = [layout.spill_start + layout.outputs.offset(call, index) for call in range(len(table))]
        table[:, index, 1 : 1 + len(spec.strides)] = spec.strides
    return table
