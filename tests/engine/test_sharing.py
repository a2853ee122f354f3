"""Judgements that share a device and a host."""

import os
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kerneljudge import judge
from kerneljudge.contract import Limits, Phase
from kerneljudge.supervisor import Cancelled, builds, host, lock, turns
from kerneljudge.supervisor.precompile import Compilation
from kerneljudge.supervisor.stopwatch import Stopwatch
from tests.samples import bare_extension, problem, slow_extension, submission


@pytest.fixture(autouse=True)
def own_locks(request, monkeypatch, tmp_path):
    """So that other tests' judgements are not neighbours. A GPU must stay locked against them."""
    if not request.node.get_closest_marker("gpu"):
        monkeypatch.setattr(lock, "_FOLDER", tmp_path)


def check(source, **options):
    return judge(problem(), source, device="cpu", mode="test", **options)


def test_two_judgements_take_turns_on_the_device():
    events, first_has_it, second_waits = [], threading.Event(), threading.Event()

    def first(phase):
        events.append(("first", phase))
        if phase is Phase.CHECKING:
            first_has_it.set()
            second_waits.wait(60)

    def second(phase):
        events.append(("second", phase))
        if phase is Phase.WAITING:
            second_waits.set()

    with ThreadPoolExecutor() as pool:
        running = pool.submit(check, submission(), on_phase=first)
        first_has_it.wait(60)
        assert check(submission(), on_phase=second).verdict == running.result().verdict == "accepted"
    assert [phase for name, phase in events if name == "second"][1] is Phase.WAITING
    assert [name for name, phase in events if phase in (Phase.PREPARING, Phase.CHECKING)] == 2 * ["first"] + 2 * [
        "second"
    ]


def test_an_idle_device_is_used_while_a_file_builds_and_given_up_for_one_that_is_built():
    phases, is_building, cancel = [], threading.Event(), threading.Event()

    def note(phase):
        phases.append(phase)
        if phase is Phase.BUILDING:
            is_building.set()

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(check, submission(header=slow_extension("", 300) + "build()"), on_phase=note, cancel=cancel)
        try:
            is_building.wait(60)
            assert Phase.PREPARING in phases
            assert check(submission()).verdict == "accepted"
            assert not slow.done()
        finally:
            cancel.set()
        with pytest.raises(Cancelled):
            slow.result()


def test_a_judgement_that_gave_way_still_ends_in_its_verdict(device, monkeypatch):
    phases, looks, enough = [], [], 10 if device == "cuda" else 1  # a few rounds into the baseline

    def is_wanted(_):
        looks.append((Phase.BASELINE if device == "cuda" else Phase.PREPARING) in phases)
        return sum(looks) >= enough

    monkeypatch.setattr(turns.DeviceLock, "take_if_idle", lambda _: True)  # it still waits its turn
    monkeypatch.setattr(turns.DeviceLock, "is_wanted", is_wanted)
    monkeypatch.setattr(Compilation, "is_done", property(lambda self: sum(looks) >= enough and self._run.done()))
    result = judge(problem(), submission(), device=device, on_phase=phases.append)
    assert (result.verdict, len(result.cases), phases.count(Phase.PREPARING)) == ("accepted", 1, 2), result


def test_one_files_extensions_are_built_together(monkeypatch):
    both_running, run = threading.Barrier(2, timeout=60), builds.Builds._run
    monkeypatch.setattr(builds.Builds, "_run", lambda *given: both_running.wait() * 0 or run(*given))
    header = "".join(bare_extension(f"// {secrets.token_hex()}", name) + "build()" for name in ("one", "two"))
    result = check(submission(header=header.replace("ctypes.CDLL", "")))
    assert (result.verdict, [build.name for build in result.builds]) == ("accepted", ["one", "two"])


def test_a_broken_file_gets_its_own_verdict_even_if_the_problem_fails_first():
    source = submission(header=slow_extension("int broken(;", 2) + "build()")
    assert judge(problem("return 1 / 0"), source, device="cpu", mode="test").verdict == "compile_error"


KILLED = submission("os.kill(os.getpid(), 9)", header="import os")


def test_a_failure_while_the_host_ran_out_of_memory_is_judged_again_and_alone(monkeypatch):
    counts, events, neighbour_began, retry_waits = iter([0, 0, 1]), [], threading.Event(), threading.Event()
    monkeypatch.setattr(host, "memory_kills", lambda: next(counts))

    def neighbour(phase):
        if phase is Phase.STARTING:
            neighbour_began.set()
            retry_waits.wait(60)
        events.append(("neighbour", phase))

    def victim(phase):
        events.append(("victim", phase))
        if phase is Phase.WAITING:
            retry_waits.set()

    with ThreadPoolExecutor() as pool:
        other = pool.submit(check, submission(), on_phase=neighbour)
        neighbour_began.wait(60)
        result = check(KILLED, on_phase=victim)
    assert (other.result().verdict, result.verdict) == ("accepted", "runtime_error")
    assert "judged again, alone" in result.warnings[0]
    assert [name for name, phase in events if phase is Phase.CHECKING] == ["victim", "neighbour", "victim"]


def test_a_submission_cannot_ask_for_a_second_attempt(monkeypatch):
    monkeypatch.setattr(host, "memory_kills", lambda: 7)
    phases = []
    assert check(KILLED, on_phase=phases.append).verdict == "runtime_error"
    assert phases.count(Phase.CHECKING) == 1


def test_the_kernels_count_of_memory_kills_is_read(monkeypatch, tmp_path):
    (statistics := tmp_path / "vmstat").write_text("drop_slab 4\noom_kill 12\nnuma_hit 9\n")
    monkeypatch.setattr(host, "_STATISTICS", statistics)
    assert host.memory_kills() == 12


def test_builders_leave_whole_cores_to_the_timed_submission(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    monkeypatch.setattr(host, "_first_sibling", lambda thread: thread % 8)
    assert set(range(16)) - set(host.building_cores()) == {0, 8, 1, 9}


def test_of_those_waiting_for_the_device_the_one_that_began_first_gets_it(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "_FOLDER", tmp_path)
    waiting, served = threading.Semaphore(0), []
    clocks = [Stopwatch(Limits(), lambda phase: phase == "waiting" and waiting.release(), None) for _ in range(6)]

    def use(number):
        with turns.device_lock("device") as own:
            own.take(clocks[number])
            served.append(number)

    with ThreadPoolExecutor(6) as pool, turns.device_lock("device") as holder:
        assert holder.take_if_idle()
        for number in (3, 5, 0, 4, 2, 1):
            pool.submit(use, number)
            waiting.acquire()
    assert served == [0, 1, 2, 3, 4, 5]


def test_a_waiter_that_stalls_does_not_pass_an_older_one_that_came_meanwhile():
    clocks, served = [Stopwatch(Limits(), None, None) for _ in range(2)], []
    saw_itself_first, may_try = threading.Semaphore(0), [threading.Event(), threading.Event()]

    def use(number):
        def stall_and_try():
            saw_itself_first.release()
            may_try[number].wait()
            is_taken = try_device()
            may_try[0].set()
            return is_taken

        with turns.device_lock("device") as own:
            try_device, own._try_empty_device = own._try_empty_device, stall_and_try
            own.take(clocks[number])
            served.append(number)

    with ThreadPoolExecutor(2) as pool:
        for number in (1, 0):
            pool.submit(use, number)
            saw_itself_first.acquire()
        may_try[1].set()
    assert served == [0, 1]
