"""One pair's run, through the judge's HTTP API or through the baseline (stock_flow.py)."""

import json
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import click

from benchmarks import stock_flow
from benchmarks.cache import forget_builds
from benchmarks.service import service
from kerneljudge import load_problem
from kerneljudge.client import Client
from kerneljudge.contract import Frozen, bundled_folder
from kerneljudge.pipeline import Proofs

_FORKS = multiprocessing.get_context("forkserver")
_BASELINE_LIMIT_S = 600
FIRST_FILES = {  # they have the judge's own libraries built
    "cuda": bundled_folder() / "softmax/submissions/accepted/cuda_row_in_registers.py",
    "cpu": bundled_folder() / "softmax/submissions/accepted/cpp_rows.py",
}


class Run(Frozen):
    verdict: str
    seconds: float
    phases_s: dict[str, float] = {}
    error: str = ""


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
    Proofs(device).prove_the_rest()  # The worker would else judge its self-tests beside the files that are timed.
    with service([first, *problems], device) as (client, _):
        client.wait(client.submit(first.slug, FIRST_FILES[device]).id)
        click.echo(f"One-off start, with a first judgement: {time.monotonic() - began:.1f} s")
        forget_builds()
        yield client


def run_judge(client: Client, pair: Path) -> Run:
    """On a problem that the reference's own code has just had prepared."""
    itself = (pair / "reference.py").read_bytes() + b"\n\nModelNew = Model\n"
    client.wait(client.submit(_slug(pair), itself).id)
    began = time.monotonic()
    result = client.wait(client.submit(_slug(pair), pair / "submission.py").id).result
    assert result is not None
    phases_s = {phase.value: seconds for phase, seconds in result.phases_s.items()}
    return Run(verdict=result.verdict, seconds=time.monotonic() - began, phases_s=phases_s)


def start_baseline() -> None:
    """Starts the process whose forks run the baseline, and waits for its imports."""
    # Each fork runs the main module again, so what that imports is loaded ahead too.
    _FORKS.set_forkserver_preload(
        ["torch.utils.cpp_extension", "triton", "benchmarks.throughput", "benchmarks.verdicts"]
    )
    first = _FORKS.Process(target=int)
    # Without this setting the imports would start CUDA, which does not survive a fork.
    with mock.patch.dict(os.environ, PYTORCH_NVML_BASED_CUDA_CHECK="1"):
        first.start()
    first.join()


def run_baseline(device: str, pair: Path) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, stock_flow.LOG_FILE)).touch()
        began = time.monotonic()
        process = _FORKS.Process(target=stock_flow.run, args=[pair, device, Path(folder)])
        process.start()
        process.join(_BASELINE_LIMIT_S)
        process.kill()
        process.join()
        seconds = time.monotonic() - began
        said = Path(folder, stock_flow.RESULT_FILE)
        if said.exists():
            return Run(seconds=seconds, **json.loads(said.read_text()))
        last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
        return Run(seconds=seconds, verdict="failed", error=last_line)


def require_working(baseline: Sequence[Run]) -> None:
    """A baseline that cannot run fails quickly, and would give a ratio that means nothing."""
    if all(run.verdict == "failed" for run in baseline):
        raise click.ClickException(f"The baseline failed on every file, the first with: {baseline[0].error}")


def _slug(pair: Path) -> str:
    return "pair-" + "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in pair.name)
