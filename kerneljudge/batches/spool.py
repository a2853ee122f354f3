"""Keeps a batch's items in a temporary file, so that memory does not grow with the size of their sources."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar, overload

T = TypeVar("T")


class Lazy(Sequence[T]):
    """The values at these positions. Each is loaded when it is asked for."""

    def __init__(self, load: Callable[[int], T], positions: Sequence[int]) -> None:
        self._load = load
        self._positions = positions

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        if isinstance(index, slice):
            return Lazy(self._load, self._positions[index])
        return self._load(self._positions[index])


class Spool(Generic[T]):
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (It has no name, and is closed with this object.)
        self._offsets = [0]
        self._reading = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, value: T) -> None:
        self._offsets.append(self._offsets[-1] + self._file.write(pickle.dumps(value)))

    def values(self) -> Sequence[T]:
        self._file.flush()
        return Lazy(self._load, range(len(self._offsets) - 1))

    def _load(self, position: int) -> T:
        start, end = self._offsets[position : position + 2]
        with self._reading:
            self._file.seek(start)
            value: T = pickle.loads(self._file.read(end - start))
        return value
