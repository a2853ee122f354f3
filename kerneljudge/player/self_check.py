"""Tells `kerneljudge doctor` what only a process with PyTorch can know."""

from importlib.util import find_spec

from kerneljudge.compat.checks import COMPILERS_PARTS, PRIVATE_PARTS
from kerneljudge.contract import DeviceKind
from kerneljudge.languages import LANGUAGES
from kerneljudge.protocol import Probe, SelfChecked
from kerneljudge.sandbox import Channel


def main(supervisor: Channel) -> None:
    is_gpu = supervisor.receive(Probe).device is DeviceKind.CUDA
    tested = [language for row in LANGUAGES if (language := row.load()).is_tested_on_cpu or is_gpu]
    self_tests = {name: source for language in tested for name, source in language.self_tests.items()}
    parts = (*PRIVATE_PARTS, *(COMPILERS_PARTS if is_gpu else ()))
    faults = {part.name: part.fault() for part in parts if find_spec(part.package)}
    supervisor.send(SelfChecked(self_tests=self_tests, private_parts=faults))
