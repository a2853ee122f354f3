"""The commands, as a user types them."""

import json
import os
import socket
import subprocess
import sys
from itertools import chain

import click
import httpx
import pytest

from kerneljudge import judge
from kerneljudge.cli import main
from kerneljudge.client import Client
from kerneljudge.contract import load_problem
from tests.processes import cli, cli_in_process, free_port, serving
from tests.samples import example, problem, submission


@pytest.fixture
def files(tmp_path):
    (tmp_path / "tanh.py").write_text(problem().reference)
    (tmp_path / "broken.py").write_text(problem("1 / 0").reference)
    (tmp_path / "right.py").write_text(submission())
    (tmp_path / "hostile.py").write_text(submission(r"print('\x1b]0;title\a'); raise ValueError('[bold]\x1b[2J')"))
    return tmp_path


def test_judge_shows_progress_on_stderr_and_json_alone_on_stdout(files):
    run = cli("judge", files / "tanh.py", files / "right.py", "--device", "cpu", "--json")
    assert (run.returncode, json.loads(run.stdout)["verdict"]) == (0, "accepted")
    assert json.loads(run.stdout)["speedup"] > 0
    assert "checking the outputs...\ntiming the submission...\n" in run.stderr


@pytest.mark.slow
def test_judge_exits_by_the_verdict_and_prints_no_escapes(files):
    run = cli("judge", files / "tanh.py", files / "hostile.py", "--device", "cpu", "--mode", "test")
    assert run.returncode == 1
    assert r"runtime_error: Line 8: ValueError: [bold]\x1b[2J" in run.stdout
    assert "\x1b" not in run.stdout
    assert cli_in_process("judge", files / "broken.py", files / "right.py", "--device", "cpu").returncode == 3


def test_wrong_usage_exits_with_2_and_names_the_cause(files):
    for arguments, environment, reason in [
        (["judge", "sofmax", files / "right.py"], {}, "one of: add_rms_norm, attention"),
        (["judge", "softmax", files / "missing.py"], {}, "does not exist"),
        (["judge", files, files / "right.py"], {}, "problem.toml"),
        (["serve"], {"KERNELJUDGE_DATABASE_URL": "mysql://x"}, "KERNELJUDGE_DATABASE_URL: must look like"),
        (["user", "token", "nobody", "--data", files], {}, "There is no user named 'nobody'"),
    ]:
        run = cli_in_process(*arguments, **environment)
        assert (run.returncode, reason in run.stderr) == (2, True), run.stderr


@pytest.mark.slow
def test_serve_says_when_its_port_or_database_is_not_to_be_had(files):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Try another --port" in cli("serve", "--data", files, "--port", taken.getsockname()[1]).stderr
    run = cli("serve", "--port", 0, KERNELJUDGE_DATABASE_URL=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db")
    assert "Cannot open the database" in run.stderr
    assert "hunter2" not in run.stderr


def test_problem_list_needs_no_service():
    listed = {each["slug"]: each["difficulty"] for each in json.loads(cli("problem", "list", "--json").stdout)}
    assert (len(listed), listed["softmax"]) == (29, "easy")


def test_help_imports_neither_the_engine_nor_the_service():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "kerneljudge", "--help"], capture_output=True, text=True
    )
    assert all(f"  {verb} " in run.stdout for verb in ("judge", "serve", "submit", "user", "worker"))
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"torch", "fastapi", "sqlalchemy", "celery", "kerneljudge.pipeline", "pydantic", "httpx"}


def test_every_verb_that_answers_takes_json_and_a_shell_completes_verbs_and_problems():
    def without_json(group):
        for command in (group.get_command(None, name) for name in group.list_commands(None)):
            if isinstance(command, click.Group):
                yield from without_json(command)
            elif "as_json" not in [each.name for each in command.params]:
                yield command.name

    assert list(without_json(main)) == ["completion", "demo", "serve", "worker"]
    for typed, completed in [("lead", "leaderboard"), ("submit soft", "softmax"), ("contest stan", "standings")]:
        script = f"""eval "$(kerneljudge completion bash)"; COMP_WORDS=(kerneljudge {typed})
            COMP_CWORD={len(typed.split())}; _kerneljudge_completion kerneljudge; echo "${{COMPREPLY[@]}}" """
        search = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        assert subprocess.check_output(
            ["bash", "-c", script], env=os.environ | {"PATH": search}, text=True
        ).split() == [completed]


