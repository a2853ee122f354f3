"""From upload to leaderboard, with real processes, in both ways of running."""

import os
import secrets
import shutil
import signal
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path

import httpx
import pytest
import redis

from kerneljudge.client import Client
from kerneljudge.contract.result import CLOCK_VERSION
from kerneljudge.languages import LANGUAGES
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import problems
from tests.engine.test_forms import write
from tests.processes import (
    KERNELJUDGE,
    cli_in_process,
    eventually,
    free_port,
    processes_with,
    redis_server,
    running,
    serving,
)
from tests.samples import example, problem, submission
from tests.service.store import Store

pytestmark = pytest.mark.slow

CPP = example("softmax/submissions/accepted/cpp_rows.py")


def add_user(name, *options, **environment):
    added = cli_in_process("user", "add", name, *options, **environment)
    assert added.returncode == 0, added.stderr
    (token,) = added.stdout.splitlines()
    return token


def verdict_of(url, token, slug, source, **options):
    with Client(url, token) as client:
        return client.wait(client.submit(slug, source, **options).id).result


def board(url, **query):
    return httpx.get(f"{url}/api/v1/problems/softmax/leaderboard", params=query).json()


def assert_cpp_reaches_the_board(url, token):
    with Client(url, token) as client:
        status = client.wait(client.submit("softmax", CPP).id)
        assert (status.result.verdict, status.result.clock_version) == ("accepted", CLOCK_VERSION), status.result
        (entry,) = eventually(lambda: board(url, device="cpu")["entries"])
        ranked = client.submission(status.id).confirmation or status.result
    assert (entry["rank"], entry["user"], entry["time_us"]) == (1, "alpha", ranked.time_us)
    assert "alpha" in httpx.get(f"{url}/problems/softmax").text


@contextmanager
def worker(**environment):
    with running([*KERNELJUDGE, "worker", "--device", "cpu"], env=os.environ | environment) as process:
        yield process


def sleeper(marker):
    """Takes a few seconds, and can be found among the host's processes meanwhile."""
    rename = f"import ctypes, time; ctypes.CDLL(None).prctl(15, b'{marker}')"
    return submission("time.sleep(1)\nreturn x.tanh()", header=rename)


def test_embedded_a_cpp_solution_reaches_the_board_and_outlives_a_restart(tmp_path):
    # The worker never polls, so only the server's wake-up can get the job claimed.
    settings = {"KERNELJUDGE_POLL_S": "9999", "KERNELJUDGE_CONFIRMATIONS": "1"}
    with serving("--data", tmp_path, "--device", "cpu", **settings) as (_, url):
        assert_cpp_reaches_the_board(url, add_user("alpha", "--data", tmp_path))
        before = board(url)
    assert processes_with(str(tmp_path)) == []
    with serving("--data", tmp_path, "--no-worker") as (_, url):
        assert board(url) == before


def test_distributed_a_cpp_solution_reaches_the_board_through_a_task(postgres_url):
    with redis_server() as server:
        redis_url = server.url
        # The worker never polls, so only Celery's message can get the job claimed.
        shared = {
            "KERNELJUDGE_DATABASE_URL": postgres_url,
            "KERNELJUDGE_REDIS_URL": redis_url,
            "KERNELJUDGE_POLL_S": "9999",
            "KERNELJUDGE_CONFIRMATIONS": "0",
        }
        with worker(**shared) as process, serving(**shared) as (_, url), redis.from_url(redis_url) as broker:
            eventually(lambda: any(client["cmd"] == "brpop" for client in broker.client_list()))
            assert_cpp_reaches_the_board(url, add_user("alpha", **shared))
        assert process.returncode == 0


def test_distributed_an_upload_is_judged_while_redis_is_down(postgres_url):
    nowhere = f"redis://127.0.0.1:{free_port()}/0"
    shared = {"KERNELJUDGE_DATABASE_URL": postgres_url, "KERNELJUDGE_REDIS_URL": nowhere, "KERNELJUDGE_POLL_S": "0.2"}
    with serving(**shared) as (_, url), worker(**shared):
        result = verdict_of(
            url, add_user("alpha", **shared), "softmax", example("softmax/starters/pytorch.py"), mode="test"
        )
        assert result.verdict == "accepted"


def test_each_failure_gets_its_verdict_and_the_next_submission_is_judged_as_usual(tmp_path, device):
    with serving("--data", tmp_path, "--device", device) as (_, url), Store(Settings(data=tmp_path)) as store:
        store.do(problems.publish, problem(limits={"run_s": 2}))
        token = store.token("alpha")
        for source, verdict in [
            ("def f(:", "invalid"),
            ("import torch", "invalid"),
            (submission("while True: pass"), "time_limit"),
            (submission("__import__('ctypes').string_at(0)"), "runtime_error"),
            (submission(), "accepted"),
        ]:
            assert verdict_of(url, token, "small", source, mode="test").verdict == verdict


