"""`kerneljudge demo`: sends example solutions to a running service, as its users would."""

import time
from pathlib import Path

import click
from sqlalchemy import Engine

from kerneljudge.cli.leaderboard import show_leaderboard
from kerneljudge.cli.submit import await_and_show
from kerneljudge.client import Client, ClientError
from kerneljudge.contract import DeviceKind, bundled_folder, load_problem
from kerneljudge_app.store import database, devices, users

_PROBLEM = "softmax"
_POLL_S = 0.5


def run_examples(engine: Engine, url: str) -> None:
    with database.sessions(engine)() as session:
        has_gpu = DeviceKind.CUDA in devices.known_devices(session)
    compiled = "cuda_row_in_registers.py" if has_gpu else "cpp_rows.py"
    examples = {
        "example-pytorch": "starters/pytorch.py",
        "example-triton": "submissions/accepted/triton_row_per_program.py",
        "example-wrong": "submissions/wrong_answer/triton_short_block.py",
        f"example-{compiled.partition('_')[0]}": f"submissions/accepted/{compiled}",
    }
    try:
        for user, example in examples.items():
            click.secho(f"\n{user} submits {_PROBLEM}/{example}", bold=True)
            _submit(url, _token(engine, user), bundled_folder() / _PROBLEM / example)
        click.secho(
            f"\nexample-reference submits the code of {_PROBLEM}/reference.py, which should score 1×", bold=True
        )
        _submit(url, _token(engine, "example-reference"), f"{load_problem(_PROBLEM).reference}\n\nModelNew = Model\n")
        with Client(url) as client:
            click.secho("\nWaiting for the times to be confirmed", bold=True)
            while client.leaderboard(_PROBLEM).confirming:
                time.sleep(_POLL_S)
            show_leaderboard(client.leaderboard(_PROBLEM))
    except ClientError as error:
        click.echo(f"The examples stopped: {error}", err=True)
        return
    click.echo(f"\nThe leaderboard is at {url}/problems/{_PROBLEM}/leaderboard")
    click.echo("Still serving. Ctrl-C stops it.")


def _token(engine: Engine, name: str) -> str:
    with database.sessions(engine).begin() as session:
        return users.issue_token(session, users.find_user(session, name) or users.add_user(session, name))


def _submit(url: str, token: str, source: Path | str) -> None:
    with Client(url, token) as client:
        await_and_show(client, client.submit(_PROBLEM, source))
