"""Finds a problem's signature in a sandbox. `python -m kerneljudge.authoring.signatures` rewrites the bundled ones."""

import json
import threading

from kerneljudge.contract import DeviceKind, Problem, bundled_problems
from kerneljudge.contract.folders import signatures_file
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.signature import Signature
from kerneljudge.pipeline.job import task_of
from kerneljudge.pipeline.one_shot import OneShotFailed, run_once
from kerneljudge.protocol import Describe
from kerneljudge.runtime.device_host import DESCRIBER, open_host
from kerneljudge.runtime.stopwatch import Stopwatch


def find_signature(
    problem: Problem, device: DeviceKind | str | None = None, cancel: threading.Event | None = None
) -> Signature:
    """`device` only chooses whose sandboxes are used. Raises `DeviceUnavailable` or `SandboxError`."""
    cases = sorted(problem.manifest.cases, key=lambda case: case.hidden)
    order = Describe(tasks=[task_of(problem, case, DeviceKind.CPU) for case in cases])
    stopwatch = Stopwatch(problem.manifest.limits, None, cancel)
    try:
        return run_once(open_host(device), DESCRIBER, order, Signature, stopwatch, with_device=False)
    except OneShotFailed:
        return Signature(why_none=Phrase("It could not be worked out, since the reference did not finish on a CPU."))


def bundled_signatures() -> str:
    """What `signatures_file` should hold: a line for each problem."""
    rows = []
    for problem in bundled_problems():
        signature = find_signature(problem, DeviceKind.CPU)
        fields = signature.model_dump(exclude_defaults=True, exclude={"declaration", "starters"})
        rows.append(f"{json.dumps(problem.version)}: {json.dumps(fields)}")
    return "{\n" + ",\n".join(rows) + "\n}\n"


if __name__ == "__main__":
    signatures_file().write_text(bundled_signatures())
