"""The referee and player that an idle device keeps ready."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kerneljudge import judge
from kerneljudge.contract import DeviceKind, Limits, Phase
from kerneljudge.supervisor import judgement, privacy, spares, turns
from kerneljudge.supervisor.station import open_station
from kerneljudge.supervisor.stopwatch import Stopwatch
from tests.processes import eventually
from tests.samples import problem, submission


@pytest.fixture
def spare(device, monkeypatch, tmp_path):
    """Other tests' judgements must not make the device look busy. A GPU stays locked against them meanwhile."""
    station = open_station(DeviceKind(device))
    with turns.device_lock(station.facts.identity) as lock:
        if device == "cuda":
            lock.take(Stopwatch(Limits(), None, None))
        monkeypatch.setenv("KERNELJUDGE_LOCKS", str(tmp_path))
        yield spares.spare_of(station)
        spares.spare_of(station).dismiss()


@pytest.fixture
def started(monkeypatch):
    """The pairs that judgements had to start for themselves."""
    pairs, stock = [], judgement.Pair
    monkeypatch.setattr(judgement, "Pair", lambda *given: pairs.append(stock(*given)) or pairs[-1])
    return pairs


def test_a_spare_serves_one_judgement_and_changes_no_verdict(device, spare, started):
    parts = {"init": "self.layer = torch.nn.Linear(256, 256)"}
    task, right = problem("return self.layer(x)", **parts), submission("return self.layer(x)", **parts)
    spare.make()
    ready, cold = (judge(task, right, device=device) for _ in range(2))
    assert (ready.verdict, ready.warnings, len(started)) == ("accepted", cold.warnings, 1)
    assert ready.cases[0].weights == cold.cases[0].weights
    spare.make()
    wrong = judge(task, submission("return self.layer(x) * 1.001", **parts), device=device, mode="test")
    assert (wrong.verdict, len(started)) == ("wrong_answer", 1)


@pytest.mark.parametrize("change", ["memory limit", "private path", "dead"])
def test_a_spare_that_does_not_fit_has_left_before_the_judgement_prepares(device, spare, started, monkeypatch, change):
    spare.make()
    unfit, outcomes = spare._pair, {}
    if change == "private path":
        monkeypatch.setattr(privacy, "_kept", {*privacy._kept, "/usr/share/doc"})
    elif change == "dead":
        unfit.player.finish()
    task = problem(limits={"memory_mib": 9000} if change == "memory limit" else {})

    def on_phase(phase):
        outcomes[phase] = unfit.referee._outcome

    assert judge(task, submission(), device=device, mode="test", on_phase=on_phase).verdict == "accepted"
    assert (len(started), outcomes[Phase.PREPARING].killed) == (1, True)


@pytest.mark.parametrize("device", ["cpu"])
def test_no_spare_is_made_during_a_turn(spare):
    with turns.device_lock(spare._station.facts.identity) as lock:
        assert lock.take_if_idle()
        spare.make()
    assert spare._pair is None


def test_a_judgement_cuts_the_making_of_a_spare_short_and_uses_it(device, spare, started, monkeypatch):
    steps, stock, is_making = [], spares._preload, threading.Event()

    def preload(pair):
        is_making.set()
        eventually(spare._wanted.is_set)
        steps.append(stock(pair))
        return steps[-1]

    monkeypatch.setattr(spares, "_preload", preload)
    with ThreadPoolExecutor(1) as beside:
        beside.submit(spare.make)
        assert is_making.wait(60)
        result = judge(problem(), submission(), device=device, mode="test")
    assert (result.verdict, steps, started) == ("accepted", [False], [])
    assert Phase.WAITING not in result.phases_s


@pytest.mark.parametrize("device", ["cpu"])
def test_a_spare_that_dies_in_the_making_is_dropped_and_frees_the_device(spare, monkeypatch):
    stock = spares._preload
    monkeypatch.setattr(spares, "_preload", lambda pair: pair.referee.finish() and stock(pair))
    spare.make()
    with turns.device_lock(spare._station.facts.identity) as lock:
        assert (spare._pair, lock.take_if_idle()) == (None, True)
