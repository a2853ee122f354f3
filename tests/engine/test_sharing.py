"""Judgements that share a device and a host, and problems that stay prepared between them."""

import os
import secrets
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from kerneljudge import judge
from kerneljudge.batches import local
from kerneljudge.batches.local import run_locally
from kerneljudge.contract import Limits, Phase
from kerneljudge.contract.batch import Item
from kerneljudge.devices import backends
from kerneljudge.pipeline import Cancelled, api, builds, cases
from kerneljudge.pipeline.case_run import CaseAttempt
from kerneljudge.runtime import fallbacks, scheduler
from kerneljudge.runtime.device_host import open_host
from kerneljudge.runtime.policy import Request
from kerneljudge.runtime.stopwatch import Stopwatch
from kerneljudge.sandbox import usage
from tests.processes import children_of, eventually
from tests.samples import bare_extension, problem, slow_extension, submission

ENDLESS = submission("while True: pass")


def fresh(forward="return x.tanh()", **parts):
    """A problem that no other test has prepared."""
    return problem(forward, **parts | {"header": f"# {secrets.token_hex()}\n{parts.get('header', '')}"})


def check(source, task=None, device="cpu", **options):
    return judge(task or problem(), source, device=device, **{"mode": "test"} | options)


def phases_of(task, source=None, **options):
    phases = []
    result = check(source or submission(), task, on_phase=phases.append, **options)
    return result, phases


@contextmanager
def on_the_device(source, device="cpu", task=None, **options):
    """A judgement that has begun to check its submission, and is cancelled afterwards if it has not ended."""
    is_checking, cancel = threading.Event(), threading.Event()

    def note(phase):
        if phase is Phase.CHECKING:
            is_checking.set()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(check, source, task or fresh(), device, on_phase=note, cancel=cancel, **options)
        try:
            assert is_checking.wait(120)
            yield running
        finally:
            cancel.set()


def test_a_problem_is_prepared_once_whatever_its_submissions_do(device, own_gpu):
    task = fresh()
    forwards = {
        "return x.tanh()": "accepted",
        "return x.sin()": "wrong_answer",
        "return x[1:]": "wrong_answer",
        "import os; os._exit(3)": "runtime_error",
        "return x.tanh() + 0": "accepted",
    }
    judged = [phases_of(task, submission(forward), device=device, mode="ranked") for forward in forwards]
    assert [result.verdict for result, _ in judged] == list(forwards.values())
    later = {phase for _, phases in judged[2:] for phase in phases}  # the first also measures the device
    assert Phase.PREPARING not in later


def test_a_submission_finds_nothing_of_the_last_one_in_the_arena(device, own_gpu):
    arena = "import gc\nfrom kerneljudge.player.calls import Caller\n"
    arena += "(side,) = (each._side for each in gc.get_objects() if type(each) is Caller)\n"
    arena += "print(int(side.arena[-64:].sum()))\nside.arena[-64:] = 7"
    task = fresh()
    logs = [check(submission(init=arena), task, device).log for _ in range(2)]
    assert logs == ["0", "0"]


@pytest.mark.parametrize(("is_trusted", "is_prepared_again"), [(True, False), (False, True)])
def test_only_a_trusted_reference_stays_from_one_owner_to_the_next(is_trusted, is_prepared_again):
    task = fresh()
    for owner in ("ada", "bo"):
        phases_of(task, owner=owner, trusted_problem=is_trusted)
    _, phases = phases_of(task, owner="ada", trusted_problem=is_trusted)
    assert (Phase.PREPARING in phases) is is_prepared_again


def test_a_prepared_problem_is_renewed_in_time(monkeypatch):
    task = fresh()
    check(submission(), task)
    monkeypatch.setattr(scheduler, "_RENEWAL_S", 0)
    eventually(lambda: not open_host("cpu").scheduler._parked)
    monkeypatch.undo()
    assert Phase.PREPARING in phases_of(task)[1]


