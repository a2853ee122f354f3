"""How many of a multiprocessor's warps a kernel can fill, by the rules of NVIDIA's `cuda_occupancy.h`."""

import math
from collections.abc import Iterable
from typing import NamedTuple

_WARP = 32
_PARTITIONS = 4
_REGISTERS_PER_PARTITION = 16384
_REGISTER_UNIT = 256  # A warp's registers come in such units.
_RESERVED_BYTES = 1024  # of shared memory for each block, from sm_80 on


class _Multiprocessor(NamedTuple):
    warps: int
    blocks: int
    shared_kib: int


_MULTIPROCESSORS = {
    75: _Multiprocessor(32, 16, 64),
    80: _Multiprocessor(64, 32, 164),
    86: _Multiprocessor(48, 16, 100),
    87: _Multiprocessor(48, 16, 164),
    89: _Multiprocessor(48, 24, 100),
    **dict.fromkeys((90, 100, 103), _Multiprocessor(64, 32, 228)),
    **dict.fromkeys((120, 121), _Multiprocessor(48, 24, 100)),
}


def own_shared_bytes(architecture: str, listed_bytes: int) -> int:
    """From sm_90 on, a binary counts the reserved kilobyte in with a kernel's own shared memory."""
    return max(listed_bytes - _RESERVED_BYTES, 0) if _number(architecture) >= 90 else listed_bytes


def occupancy(architecture: str, registers: int, shared_bytes: int, block_sizes: Iterable[int]) -> dict[int, float]:
    """Returns the share of the warps for each size of block. It is empty for an architecture that is not known."""
    number = _number(architecture)
    if (limits := _MULTIPROCESSORS.get(number)) is None:
        return {}
    per_warp = _rounded_up(max(registers, 1) * _WARP, _REGISTER_UNIT)
    most_warps = min(limits.warps, _REGISTERS_PER_PARTITION // per_warp * _PARTITIONS)
    per_block = _rounded_up(shared_bytes + _RESERVED_BYTES, 128) if number >= 80 else _rounded_up(shared_bytes, 256)
    most_blocks = min(limits.blocks, limits.shared_kib * 1024 // max(per_block, 1))
    warps = {threads: math.ceil(threads / _WARP) for threads in block_sizes}
    return {threads: min(most_blocks, most_warps // count) * count / limits.warps for threads, count in warps.items()}


def _number(architecture: str) -> int:
    return int("".join(filter(str.isdecimal, architecture)) or 0)


def _rounded_up(count: int, unit: int) -> int:
    return math.ceil(count / unit) * unit
