"""A CPU's host that takes itself for an H100's, as far as compiling goes."""

import functools

import pytest

from kerneljudge.contract import DeviceKind
from kerneljudge.devices.backends import find_backend
from kerneljudge.languages import LANGUAGES
from kerneljudge.runtime.device_host import DeviceHost

HOPPER = (9, 0)


@functools.cache
def hopper_host():
    with pytest.MonkeyPatch.context() as patch:
        for row in LANGUAGES:
            if row.environment:
                patch.setitem(row.environment, DeviceKind.CPU, row.environment[DeviceKind.CUDA])
        made = DeviceHost(find_backend("cpu"))
    made.facts = made.facts.model_copy(update={"capability": HOPPER})
    return made
