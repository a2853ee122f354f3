"""The CPU host's prebuilt libraries, which the tests share."""

from kerneljudge.build.fast.coverage import Coverage
from kerneljudge.build.request import Prebuilt
from kerneljudge.contract import DeviceKind, Limits
from kerneljudge.runtime.device_host import open_host
from kerneljudge.runtime.stopwatch import Stopwatch


def prebuilt(name):
    """Its folder. It is built first if no test has asked for it yet."""
    return open_host(DeviceKind.CPU).prebuilt.get(name, Stopwatch(Limits(), None, None))


def fast_coverage():
    return Coverage.model_validate_json((prebuilt(Prebuilt.FAST_LIBRARY) / "coverage.json").read_bytes())
