"""One worker for each of a host's GPUs."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, suppress

import click

from kerneljudge.devices.nvml import mig_gpus
from kerneljudge_app.ops.shutdown import Stop
from kerneljudge_app.ops.worker_process import kept_worker


def run_fleet(gpus: str, options: Sequence[str]) -> None:
    stop = Stop()
    with suppress(KeyboardInterrupt), ExitStack() as workers:
        for gpu in dict.fromkeys(_all_gpus() if gpus == "all" else map(str.strip, gpus.split(","))):
            workers.enter_context(kept_worker(options, CUDA_VISIBLE_DEVICES=gpu))
            click.echo(f"A worker is judging on GPU {gpu}.")
        stop.interrupt_no_more()
        stop.wait()


def _all_gpus() -> list[str]:
    """By UUID, since nvidia-smi and CUDA can number them differently."""
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return [gpu.strip() for gpu in visible.split(",")]
    if split := mig_gpus():
        return list(split)
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    with suppress(OSError, subprocess.CalledProcessError):
        if found := subprocess.run(command, capture_output=True, text=True, check=True).stdout.split():
            return found
    raise click.ClickException("nvidia-smi lists no GPU on this host.")
