"""`pytest --quick` skips the tests that are marked `slow`, and any other as soon as it asks for something slow.

So a new test needs the marker only if it is slow by itself, as one that sleeps or fuzzes is.
"""

import pytest

from kerneljudge.build.request import Prebuilt
from kerneljudge.runtime.prebuilt import PrebuiltStore

_is_on = False


def turn_on():
    global _is_on
    _is_on = True
    get_part = PrebuiltStore.get

    def get_quick_part(store, part, stopwatch):
        if part in (Prebuilt.FAST_LIBRARY, Prebuilt.PRECOMPILED_HEADER):
            skip_for("a library that is built from PyTorch's headers")
        return get_part(store, part, stopwatch)

    PrebuiltStore.get = get_quick_part


def skip_for(slow_thing):
    if _is_on:
        pytest.skip(f"is not quick, as it needs {slow_thing}")
