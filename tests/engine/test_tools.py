"""The modes `sanitize` and `profile`. With no GPU, a script stands in for NVIDIA's tools, and all else is real."""

import json
import os
import socket
import sys

import pytest

from kerneljudge import judge
from kerneljudge.contract import Case
from kerneljudge.contract.counters import unpack_report
from kerneljudge.pipeline import tool_runs
from kerneljudge.runtime.device_host import open_host
from kerneljudge.sandbox.attempts import Attempt
from kerneljudge.sandbox.promises import ATTEMPTS
from tests.samples import bare_extension, example, line_of, problem, submission
from tests.units.test_tools import TABLE, bad_read, log, race

pytestmark = pytest.mark.slow

STAND_IN = """
import json, socket, subprocess, sys
from pathlib import Path

given = json.loads(Path(__file__).with_name("given.json").read_text())
if "--import" in sys.argv:
    sys.exit(print(given["table"]))
with socket.create_server("\\0nv_target", family=socket.AF_UNIX), socket.socket(socket.AF_UNIX) as link:
    link.connect("\\0nv_target")
if given["runs"] == sys.argv[2]:
    subprocess.run(sys.argv[sys.argv.index(sys.executable):], check=True, close_fds=False)
if "--export" in sys.argv:
    Path(sys.argv[sys.argv.index("--export") + 1]).write_bytes(b"NVR" + Path("calls").read_bytes())
else:
    Path(sys.argv[sys.argv.index("--log-file") + 1]).write_text(given[sys.argv[2]])
"""
CLEAN = log("ERROR SUMMARY: 0 errors")
HIDDEN = {"cases": (Case(name="shown"), Case(name="secret", hidden=True, cpu={"ROWS": 77}))}


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """`runs` is the tool, or the set of counters, for which it also runs the submission."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("ncu", "compute-sanitizer"):
        (folder / name).write_text(f"#!{sys.executable}\n{STAND_IN}")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setattr(tool_runs, "has_tools", lambda _: True)

    def give(**given):
        (folder / "given.json").write_text(json.dumps({"runs": "", "memcheck": CLEAN, "racecheck": CLEAN} | given))

    return give


def test_a_finding_is_at_its_line_of_an_extension_and_takes_the_place_of_a_wrong_answer(stand_in):
    code = 'extern "C" void shift(float* x) {\n  x[1] = 0;\n  x[0] = x[123456];\n}'
    source = submission("return x", header=bare_extension(code) + "library = build()")
    stand_in(runs="memcheck", memcheck=log(*bad_read(7, "main.cpp", 4), "ERROR SUMMARY: 1 error"))
    result = judge(problem(), source, device="cpu", mode="sanitize")
    assert (result.verdict, result.code, result.line) == ("runtime_error", "bad_access", line_of("123456", source))
    assert result.warnings[0].startswith("Without the sanitizer, the verdict is wrong_answer.")


def test_both_sides_of_a_race_are_at_their_lines_of_a_right_file_in_a_folder(stand_in, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "submission.py").write_text(submission())
    (folder / "flip.py").write_text("first = 1\nsecond = 2\nthird = 3\n")
    stand_in(racecheck=log(*race("Error", "/scratch/flip.py", (1, 3)), *race("Warning", "flip.py", (2, 2))))
    result = judge(problem(), folder, device="cpu", mode="sanitize")
    assert (result.verdict, result.code, result.file, result.line) == ("runtime_error", "racing_write", "flip.py", 1)
    assert [(each.file, each.line) for each in result.faults] == [("flip.py", 1), ("flip.py", 3)]
    assert result.warnings[0].startswith("flip.py, line 2: A write to shared memory in flip(float *) races")


def test_a_clean_run_leaves_out_hidden_cases_and_one_that_the_tool_refuses_is_not_accepted(stand_in):
    stand_in()
    result = judge(problem(manifest=HIDDEN), submission(), device="cpu", mode="sanitize")
    assert (result.verdict, result.hints[0].code, len(result.cases)) == ("accepted", "sanitized", 1), result
    stand_in(racecheck=log("Error: Device not supported", "ERROR SUMMARY: 1 error"))
    result = judge(problem(), submission(), device="cpu", mode="sanitize")
    assert (result.verdict, "Device not supported" in result.message) == ("unsupported", True)


def test_a_profile_has_the_counters_and_the_report_of_a_second_call_in_a_shown_case(stand_in):
    stand_in(runs="detailed", table=TABLE)
    source = submission("print(len(x), file=open('calls', 'a')); return x.tanh()")
    result = judge(problem(manifest=HIDDEN), source, device="cpu", mode="profile")
    assert [(each.name, each.bound) for each in result.counters] == [("scale(float *, int)", "dram")], result
    assert (result.verdict, unpack_report(result.profile_report)) == ("accepted", b"NVR64\n64\n")


def test_what_is_missing_is_named(monkeypatch):
    assert "need a GPU" in judge(problem(), submission(), device="cpu", mode="sanitize").message
    monkeypatch.setattr(tool_runs, "has_tools", lambda _: True)
    monkeypatch.setattr(tool_runs, "find_program", lambda _: None)
    sanitized, profiled = (judge(problem(), submission(), device="cpu", mode=each) for each in ("sanitize", "profile"))
    assert (sanitized.verdict, "lacks NVIDIA's compute-sanitizer" in sanitized.message) == ("unsupported", True)
    assert (profiled.verdict, "lacks NVIDIA's ncu" in profiled.warnings[0]) == ("accepted", True)


def test_a_tools_sandbox_reaches_no_socket_of_the_hosts(tmp_path, monkeypatch):
    (private := tmp_path / "private").mkdir()
    tmp_path.chmod(0o755)
    monkeypatch.setattr("kerneljudge.runtime.private_paths.private_paths", lambda: [str(private)])
    addresses = [f"\0kerneljudge-test-{os.getpid()}", str(private / "s")]
    code = f"""
