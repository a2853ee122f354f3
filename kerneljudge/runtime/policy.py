"""Who comes onto a device next. These are pure functions, and `scheduler` acts on what they say.

Stopping a process does not stop what it has queued on a GPU. So only one owner's code is on a device at a time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

# Preparing a problem takes about this long. One who has waited longer for a busy referee may prepare another.
PATIENCE_FOR_REFEREE_S = 1.5


@dataclass(frozen=True)
class Room:
    """What a device can hold."""

    seats: int
    memory_bytes: int


@dataclass(frozen=True)
class Request:
    """One case of one judgement, which wants to be on the device."""

    owner: str
    problem: str | None = None  # the key of the prepared problem that it needs, if any
    memory_bytes: int = 0  # for that problem's referee and one player
    is_alone: bool = False
    since: float = 0
    is_preparing: bool = False  # it is on the device, and its referee is not ready yet


@dataclass(frozen=True)
class Idle:
    """A prepared problem that nobody is using."""

    problem: str
    memory_bytes: int
    owner: str | None = None  # whose code its reference is, unless that is trusted


@dataclass(frozen=True)
class Admission:
    """Each is an index into the list that `admit_next` was given."""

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
    """`waiting` and `idle` have their oldest first. `last_turns` says when each owner last came onto the device.

    Owners take turns. While another waits, none joins those that are on the device, so they wait for those alone.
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
            return None  # later and smaller ones must not pass it for ever
        return Admission(index, reused, _to_evict(request, present, idle, reused, room))
    return None


def _urgency(request: Request, present: Sequence[Request], idle: Sequence[Idle]) -> int:
    """Lower goes first. A referee that is prepared is used before any other is, until it is renewed."""
    if not request.is_alone and any(each.problem == request.problem for each in idle):
        return 0
    return 1 + sum(each.problem == request.problem for each in present)


def _should_wait_for_referee(request: Request, present: Sequence[Request], room: Room, now: float) -> bool:
    """A device that is half full has enough to time, so a second referee for one problem would gain nothing."""
    same = [each for each in present if each.problem == request.problem]
    if not same:
        return False
    if 2 * len(present) > room.seats or any(each.is_preparing for each in same):
        return True
    return now - request.since < PATIENCE_FOR_REFEREE_S * len(same)


def _to_evict(
    request: Request, present: Sequence[Request], idle: Sequence[Idle], reused: int | None, room: Room
) -> tuple[int, ...]:
    """Other owners' references, and then the oldest until the rest fit."""
    kept = [at for at, each in enumerate(idle) if at != reused and each.owner in (None, request.owner)]
    spare_bytes = room.memory_bytes - sum(each.memory_bytes for each in (request, *present))
    while kept and (len(kept) + len(present) > room.seats or sum(idle[at].memory_bytes for at in kept) > spare_bytes):
        kept.pop(0)
    return tuple(at for at in range(len(idle)) if at != reused and at not in kept)
