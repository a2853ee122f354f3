"""How far does a short call's time differ between processes, with no judge and no load? Needs a GPU.

Fresh processes time the same PyTorch calls one after another, each of them twice.
"""

import multiprocessing
import statistics
from collections.abc import Callable

import click
import torch
from torch import nn

from benchmarks.bursts import queued_call_us

_CALLS = 64
_MODELS: dict[str, tuple[Callable[[], nn.Module], tuple[int, int]]] = {
    "SELU, 16 x 16384": (nn.SELU, (16, 16384)),
    "Linear, group norm and SiLU, 128 x 512 x 1024": (
        lambda: nn.Sequential(nn.Linear(512, 1024), nn.GroupNorm(16, 1024), nn.SiLU()),
        (128, 512),
    ),
}


def time_twice(name: str) -> list[float]:
    make, shape = _MODELS[name]
    with torch.device("cuda"), torch.no_grad():
        model = make()
        return [queued_call_us(model, lambda: [torch.randn(shape)], _CALLS) for _ in range(2)]


@click.command(help=__doc__)
@click.option("--count", type=click.IntRange(2), default=10, show_default=True, help="Processes for each call.")
def main(count: int) -> None:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch"])
    click.echo("| Call | Times, µs | Largest / smallest: between processes | Within one, at most |\n|---|---|--:|--:|")
    for name in _MODELS:
        with context.Pool(1, maxtasksperchild=1) as pool:
            processes = pool.map(time_twice, [name] * count, chunksize=1)
        times_us = sorted(map(statistics.mean, processes))
        between, within = times_us[-1] / times_us[0], max(max(both) / min(both) for both in processes)
        click.echo(f"| {name} | {', '.join(f'{each:.2f}' for each in times_us)} | {between:.3f} | {within:.3f} |")


if __name__ == "__main__":
    main()