def test_only_the_first_of_those_who_wait_prepares_an_unsound_problem():
    task = fresh("return x * 0", header="import time; time.sleep(1)")
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda _: phases_of(task), range(3)))
    assert [(result.verdict, result.unsound) for result, _ in found] == [("judge_error", True)] * 3
    assert sum(Phase.PREPARING in phases for _, phases in found) == 1


@pytest.mark.gpu
def test_only_the_first_of_those_who_wait_finds_out_that_a_family_breaks_the_reference():
    forward = "return torch.nn.functional.binary_cross_entropy(x, x.flip(0), reduction='none')"
    task = fresh(forward, inputs="torch.rand(1024, 256)", manifest={"families": ["signs"]})
    before = fallbacks.counts().get("family", 0)
    with ThreadPoolExecutor(3) as pool:
        verdicts = list(pool.map(lambda _: check(submission(forward), task, "cuda").verdict, range(3)))
    assert (verdicts, fallbacks.counts()["family"]) == (["accepted"] * 3, before + 1)


def test_a_referee_that_died_meanwhile_costs_no_verdict():
    task = fresh()
    check(submission(), task)
    open_host("cpu").scheduler._parked[-1].resident.referee.finish()
    assert check(submission(), task).verdict == "accepted"


def kill_the_wardens():
    for warden in children_of(open_host("cpu")._launcher._server._process.pid):
        with suppress(ProcessLookupError):
            os.kill(warden, signal.SIGKILL)


@pytest.mark.parametrize("owner", ["ada", "bo"], ids=["reused", "evicted"])
def test_an_idle_problem_whose_wardens_were_killed_costs_no_verdict(owner):
    task = fresh()
    check(submission(), task, owner="ada")
    kill_the_wardens()
    assert check(submission(), task, owner=owner).verdict == "accepted"


def test_a_problem_whose_wardens_are_killed_as_it_is_renewed_leaves_the_device_free(monkeypatch):
    leave = scheduler.Scheduler._leave
    monkeypatch.setattr(scheduler.Scheduler, "_leave", lambda *given: kill_the_wardens() or leave(*given))
    # If the problem were prepared while the file compiles, the compiler's warden would be killed too.
    monkeypatch.setattr("kerneljudge.pipeline.judgement.prepare_case", lambda *_, **__: None)
    monkeypatch.setattr(scheduler, "_RENEWAL_S", 0)
    assert check(submission(), fresh()).verdict == "accepted"
    assert open_host("cpu").scheduler.is_idle