import socket
for address in {addresses!r}:
    print(socket.socket(socket.AF_UNIX).connect_ex(address) != 0)
"""
    with (
        socket.create_server(addresses[0], family=socket.AF_UNIX),
        socket.create_server(addresses[1], family=socket.AF_UNIX),
    ):
        os.chmod(addresses[1], 0o777)
        with open_host("cpu").launch(ATTEMPTS, with_device=False, readable=(str(tmp_path),), may_connect=True) as box:
            box.channel.send(Attempt(code=code))
            assert box.finish(grace_s=30).output.split() == ["True", "True"]


NAMING = """
import os, subprocess
print(subprocess.run("echo named > /proc/$$/task/$$/comm", shell=True, capture_output=True).returncode == 0)
for path in ("/proc/sys/kernel/hostname", "/proc/1/mem"):
    try:
        os.close(os.open(path, os.O_WRONLY))
    except OSError:
        print("refused")
"""


def test_a_process_that_a_tool_starts_may_name_its_threads_as_cuda_does_and_the_rest_of_proc_stays_closed():
    with open_host("cpu").launch(ATTEMPTS, with_device=False, may_connect=True) as box:
        box.channel.send(Attempt(code=NAMING))
        assert box.finish(grace_s=30).output.split() == ["True", "refused", "refused"]


DOUBLING = problem("return 2 * x", inputs="torch.randn(4096)")
READS_BESIDE = """__global__ void twice(const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float next = x[i + 1];
  y[i] = next == 12345.f ? 0 : 2 * x[i];
}
extern "C" void solution(const float* x, float* y, int rows) { twice<<<16, 256>>>(x, y); }
"""
RACES = """
from torch.utils.cpp_extension import load_inline

CUDA = '''
__global__ void twice_kernel(float* x) {
  __shared__ float tile[256];
  tile[255 - threadIdx.x] = x[blockIdx.x * 256 + 255 - threadIdx.x];
  x[blockIdx.x * 256 + threadIdx.x] = 2 * tile[threadIdx.x];
}
torch::Tensor twice(torch::Tensor x) {
  twice_kernel<<<16, 256>>>(x.data_ptr<float>());
  return x;
}
'''
kernels = load_inline("racing", "torch::Tensor twice(torch::Tensor x);", CUDA, functions="twice")

def ModelNew(x):
    return kernels.twice(x)
"""


@pytest.mark.gpu
def test_the_sanitizer_names_the_line_of_a_read_out_of_bounds():
    result = judge(DOUBLING, READS_BESIDE, filename="k.cu", device="cuda", mode="sanitize")
    assert (result.verdict, result.line) == ("runtime_error", line_of("i + 1", READS_BESIDE)), result
    assert "read of size 4" in result.message
    mended = judge(DOUBLING, READS_BESIDE.replace("i + 1", "i"), filename="k.cu", device="cuda", mode="sanitize")
    assert mended.verdict == "accepted", mended


@pytest.mark.gpu
def test_the_sanitizer_names_the_lines_of_a_race():
    result = judge(DOUBLING, RACES, device="cuda", mode="sanitize")
    assert (result.verdict, result.code.startswith("racing")) == ("runtime_error", True), result
    assert {each.line for each in result.faults} == {line_of("tile[255", RACES), line_of("2 * tile", RACES)}


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["cuda_row_in_registers.py", "triton_row_per_program.py"])
def test_a_profile_has_a_kernels_counters_and_the_report(name):
    result = judge("softmax", example(f"softmax/submissions/accepted/{name}"), device="cuda", mode="profile")
    assert (result.verdict, result.warnings) == ("accepted", []), result.message
    kernel = max(result.counters, key=lambda each: each.time_us)
    assert kernel.bound and 0 < kernel.dram <= 1 and 0 < kernel.occupancy <= 1
    assert unpack_report(result.profile_report).startswith(b"NVR")
