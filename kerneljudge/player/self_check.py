"""Tells `kerneljudge doctor` what only a process with PyTorch can know."""

from importlib.util import find_spec

from kerneljudge.compat.checks import PRIVATE_PARTS
from kerneljudge.languages import LANGUAGES
from kerneljudge.protocol import Probe, SelfChecked
from kerneljudge.sandbox import Channel


def main(supervisor: Channel) -> None:
    supervisor.receive(Probe)
    self_tests = {name: source for row in LANGUAGES for name, source in row.load().self_tests.items()}
    faults = {part.name: part.fault() for part in PRIVATE_PARTS if find_spec(part.package)}
    supervisor.send(SelfChecked(self_tests=self_tests, private_parts=faults))
