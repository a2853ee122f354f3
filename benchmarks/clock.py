"""Is the referee's clock right? Needs a GPU.

It sets the judge's burst time against CUDA events round the same captured burst in one process that trusts itself.
"""

import contextlib
import sys
import tempfile
from dataclasses import dataclass

import click
import torch

import kerneljudge
from benchmarks.bursts import captured_call_us
from kerneljudge.contract import Case, Manifest, Problem, Timing, bundled_folder
from kerneljudge.reference import run_as_module

_RELATIVE_LIMIT, _ABSOLUTE_LIMIT_US = 0.02, 0.5


@dataclass(frozen=True)
class Kernel:
    slug: str
    file: str
    sizes: dict[str, int]

    def __str__(self) -> str:
        language = self.file.rpartition("/")[2].removesuffix(".py").partition("_")[0]
        return f"{self.slug}, {language}, {' x '.join(map(str, self.sizes.values()))}"

    @property
    def source(self) -> str:
        return (bundled_folder() / self.slug / self.file).read_text()

    @property
    def problem(self) -> Problem:
        manifest = Manifest(title=self.slug, torch_compile=False, cases=(Case(name="case", gpu=dict(self.sizes)),))
        return Problem(slug=self.slug, manifest=manifest, reference=kerneljudge.load_problem(self.slug).reference)


def _softmax(rows: int) -> Kernel:
    return Kernel("softmax", "submissions/accepted/triton_row_per_program.py", {"ROWS": rows, "COLS": 4096})


def _matmul(m: int, k: int, n: int) -> Kernel:
    return Kernel("matmul_relu", "starters/pytorch.py", {"M": m, "K": k, "N": n})


KERNELS = [*map(_softmax, (192, 1024, 6144, 16384)), _matmul(8192, 512, 2048), _matmul(4096, 4096, 4096)]


def judged(kernel: Kernel) -> Timing:
    result = kerneljudge.judge(kernel.problem, kernel.source, device="cuda")
    timing = result.cases[0].timing if result.cases else None
    if timing is None or not timing.captured:
        raise click.ClickException(f"{kernel} was not timed in captured bursts: {result.message}\n{result.log}")
    return timing


def own_burst_us(kernel: Kernel, calls: int) -> float:
    reference = run_as_module("reference.py", kernel.problem.reference)
    vars(reference).update(kernel.sizes)
    with torch.device("cuda"), torch.no_grad():
        model = run_as_module("submission.py", kernel.source).ModelNew(*reference.get_init_inputs())
        return captured_call_us(model, reference.get_inputs, calls)


@click.command(help=__doc__)
def main() -> None:
    environment = kerneljudge.describe_device("cuda")
    click.echo(f"{environment.device_name}, driver {environment.driver}, PyTorch {environment.versions['torch']}\n")
    # All the judging comes first, while this process has no context on the GPU.
    timings = [judged(kernel) for kernel in KERNELS]
    holds = []
    click.echo("| Kernel | Calls a burst | Own events, µs | Judge's burst, µs | Ratio | Judge's single call, µs |")
    click.echo("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for kernel, timing in zip(KERNELS, timings, strict=True):
            own_us = own_burst_us(kernel, timing.calls_per_burst)
            holds.append(abs(timing.burst_us - own_us) <= max(_RELATIVE_LIMIT * own_us, _ABSOLUTE_LIMIT_US))
            figures = f"{own_us:.2f} | {timing.burst_us:.2f} | {timing.burst_us / own_us:.3f} | {timing.single_us:.2f}"
            click.echo(f"| {kernel} | {timing.calls_per_burst} | {figures} |")
    click.echo(f"\n{sum(holds)} of {len(holds)} rows are within their limits (2% or 0.5 µs).")
    sys.exit(0 if all(holds) else 1)


if __name__ == "__main__":
    main()