def test_a_job_outlives_its_workers_and_no_process_does_and_only_a_kill_counts_as_a_failure(tmp_path):
    marker, environment = secrets.token_hex(7), {"KERNELJUDGE_DATA": str(tmp_path), "KERNELJUDGE_LEASE_S": "2"}
    with Store(Settings(data=tmp_path)) as store:
        store.do(problems.publish, problem())
        submitted = store.submit(slug="small", source=sleeper(marker), mode="test").public_id
        for attempt, stop in enumerate([signal.SIGTERM, signal.SIGKILL], 1):
            with worker(**environment) as process:
                eventually(lambda: processes_with(marker))
                job, _ = store.job(submitted)
                assert (job.attempt, job.failures) == (attempt, 0)
                process.send_signal(stop)
                process.wait()
                eventually(lambda: not processes_with(marker), timeout_s=10)
            assert store.job(submitted)[1] is None
        with worker(**environment):
            result = eventually(lambda: store.job(submitted)[1])
        job, _ = store.job(submitted)
        assert (result.verdict, job.attempt, job.failures) == ("accepted", 3, 1)


def test_the_embedded_worker_is_restarted_if_it_dies_and_stops_if_the_server_does(tmp_path):
    with serving("--data", tmp_path, "--device", "cpu") as (server, _):
        (first,) = processes_with(f"--embedded\0--data={tmp_path}")
        os.kill(first, signal.SIGKILL)
        eventually(lambda: set(processes_with(f"--embedded\0--data={tmp_path}")) - {first})
        server.kill()
        eventually(lambda: not processes_with(str(tmp_path)))


@pytest.mark.gpu
def test_cuda_and_triton_solutions_stand_on_the_gpus_board(tmp_path):
    folder = example("softmax/submissions/accepted")
    with serving("--data", tmp_path) as (_, url), Store(Settings(data=tmp_path)) as store:
        for name, file in {"cuda": "cuda_row_in_registers.py", "triton": "triton_row_per_program.py"}.items():
            result = verdict_of(url, store.token(name), "softmax", folder / file)
            assert (result.verdict, result.environment.device, result.warnings) == ("accepted", "cuda", []), result
        eventually(lambda: not board(url, device="cuda")["confirming"])
        print(ranked := board(url, device="cuda"))
        assert ranked["device"] == result.environment.device_name
        assert {entry["user"] for entry in ranked["entries"]} == {"cuda", "triton"}
        assert [entry["time_us"] for entry in ranked["entries"]] == sorted(
            entry["time_us"] for entry in ranked["entries"]
        )


DOUBLING_FOLDER = {
    "submission.py": "from building import kernels\n\ndef ModelNew(x):\n    return kernels.twice(x)\n",
    "building.py": "from torch.utils.cpp_extension import load\n\nkernels = load('twice', ['src/twice.cu'])\n",
    "src/factor.cuh": "constexpr float factor = 2;\n",
    "src/twice.cu": """#include <torch/extension.h>
#include "factor.cuh"

__global__ void scale(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= factor; }

torch::Tensor twice(torch::Tensor x) {
  scale<<<x.numel() / 256, 256>>>(x.data_ptr<float>());
  return x;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("twice", &twice); }
""",
}


@pytest.mark.gpu
def test_one_problem_has_a_timed_solution_in_each_form_and_each_installed_language(tmp_path):
    installed = [row.load() for row in LANGUAGES if not row.distribution or any(distributions(name=row.distribution))]
    files = {name: source for each in installed for name, source in each.self_tests.items() if name != "bare.cpp"}
    folder = write(tmp_path / "folder", DOUBLING_FOLDER)
    files["bare.cu"] = files["bare.cu"].replace("float* y) { twice", "float* y, size_t rows) { twice")
    files |= {"folder": folder, "zip": Path(shutil.make_archive(tmp_path / "mine", "zip", folder))}
    assert files.keys() >= {"pytorch", "cpp", "cuda", "bare.cu", "triton", "gluon", "nvrtc"}

    data, settings = tmp_path / "data", {"KERNELJUDGE_CONFIRMATIONS": "0", "KERNELJUDGE_UPLOADS_PER_MINUTE": "100"}
    with serving("--data", data, **settings) as (_, url), Store(Settings(data=data)) as store:
        store.do(problems.publish, problem("return 2 * x", inputs="torch.randn(4096)"))
        with Client(url, store.token("alpha", "organizer")) as client:
            names = {name: name if name == "bare.cu" else "" for name in files}
            sent = {name: client.submit("small", source, filename=names[name]) for name, source in files.items()}
            results = {name: client.wait(status.id).result for name, status in sent.items()}
    print({name: result.time_us for name, result in results.items()})
    assert {name: result.message for name, result in results.items() if not result.time_us} == {}
    assert {(result.verdict, result.environment.device) for result in results.values()} == {("accepted", "cuda")}
    assert {name for name, result in results.items() if not result.custom_kernels.ran} <= {"pytorch", "jax"}
