"""Keeps a worker's memory level. Left alone, glibc would hold on to the most that each of its threads ever had."""

import ctypes
import gc

_M_ARENA_MAX = -8
_OBJECTS_PER_COLLECTION = 700  # Python's own, which the command line raises

_libc = ctypes.CDLL(None)


def share_one_heap() -> None:
    """For before any thread starts. They take turns on the interpreter's lock, so heaps of their own gain nothing."""
    _libc.mallopt(_M_ARENA_MAX, 1)


def collect_promptly() -> None:
    """For after the start, whose objects are set aside. Garbage that piled up would leave Python's heap larger."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)


def hand_back() -> None:
    gc.collect()
    _libc.malloc_trim(ctypes.c_size_t(0))
