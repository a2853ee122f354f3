"""The `worker` verb. Its imports wait until it runs, so that the client alone can list it."""

from pathlib import Path

import click

from kerneljudge.cli import options
from kerneljudge.cli.extras import needs_extra


@click.command()
@options.data
@options.worker_devices
@click.option(
    "--slots",
    type=click.IntRange(1, 64),
    help="Judgements at once. They take turns on the device.  [default: 1, or with a GPU the cores, up to 32]",
)
@click.option("--gpus", metavar="all|0,1", help="Run one worker for each of these GPUs, and restart any that dies.")
@options.allow_escape
@click.option("--check", is_flag=True, help="Judge nothing, and exit with 0 if this host has a worker that is working.")
@click.option("--quiet", is_flag=True, help="Log only warnings and errors.")
@click.option("--embedded", is_flag=True, hidden=True, help="Say when ready, wake on input, and stop at its end.")
def worker(
    data: Path | None,
    devices: tuple[str, ...],
    slots: int | None,
    gpus: str | None,
    allow_sandbox_escape: bool,
    check: bool,
    quiet: bool,
    embedded: bool,
) -> None:
    """Judge the service's submissions.

    A worker has one GPU: the first in CUDA_VISIBLE_DEVICES, unless --gpus is given. It finds the service by
    KERNELJUDGE_DATABASE_URL and KERNELJUDGE_REDIS_URL.
    """
    with needs_extra("worker"):
        from kerneljudge_worker.fleet import run_fleet
        from kerneljudge_worker.main import check_host, run_worker
    if check:
        check_host(data)
    elif gpus:
        given = {"--data": data, "--slots": slots}
        flags = {"--quiet": quiet, "--allow-sandbox-escape": allow_sandbox_escape}
        passed_on = [f"{name}={value}" for name, value in given.items() if value] + [
            name for name in flags if flags[name]
        ]
        run_fleet(gpus, [*passed_on, *(f"--device={device}" for device in devices)])
    else:
        run_worker(data, devices, slots, quiet=quiet, allow_escape=allow_sandbox_escape, embedded=embedded)
