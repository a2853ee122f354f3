"""`kerneljudge demo`: sends example solutions to a running service, as its users would."""

import time
from pathlib import Path

import click
from sqlalchemy import Engine

from kerneljudge.cli.leaderboard import show_leaderboard
from kerneljudge.cli.progress import progress
from kerneljudge.cli.submit import await_and_show
from kerneljudge.client import Client, ClientError
from kerneljudge.contract import DeviceKind, Mode, bundled_folder, load_problem
from kerneljudge_app.store import database, devices, users

_PROBLEM = "gaussian_blur"  # A custom kernel beats its reference several times over, on a CPU as well as on a GPU.
_PYTORCH = "submissions/accepted/pytorch_sliding_windows.py"
_POLL_S = 0.5


def run_examples(engine: Engine, url: str) -> None:
    try:
        _send_examples(engine, url)
        _show_board(url)
    except ClientError as error:
        click.echo(f"The examples stopped: {error}", err=True)
        return
    click.echo(f"\nThe leaderboard is at {url}/problems/{_PROBLEM}/leaderboard")
    click.echo("Still serving. Ctrl-C stops it.")


def _send_examples(engine: Engine, url: str) -> None:
    """Those that get no time go first, because the first timed one waits for torch.compile."""

    def submit(user: str, source: Path | str, heading: str, mode: Mode = Mode.RANKED) -> None:
        click.secho(f"\n{user} {heading}", bold=True)
        if isinstance(source, Path):
            click.secho(f"problems/{_PROBLEM}/{source}", dim=True)
            source = bundled_folder() / _PROBLEM / source
        with Client(url, _token(engine, user)) as client:
            await_and_show(client, client.submit(_PROBLEM, source, mode=mode))

    submit("example-pytorch", Path(_PYTORCH), "has a PyTorch solution checked, without timing it", Mode.TEST)
    submit("example-wrong", Path("submissions/wrong_answer/pytorch_dark_edges.py"), "gets the image's edges wrong")
    submit("example-pytorch", Path(_PYTORCH), "has it timed. The first time, torch.compile is timed too")
    reference = f"{load_problem(_PROBLEM).reference}\n\nModelNew = Model\n"
    submit("example-reference", reference, "submits the reference's own code, which should score 1×")
    submit("example-triton", Path("starters/triton_plain.py"), "submits a Triton kernel")
    first_build = "The first time, it may wait a minute for the judge to build its libraries"
    if _has_gpu(engine):
        submit("example-cuda", Path("submissions/accepted/cuda_one_tile.py"), f"submits a CUDA kernel. {first_build}")
    else:
        submit("example-cpp", Path("submissions/accepted/cpp_two_passes.py"), f"submits a C++ kernel. {first_build}")


def _show_board(url: str) -> None:
    click.secho("\nEach user's best time is measured again before it is ranked", bold=True)
    with Client(url) as client, progress() as show:
        while (board := client.leaderboard(_PROBLEM)).confirming:
            show(f"times still to confirm: {board.confirming}")
            time.sleep(_POLL_S)
    show_leaderboard(board)


def _has_gpu(engine: Engine) -> bool:
    """Ask only after a verdict: until the worker has started, the service knows no device."""
    with database.sessions(engine)() as session:
        return DeviceKind.CUDA in devices.known_devices(session)


def _token(engine: Engine, name: str) -> str:
    with database.sessions(engine).begin() as session:
        return users.issue_token(session, users.find_user(session, name) or users.add_user(session, name))