def test_login_submit_and_leaderboard(tmp_path):
    starter, config = example("softmax/starters/pytorch.py"), {"XDG_CONFIG_HOME": str(tmp_path / "config")}
    with serving("--data", tmp_path, "--device", "cpu", KERNELJUDGE_CONFIRMATIONS="0") as (_, url):
        token = cli("user", "add", "[red]内核", "--data", tmp_path).stdout.strip()
        refused = cli("submit", "softmax", starter, KERNELJUDGE_URL=url, KERNELJUDGE_TOKEN="kj_wrong")
        assert (refused.returncode, "The token is not valid" in refused.stderr) == (2, True)
        assert "as [red]内核 (contestant)" in cli("login", url, "--token", token, **config).stdout
        assert (tmp_path / "config/kerneljudge/login.json").stat().st_mode & 0o777 == 0o600
        run = cli("submit", "softmax", starter, **config)
        assert (run.returncode, run.stdout.startswith("accepted: ")) == (0, True)
        assert ">ModelNew<" in httpx.get(run.stderr.split()[1]).text
        assert "Anyone with that link can read the source" in " ".join(run.stderr.split())
        for encoding in ("utf-8", "ascii", "gbk"):  # of the locale
            assert "1  [red]内核" in cli("leaderboard", "softmax", PYTHONIOENCODING=encoding, **config).stdout
        # Another name for the same host is another service, as far as the saved token goes.
        elsewhere = cli("submit", "softmax", starter, KERNELJUDGE_URL=url.replace("127.0.0.1", "localhost"), **config)
        assert "needs a token" in elsewhere.stderr
    down = cli("leaderboard", "softmax", **config)
    assert (down.returncode, "Cannot reach" in down.stderr) == (3, True)


def test_the_demo_submits_the_examples_scores_the_reference_1x_and_keeps_serving(tmp_path):
    settings = {"KERNELJUDGE_CONFIRMATIONS": "1", "KERNELJUDGE_RANK_DISTURBED": ""}
    with serving("--data", tmp_path, verb="demo", **settings) as (process, url):
        printed = ""
        while "Still serving" not in printed:
            printed += process.stdout.readline() or pytest.fail(printed)
        assert (printed.count("\naccepted: "), printed.count("\nwrong_answer: ")) == (5, 1)
        first_verdict = printed.partition("\naccepted: ")[2].partition("\n")[0]
        assert "not timed" in first_verdict, "a timed verdict would wait for torch.compile"
        board = printed.partition("Leaderboard: gaussian_blur on ")[2]
        assert "example-pytorch" in board and ("example-cpp" in board or "example-cuda" in board)
        assert f"{url}/problems/gaussian_blur/leaderboard" in printed
        assert "example-pytorch" in httpx.get(f"{url}/problems/gaussian_blur/leaderboard").text
        with Client(url) as client:
            (entry,) = (
                each for each in client.leaderboard("gaussian_blur").entries if each.user == "example-reference"
            )
            result = client.submission(entry.submission_id).result
    # A busy machine can spoil any one judgement. A clock that favoured one side would spoil them all.
    source = f"{load_problem('gaussian_blur').reference}\nModelNew = Model\n"
    further = (judge("gaussian_blur", source, torch_compile=False) for _ in range(8))
    assert any(map(scores_1x, chain([result], further)))


def scores_1x(result):
    margin = max(case.timing.margin + case.baseline_timing.margin for case in result.cases if case.timing)
    return abs(result.time_us - result.baseline_us) <= margin * max(result.time_us, result.baseline_us)
