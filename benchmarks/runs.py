"""One pair's run, through the judge's HTTP API or through the baseline (stock_flow.py)."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from benchmarks.cache import forget_builds
from benchmarks.service import service
from kerneljudge import load_problem
from kerneljudge.client import Client
from kerneljudge.contract import Frozen, bundled_folder

UPLOADS_AT_ONCE = 32
ALONE_ON_DEVICE = ("baseline", "checking", "timing")  # a group prepares together, so those seconds do not add up
_BASELINE_LIMIT_S = 600
_FIRST_FILES = {  # they have the judge's own libraries built
    "cuda": bundled_folder() / "softmax/submissions/accepted/cuda_row_in_registers.py",
    "cpu": bundled_folder() / "softmax/submissions/accepted/cpp_rows.py",
}


class Run(Frozen):
    verdict: str
    seconds: float
    phases_s: dict[str, float] = {}
    time_us: float | None = None
    is_blocking: bool = False
    message: str = ""


def list_phases(phases_s: Mapping[str, float]) -> str:
    return ", ".join(f"{phase} {seconds:.2f}" for phase, seconds in phases_s.items())


@contextmanager
def judge_for(pairs: Sequence[Path], device: str) -> Iterator[Client]:
    """A service that has the pairs' problems and its one-off start behind it, and to which every source is new."""
    began = time.monotonic()
    problems = [load_problem(pair / "reference.py").model_copy(update={"slug": _slug(pair)}) for pair in pairs]
    softmax = load_problem("softmax")
    plain = softmax.manifest.model_copy(update={"torch_compile": False})
    first = softmax.model_copy(update={"slug": "first", "manifest": plain})
    with service([first, *problems], device) as (client, _):
        client.wait(client.submit(first.slug, _FIRST_FILES[device]).id)
        click.echo(f"One-off start, with a first judgement: {time.monotonic() - began:.1f} s")
        forget_builds()
        yield client


def run_judge(client: Client, pair: Path) -> Run:
    began = time.monotonic()
    result = client.wait(client.submit(_slug(pair), pair / "submission.py").id).result
    assert result is not None
    phases_s = {phase.value: seconds for phase, seconds in result.phases_s.items()}
    seconds = time.monotonic() - began
    return Run(
        verdict=result.verdict,
        seconds=seconds,
        phases_s=phases_s,
        time_us=result.time_us,
        is_blocking=any(case.timing and case.timing.blocking for case in result.cases),
        message=result.message,
    )


def run_baseline(device: str, pair: Path) -> Run:
    with tempfile.TemporaryDirectory() as caches:
        environment = os.environ | dict.fromkeys(("TORCH_EXTENSIONS_DIR", "TRITON_HOME"), caches)
        files = [Path(__file__).with_name("stock_flow.py"), pair / "reference.py", pair / "submission.py"]
        command, began = ["timeout", str(_BASELINE_LIMIT_S), sys.executable, *map(str, files), device], time.monotonic()
        done = subprocess.run(command, cwd=caches, env=environment, capture_output=True, text=True, check=False)
        said = json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else {"verdict": "failed"}
        return Run(seconds=time.monotonic() - began, **said)


def _slug(pair: Path) -> str:
    return "pair-" + "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in pair.name)
