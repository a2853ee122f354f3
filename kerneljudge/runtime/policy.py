"""Decides who comes onto a device next. These are pure functions, and `scheduler.py` acts on their answers.

Stopping a process does not stop what it has queued on a GPU. So only one owner's code is on a device at a time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

# Preparing a problem takes about this long. A request that has waited longer for a busy referee may start another.
PATIENCE_FOR_REFEREE_S = 1.5


@dataclass(frozen=True)
class Room:
    """How many requests, and how much memory, a device can hold at once."""

    seats: int
    memory_bytes: int


@dataclass(frozen=True)
class Request:
    """A request for the device, by one case of one judgement."""

    owner: str
    problem: str | None = None  # The key of the prepared problem that the request needs, if any.
    memory_bytes: int = 0  # The device memory for that problem's referee and one player.
    is_alone: bool = False
    since: float = 0
    is_preparing: bool = False  # Whether the request is on the device and its referee is still getting ready.


@dataclass(frozen=True)
class Idle:
    """A prepared problem that nobody is using."""

    problem: str
    memory_bytes: int
    owner: str | None = None  # The owner who sent the reference, or None if the reference is trusted.


@dataclass(frozen=True)
class Admission:
    """The decision to admit one request. `request` is an index into `waiting`, and the other fields index `idle`."""

    request: int
    reused: int | None
    evicted: tuple[int, ...]


def admit_next(
    waiting: Sequence[Request],
    present: Sequence[Request],
    idle: Sequence[Idle],
    last_turns: Mapping[str, float],
    room: Room,
    now: float,
) -> Admission | None:
    """Returns the next request to admit, or None if all must wait.

    `waiting` and `idle` are ordered oldest first, and `last_turns` says when each owner was last admitted. Owners take
    turns: while another owner waits, nobody joins those on the device, so that owner waits only for them.
    """
    if not waiting or len(present) >= room.seats or any(each.is_alone for each in present):
        return None
    owner = min(waiting, key=lambda each: (last_turns.get(each.owner, 0), each.since)).owner
    if present and present[0].owner != owner:
        return None
    own = [index for index, each in enumerate(waiting) if each.owner == owner]
    for index in sorted(own, key=lambda index: _urgency(waiting[index], present, idle)):
        request = waiting[index]
        if request.is_alone:
            return None if present else Admission(index, None, tuple(range(len(idle))))
        reused = next((at for at, each in enumerate(idle) if each.problem == request.problem), None)
        if reused is not None:
            request = replace(request, memory_bytes=idle[reused].memory_bytes)
        elif _should_wait_for_referee(request, present, room, now):
            continue
        if present and sum(each.memory_bytes for each in (request, *present)) > room.memory_bytes:
            return None  # Trying later requests would let small ones overtake this one for ever.
        return Admission(index, reused, _to_evict(request, present, idle, reused, room))
    return None


def _urgency(request: Request, present: Sequence[Request], idle: Sequence[Idle]) -> int:
    """Returns a sort key, lowest first. Requests for which a prepared problem is idle go ahead of all others."""
    if not request.is_alone and any(each.problem == request.problem for each in idle):
        return 0
    return 1 + sum(each.problem == request.problem for each in present)


def _should_wait_for_referee(request: Request, present: Sequence[Request], room: Room, now: float) -> bool:
    """Returns whether a request should wait for a busy referee of its problem, rather than start another.

    A device that is half full has enough to time, so a second referee would gain nothing there.
    """
    same = [each for each in present if each.problem == request.problem]
    if not same:
        return False
    if 2 * len(present) > room.seats or any(each.is_preparing for each in same):
        return True
    return now - request.since < PATIENCE_FOR_REFEREE_S * len(same)


def _to_evict(
    request: Request, present: Sequence[Request], idle: Sequence[Idle], reused: int | None, room: Room
) -> tuple[int, ...]:
    """Returns the idle problems to close: those of other owners, and then the oldest until the rest fit."""
    kept = [at for at, each in enumerate(idle) if at != reused and each.owner in (None, request.owner)]
    spare_bytes = room.memory_bytes - sum(each.memory_bytes for each in (request, *present))
    while kept and (len(kept) + len(present) > room.seats or sum(idle[at].memory_bytes for at in kept) > spare_bytes):
        kept.pop(0)
    return tuple(at for at in range(len(idle)) if at != reused and at not in kept)
