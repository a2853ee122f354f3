"""How many CUDA files take the fast build, and is their machine code the stock build's? Needs nvcc, but no GPU.

FOLDER has a subfolder for each file, with its reference.py and submission.py. All of it runs in the sandbox.
"""

import os
import random
import re
import shutil
import statistics
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import click

from benchmarks.pairs import find_pairs, folder_argument
from kerneljudge.build.request import BuildRequest, Prebuilt
from kerneljudge.contract import DeviceKind, Frozen, Limits, load_problem
from kerneljudge.contract.submission import Submission
from kerneljudge.pipeline.flags import adapt
from kerneljudge.protocol import (
    BuildExtension,
    Built,
    Compiling,
    Failure,
    Fallback,
    Loading,
    Precompile,
    Precompiled,
    Task,
)
from kerneljudge.runtime.device_host import BUILDER_MEMORY_MIB, PRECOMPILER, DeviceHost, open_host
from kerneljudge.runtime.stopwatch import Stopwatch
from kerneljudge.sandbox import Channel, ChannelClosed

_HOPPER = (9, 0)


class Trial(Frozen):
    request: BuildRequest
    library: str
    with_stock: bool


class Tried(Frozen):
    outcome: Literal["fast", "fast error", "falls back"]
    detail: str = ""
    seconds: float
    stock_compiles: bool | None = None
    is_same_code: bool | None = None


def try_build(channel: Channel) -> None:
    """Runs in a builder's sandbox."""
    from kerneljudge.build import builder, stock
    from kerneljudge.build.fast.coverage import NotCovered

    trial, began, fast = channel.receive(Trial), time.monotonic(), None
    try:
        fast = builder.build_fast(trial.request, Path(trial.library))
        tried = Tried(outcome="fast", seconds=time.monotonic() - began)
    except NotCovered as reason:
        errors = [line for line in str(reason.__context__).splitlines() if "error" in line]
        tried = Tried(outcome="falls back", detail=(errors or [str(reason)])[0], seconds=time.monotonic() - began)
    except stock.CompileFailed as error:
        tried = Tried(outcome="fast error", detail=str(error)[:300], seconds=time.monotonic() - began)
    if trial.with_stock or tried.outcome == "falls back":
        try:
            slow = stock.build(trial.request, Path("stock"))
            found = {"stock_compiles": True, "is_same_code": fast and machine_code(fast) == machine_code(slow)}
        except stock.CompileFailed:
            found = {"stock_compiles": False}
        tried = tried.model_copy(update=found)
    channel.send(tried)


def machine_code(library: Path) -> list[str]:
    """Each kernel's instructions and their encodings, with mangled names left out."""
    triton = find_spec("triton")
    tools = os.pathsep.join(
        [os.environ["PATH"], f"{os.path.dirname(triton.origin or '')}/backends/nvidia/bin" if triton else ""]
    )
    command = [shutil.which("cuobjdump", path=tools) or "cuobjdump", "--dump-sass", str(library)]
    listing = subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | {"PATH": tools}
    ).stdout
    kernels = ["\n".join(re.findall(r"/\*.*\*/", kernel)) for kernel in listing.split("Function : ")[1:]]
    if not kernels:
        raise ValueError(f"{library} has no kernel")
    return sorted(re.sub(r"_Z\w+", "NAME", kernel) for kernel in kernels)


def requests_of(host: DeviceHost, pair: Path) -> list[BuildRequest]:
    """The builds that the file asks for when it is imported, or else when its model is constructed."""
    problem, requests = load_problem(pair / "reference.py"), []
    task = Task(reference=problem.reference, manifest=problem.manifest, sizes={}, device=host.kind, weight_seed=0)
    submission = Submission.from_upload((pair / "submission.py").read_bytes())
    messages = (Loading, BuildExtension, Compiling, Precompiled, Fallback, Failure)
    with host.launch(PRECOMPILER, with_device=False, memory_mib=8192) as player:
        player.channel.send(Precompile(task=task, submission=submission, capability=_HOPPER))
        with suppress(ChannelClosed):
            while message := player.channel.poll(*messages, timeout_s=60):
                if isinstance(message, BuildExtension):
                    requests.append(adapt(message.request, host.facts.cxx_standard, _HOPPER)[0])
                    player.channel.send(Built())
    return requests


def outcome_of(tries: list[Tried]) -> str:
    """A file's outcome is that of its worst build."""
    if any(each.outcome == "falls back" and not each.stock_compiles for each in tries):
        return "error in the stock build"
    if any(each.outcome == "fast error" for each in tries):
        return "error in the fast build"
    if any(each.outcome == "falls back" for each in tries):
        return "stock"
    return "fast" if tries else "no build"


@click.command(help=__doc__)
@folder_argument
@click.option("--compare", default=16, show_default=True, help="How many files to build the stock way too.")
@click.option("--seed", default=0, show_default=True, help="Chooses those files.")
def main(folder: Path, compare: int, seed: int) -> None:
    host, pairs = open_host(DeviceKind.CPU), find_pairs(folder)
    library = host.prebuilt.get(Prebuilt.FAST_LIBRARY, Stopwatch(Limits(), None, None))
    compared = random.Random(seed).sample(pairs, min(compare, len(pairs)))

    def try_pair(pair: Path) -> list[Tried]:
        tries = []
        for request in requests_of(host, pair):
            with host.launch(
                "benchmarks.fast_build:try_build", with_device=False, memory_mib=BUILDER_MEMORY_MIB
            ) as box:
                box.channel.send(Trial(request=request, library=str(library), with_stock=pair in compared))
                try:
                    tries.append(tried := box.channel.receive(Tried))
                except ChannelClosed:
                    raise click.ClickException(f"{pair.name}: {box.finish(grace_s=1).output}") from None
            if tried.outcome != "fast" or tried.stock_compiles is not None:
                click.echo(f"{pair.name}: {tried.model_dump(exclude_defaults=True)}")
        return tries

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        files = list(pool.map(try_pair, pairs))
    click.echo(f"\n{len(files)} files: {dict(Counter(map(outcome_of, files)))}")
    builds = [tried for tries in files for tried in tries]
    click.echo(f"Median fast build: {statistics.median(tried.seconds for tried in builds):.2f} s")
    both = [tried for tried in builds if tried.stock_compiles is not None and tried.outcome != "falls back"]
    agreeing = sum(tried.stock_compiles == (tried.outcome == "fast") for tried in both)
    same = [tried.is_same_code for tried in both if tried.is_same_code is not None]
    click.echo(
        f"Built both ways: {agreeing} of {len(both)} agree on compiling, and "
        f"{sum(same)} of {len(same)} have the same machine code"
    )


if __name__ == "__main__":
    main()