def test_a_device_is_not_kept_by_a_process_that_cannot_start_its_watcher(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    device = scheduler.Scheduler("unwatched", open_host("cpu").scheduler.room)
    request = Request(owner="ada", problem=None, memory_bytes=0)
    with pytest.raises(RuntimeError, match="new thread"), device.visit(request, Stopwatch(Limits(), None, None)):
        pass
    assert not device._lock.is_mine


def test_one_owners_submissions_are_checked_side_by_side_and_another_owner_waits():
    with on_the_device(ENDLESS) as endless, ThreadPoolExecutor(1) as pool:
        assert check(submission(), fresh()).verdict == "accepted"
        phases, cancel = [], threading.Event()
        other = pool.submit(check, submission(), owner="bo", on_phase=phases.append, cancel=cancel)
        eventually(lambda: Phase.WAITING in phases)
        time.sleep(0.3)
        assert not (endless.done() or Phase.CHECKING in phases)
        cancel.set()
        with pytest.raises(Cancelled):
            other.result()


def test_a_neighbour_is_stopped_while_a_submission_is_timed_and_is_not_charged_for_that():
    ticking = """
    import time
    longest, last = 0, time.time()
    while longest < 1.5:
        time.sleep(0.01)
        longest, last = max(longest, time.time() - last), time.time()
    """
    slow = submission("time.sleep(0.1)\nreturn x.tanh()", header="import time")
    with on_the_device(submission(init=ticking)) as neighbour:
        assert check(slow, fresh(), mode="ranked").verdict == "accepted"
        stopped = neighbour.result(60)
    assert stopped.verdict == "accepted"
    assert stopped.phases_s[Phase.WAITING] > 1.5


def test_an_upload_waits_only_for_the_endless_files_that_are_already_running():
    task, cancel, seen = fresh(limits={"run_s": 2}), threading.Event(), []
    options = {"trusted_problem": True, "cancel": cancel}

    def send(source, owner):
        return check(source, task, owner=owner, on_phase=lambda phase: seen.append((owner, phase)), **options)

    with ThreadPoolExecutor(6) as pool:
        for _ in range(6):
            pool.submit(send, ENDLESS, "ada")
        eventually(lambda: len(open_host("cpu").scheduler._waiting) >= 4)
        verdict = send(submission(), "bo").verdict
        cancel.set()
    meanwhile = seen[seen.index(("bo", Phase.WAITING)) : seen.index(("bo", Phase.CHECKING))]
    assert verdict == "accepted"
    assert meanwhile.count(("ada", Phase.CHECKING)) <= 1  # one that was being prepared when the upload came


def test_a_call_that_hangs_is_cut_off_long_before_the_limit_on_running(monkeypatch):
    monkeypatch.setattr(backends.Cpu, "hang_share", 0.01)
    monkeypatch.setattr("kerneljudge.pipeline.case_run._SLOWEST_OVER_REFERENCE", 1)
    result = check(ENDLESS, fresh())
    assert result.verdict == "time_limit"
    assert "One call was still running after" in result.message
    assert result.phases_s[Phase.CHECKING] < 30


def test_compiling_on_the_device_gives_way_to_another_owner(monkeypatch):
    monkeypatch.setattr(cases, "CaseAttempt", lambda **given: CaseAttempt(**given, compiling_s=0.2))
    late = submission("build() if x.sum().item() else None\nreturn x.tanh()", header=slow_extension("", 300))
    before = fallbacks.counts().get("compiling", 0)
    with on_the_device(late) as compiling:
        assert check(submission(), owner="bo").verdict == "accepted"
        assert not compiling.done()
    assert fallbacks.counts()["compiling"] > before


def test_a_referee_that_crashes_changes_no_other_verdict():
    crashing = fresh("os._exit(1)", header="import os")
    waiting = submission(init="import time; time.sleep(3)")
    with on_the_device(waiting) as neighbour, ThreadPoolExecutor(1) as pool:
        crashed = pool.submit(check, submission(), crashing)
        assert (neighbour.result().verdict, crashed.result().verdict) == ("accepted", "judge_error")


def test_a_lack_of_memory_beside_a_neighbour_is_judged_again_alone(device, own_gpu):
    check(submission(), fresh(), device)
    with on_the_device(submission(init="import time; time.sleep(2)"), device) as neighbour:
        short = check(submission("raise torch.OutOfMemoryError('out of memory')"), fresh(), device)
        assert (short.verdict, neighbour.result().verdict) == ("memory_limit", "accepted")
    assert any("judged again, alone" in warning for warning in short.warnings)


SPINNING = "torch.cuda._sleep(12_000_000_000)"  # about six seconds
HOARDING = """
import time
self.hoard = torch.empty(torch.cuda.mem_get_info()[0] - (300 << 20), dtype=torch.uint8, device="cuda")
time.sleep(5)
del self.hoard
torch.cuda.empty_cache()
"""


@pytest.mark.gpu
@pytest.mark.parametrize("init", [SPINNING, HOARDING], ids=["leaves work", "takes the memory"])
def test_a_neighbour_changes_no_verdict_and_no_time(init, own_gpu):
    task = fresh(inputs="torch.randn(32768, 1024)")
    alone = check(submission(), task, "cuda", mode="ranked")
    with on_the_device(submission(init=init), "cuda"):
        time.sleep(0.5)
        beside = check(submission(), task, "cuda", mode="ranked")
    assert (beside.verdict, beside.disturbance) == ("accepted", None), beside
    assert beside.time_us == pytest.approx(alone.time_us, rel=0.03)


@pytest.mark.parametrize("mishap", [lambda: None, kill_the_wardens], ids=["sound", "killed"])
def test_another_process_gets_the_device_from_one_that_keeps_a_problem_prepared(mishap):
    check(submission(), fresh())
    mishap()
    code = "from kerneljudge.runtime.locks import DeviceLock\nimport time\nlock = DeviceLock('cpu')\n"
    code += "while not lock.try_take(): time.sleep(0.01)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60, cwd=Path(__file__).parents[2])
    assert not open_host("cpu").scheduler._parked


def test_a_problem_is_prepared_while_its_file_builds_and_the_device_is_not_held_meanwhile():
    phases, cancel = [], threading.Event()
    source = submission(header=slow_extension("", 300) + "build()")
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(check, source, fresh(), on_phase=phases.append, cancel=cancel)
        try:
            eventually(lambda: Phase.BUILDING in phases)
            assert Phase.PREPARING in phases
            assert check(submission(), owner="bo").verdict == "accepted"
            assert not slow.done()
        finally:
            cancel.set()
        with pytest.raises(Cancelled):
            slow.result()


def test_one_files_extensions_are_built_together(monkeypatch):
    both_running, run = threading.Barrier(2, timeout=60), builds.Builds._run
    monkeypatch.setattr(builds.Builds, "_run", lambda *given: both_running.wait() * 0 or run(*given))
    header = "".join(bare_extension(f"// {secrets.token_hex()}", name) + "build()" for name in ("one", "two"))
    result = check(submission(header=header.replace("ctypes.CDLL", "")))
    assert (result.verdict, [build.name for build in result.builds]) == ("accepted", ["one", "two"])


def test_a_broken_file_gets_its_own_verdict_even_if_the_problem_fails_first():
    source = submission(header=slow_extension("int broken(;", 2) + "build()")
    assert check(source, problem("return 1 / 0")).verdict == "compile_error"


KILLED = submission("os.kill(os.getpid(), 9)", header="import os")


@pytest.mark.parametrize(("counts", "attempts"), [([0, 1], 2), ([7, 7], 1)])
def test_a_failure_is_judged_again_only_if_the_host_ran_out_of_memory(monkeypatch, counts, attempts):
    monkeypatch.setattr(api, "memory_kills", iter(counts).__next__)
    result, phases = phases_of(problem(), KILLED)
    assert (result.verdict, phases.count(Phase.CHECKING)) == ("runtime_error", attempts)
    assert any("judged again, alone" in warning for warning in result.warnings) is (attempts == 2)


def test_the_kernels_count_of_memory_kills_is_read(monkeypatch, tmp_path):
    (statistics := tmp_path / "vmstat").write_text("drop_slab 4\noom_kill 12\nnuma_hit 9\n")
    monkeypatch.setattr(usage, "_STATISTICS", statistics)
    assert usage.memory_kills() == 12


def test_builders_leave_whole_cores_to_the_timed_submission(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    monkeypatch.setattr(backends, "_first_sibling", lambda thread: thread % 8)
    assert set(range(16)) - set(backends.NvidiaGpu("0").building_cores()) == {0, 8, 1, 9}


def test_a_local_batch_uses_every_gpu_and_keeps_each_problem_on_one(monkeypatch):
    result, places, both = check(submission()), {}, threading.Barrier(2, timeout=60)
    monkeypatch.setattr(backends, "visible_gpus", lambda: ["GPU-a", "GPU-b"])
    monkeypatch.setattr("kerneljudge.describe_device", lambda _: result.environment, raising=False)
    monkeypatch.setattr(local, "_threads_for", lambda *_: 1)

    def note(task, source, *, device, **_):
        places.setdefault(task.reference, set()).add(device)
        both.wait()
        return result

    monkeypatch.setattr("kerneljudge.judge", note, raising=False)
    references = [fresh().reference for _ in range(4)]
    items = [Item(name=f"{at}", source="x", reference=references[at // 3]) for at in range(12)]
    assert sorted(int(line.name) for line in run_locally(items)) == list(range(12))
    assert sorted(map(sorted, places.values())) == 2 * [["cuda:0"]] + 2 * [["cuda:1"]]
    assert backends.find_backend("cuda:1") == backends.NvidiaGpu("GPU-b")
    with pytest.raises(backends.NoGpu, match="cuda:1"):
        backends.find_backend("cuda:2")
