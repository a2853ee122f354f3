"""The CPU station's kit, which the tests share."""

from kerneljudge.build.fast.coverage import Coverage
from kerneljudge.build.request import Part
from kerneljudge.contract import DeviceKind, Limits
from kerneljudge.supervisor.station import open_station
from kerneljudge.supervisor.stopwatch import Stopwatch


def kit_part(part):
    """Its folder. It is built first if no test has asked for it yet."""
    return open_station(DeviceKind.CPU).kit.get(part, Stopwatch(Limits(), None, None))


def fast_coverage():
    return Coverage.model_validate_json((kit_part(Part.FAST_LIBRARY) / "coverage.json").read_bytes())
