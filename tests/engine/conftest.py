from contextlib import contextmanager

import pytest

from kerneljudge.runtime.device_host import open_host
from kerneljudge.runtime.locks import DeviceLock
from tests.processes import eventually


@contextmanager
def holding_the_gpu():
    lock = DeviceLock(open_host("cuda").facts.identity)
    try:
        eventually(lock.try_take, timeout_s=500)
        yield
    finally:
        lock.release()


@pytest.fixture
def own_gpu(request, tmp_path):
    """Keeps other processes' tests from using the GPU or asking for it, while this test's judgements take another lock.

    It does nothing in a test's CPU variant.
    """
    if not request.node.get_closest_marker("gpu"):
        yield
        return
    with holding_the_gpu(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELJUDGE_LOCKS", str(tmp_path))
        yield
        with holding_the_gpu():  # Asking for the device makes this process's scheduler give it up.
            pass
