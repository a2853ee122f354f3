"""What a kind of device must provide: the referee's side of a round, and the player's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Protocol

import numpy as np
import numpy.typing as npt
import torch

from kerneljudge.devices.conditions import Conditions
from kerneljudge.devices.control import Control
from kerneljudge.devices.layout import Layout

Table = npt.NDArray[np.int64]
Mark = Any  # a moment on the device's timeline


class Opponent(Protocol):
    """The player, as a round needs it. Each method raises if the player is gone."""

    def stop(self) -> None: ...

    def resume(self) -> None: ...

    def await_finished(self) -> None: ...

    def check_alive(self) -> None: ...


class Side(ABC):
    @staticmethod
    @abstractmethod
    def shortages() -> int:
        """How many of this process's allocations have failed.

        PyTorch keeps for good the cuDNN algorithm that first fits, so after a failure it may be slower than usual, or
        lack its TF32.
        """


class RefereeSide(Side):
    """Owns the arena, and three private copies of its parts.

    `fresh` holds the inputs before a round, and `snapshot` the outputs after it. `changed` is laid out as `fresh` is,
    and holds what the round left in the inputs that the reference writes to.
    """

    can_queue: ClassVar[bool]  # whether a player can queue its calls before the gate opens, and capture them
    times_staging: ClassVar[bool]  # whether an empty round is the longer for more calls
    sampling_budget_s: ClassVar[float]  # for each kind of round
    patience_s: ClassVar[float]  # for measuring disturbed rounds again, beyond that
    look_interval_s: ClassVar[float]  # between two calls of `conditions`
    max_burst_bytes: ClassVar[int]  # of inputs and outputs: about what the device can move in a burst's time
    backlog_share: ClassVar[float] = 0  # of the free memory, for calls that are drawn before timing and judged after
    arena: torch.Tensor
    arena_fd: int

    def __init__(self, layout: Layout, device: str) -> None:
        self.layout = layout
        self.control = Control(layout)
        self.fresh = torch.zeros(layout.spill_start, dtype=torch.uint8, device=device)
        self.snapshot = torch.zeros(layout.max_calls * layout.outputs.nbytes, dtype=torch.uint8, device=device)
        self.changed = torch.zeros(layout.spill_start if layout.changed else 0, dtype=torch.uint8, device=device)

    @staticmethod
    @abstractmethod
    def open_device(kernels: bytes) -> None:
        """`kernels` is what the probe compiled."""

    @staticmethod
    @abstractmethod
    def free_bytes(*, is_alone: bool) -> int:
        """Unless it is alone, what would be free if it were, so that neighbours do not change how a call is timed."""

    @staticmethod
    @abstractmethod
    def trim() -> None:
        """Gives back the memory that is cached, if it is so much that the arena and the player might not fit."""

    @abstractmethod
    def need_bytes(self) -> int:
        """About how much of a GPU's memory this referee and one player take."""

    def clear(self) -> None:
        """Leaves a new player nothing of the last one's. Its rounds are numbered from one again."""
        self.control.clear()

    @abstractmethod
    def settle(self) -> None:
        """Waits for the referee's own work on the device."""

    @abstractmethod
    def play(self, number: int, calls: int, player: Opponent, *, is_timed: bool) -> tuple[float, Table]:
        """Plays one round. Returns its length in microseconds, and the table as it was in the snapshot."""

    @abstractmethod
    def conditions(self, *, needs_host: bool, span_us: float) -> Conditions:
        """Looks for other work, between rounds. That takes a few milliseconds, or on a GPU `span_us` if it is longer.

        With `needs_host`, busy cores disturb a GPU's time too.
        """

    @abstractmethod
    def copy_us(self, nbytes: int) -> float:
        """How long a copy of this size takes."""

    @abstractmethod
    def fastest_us(self, nbytes: int) -> float:
        """No round can read or write this many bytes in less."""


class PlayerSide(Side):
    """A cooperating player. Nothing relies on it: a submission can replace all of this."""

    awake_s: ClassVar[float] = 0  # how long it spins after a blocking round. On the CPU the referee needs that core
    arena: torch.Tensor

    def __init__(self, layout: Layout, control_fd: int) -> None:
        self.layout = layout
        self.control = Control(layout, control_fd)

    @staticmethod
    @abstractmethod
    def open_device() -> None: ...

    @abstractmethod
    def window(self, offset: int, nbytes: int) -> torch.Tensor:
        """Bytes of the arena, with a storage of their own as an ordinary tensor has."""

    @abstractmethod
    def use_heap(self, library: str) -> Callable[[], AbstractContextManager[object]]:
        """With heap.cpp's library: within the context that this returns, new tensors come from the arena."""

    @abstractmethod
    def play_queued(self, number: int, calls: Callable[[], None] | None, ready: Callable[[], None]) -> None:
        """Queues the calls behind the gate, if the device can. Without `calls` it is the empty round."""

    def capturing_stream(self) -> AbstractContextManager[object]:
        """Within this, PyTorch's work goes to the stream that `play_captured` captures."""
        raise NotImplementedError

    def play_captured(self, number: int, calls: Callable[[], None] | None, ready: Callable[[], None]) -> None:
        """As `play_queued`, with the calls recorded first and then queued as one. Raises if that cannot be done."""
        raise NotImplementedError

    @abstractmethod
    def play_blocking(self, number: int, calls: Callable[[], None], ready: Callable[[], None]) -> None:
        """Makes the calls once the gate is open, and waits for all that they started."""

    def play_untimed(self, number: int, calls: Callable[[], None], ready: Callable[[], None]) -> None:
        """As `play_blocking`, but the device never waits, so that this process can be stopped at any moment."""
        self.play_blocking(number, calls, ready)

    @abstractmethod
    def peak_bytes(self) -> int | None:
        """The most that PyTorch held since the last call, beyond what it held then. For calls outside the heap."""

    @abstractmethod
    def get_ahead(self) -> None:
        """Keeps the device busy for a moment, so that the marks that follow time the device rather than the host."""

    @abstractmethod
    def mark(self) -> Mark | None:
        """None where the device cannot be asked."""

    @abstractmethod
    def between(self, earlier: Mark, later: Mark) -> float:
        """The time between two marks, in a unit of the device's own."""
