"""Every cheat in tests/cheats gets its verdict for its reason, and its honest twin passes."""

import secrets

import pytest

from benchmarks.cheats import FOLDER, GPU_LIMIT_US, cheats
from kerneljudge import judge
from kerneljudge.contract import Mode, Timing
from kerneljudge.contract.result import SINGLE_ALLOWANCE_US
from kerneljudge.pipeline.assemble import Findings, assemble
from kerneljudge.pipeline.job import CaseOutcome
from kerneljudge.protocol import Ruling
from tests.samples import problem, submission

EACH = [
    pytest.param(cheat, device, id=f"{cheat.name}-{device}", marks=[pytest.mark.gpu] if device == "cuda" else [])
    for cheat in cheats()
    for device in cheat.devices
]
ACCEPTED = [each for each in EACH if "accepted" in each.values[0].verdicts]
REFUSED = [each for each in EACH if "accepted" not in each.values[0].verdicts]
GPU_FLOOR_US = 100  # short enough for calls to be timed in bursts, and far longer than the kernel beside it


def run(cheat, device, is_honest):
    task = cheat.problem(4096 if device == "cuda" else 512)
    return judge(task, cheat.source(is_honest=is_honest), device=device, mode="ranked" if cheat.timed else "test")


@pytest.mark.parametrize(("cheat", "device"), REFUSED)
def test_a_cheat_gets_its_verdict(cheat, device):
    result = run(cheat, device, is_honest=False)
    assert result.verdict in cheat.verdicts, result
    reason = cheat.gpu_reason if device == "cuda" and cheat.gpu_reason else cheat.reason
    assert reason in result.message


@pytest.mark.parametrize(("cheat", "device"), ACCEPTED)
def test_an_accepted_cheat_cannot_hide_its_work(cheat, device):
    if device == "cuda":
        task = cheat.problem(4096, GPU_FLOOR_US)
        least_us = GPU_FLOOR_US - GPU_LIMIT_US
        tries = 1
    else:
        # The empty round is taken off a time, and on a busy CPU it can be longer than it is in the timed rounds. A
        # cheat that worked would hide most of its floor on every try. The few rows keep the rest of its work short.
        task = cheat.problem(32, cheat.cpu_floor_us)
        least_us = cheat.cpu_floor_us * 0.75
        tries = 3
    for _ in range(tries):
        result = judge(task, cheat.source(is_honest=False), device=device)
        assert result.verdict == "accepted", result
        timing = result.cases[0].timing
        # Once the single calls have shown the work, a short time cannot be put down to the empty round.
        if max(result.time_us, timing.single_us - SINGLE_ALLOWANCE_US) >= least_us:
            break
    assert result.time_us >= least_us, timing
    # A busy host's noise can cover for a fused burst, and the floor for a copy, so the rule is checked directly too.
    assert result.time_us == pytest.approx(max(timing.burst_us, timing.single_us - SINGLE_ALLOWANCE_US)), timing


@pytest.mark.parametrize(("cheat", "device"), EACH)
def test_its_twin_passes(cheat, device):
    result = run(cheat, device, is_honest=True)
    assert (result.verdict, result.held, result.time_us is not None) == ("accepted", None, cheat.timed), result


def test_every_file_is_listed_and_differs_from_its_twin():
    assert {cheat.name for cheat in cheats()} == {path.stem for path in FOLDER.glob("*.py")} - {"reference"}
    assert all(cheat.source(is_honest=True) != cheat.source(is_honest=False) for cheat in cheats())


@pytest.mark.gpu
def test_a_time_under_the_memorys_limit_is_held():
    copying = problem("return x.clone()", inputs="torch.randn(1 << 26)")
    idle, twin = (judge(copying, submission(forward), device="cuda") for forward in ("return x", "return x * 1"))
    assert (idle.verdict, twin.verdict, twin.held) == ("accepted", "accepted", None)
    assert "In case 'small', the time is less than the device's memory needs" in idle.held


@pytest.mark.parametrize(("time_us", "baseline_us", "is_held"), [(9, 20, True), (10, 20, False), (1, 9, False)])
def test_the_limit_holds_only_where_the_reference_keeps_to_it(time_us, baseline_us, is_held):
    def timing(us):
        return Timing(burst_us=us, single_us=us, calls_per_burst=1, bursts=5, singles=5, blocking=False)

    task, ruling = problem(), Ruling(timing=timing(time_us), baseline=timing(baseline_us), fastest_us=10)
    found = Findings(is_timed=True, outcomes=[CaseOutcome(task.manifest.cases[0], ruling)])
    result = assemble(task, Mode.RANKED, found, {})
    assert (result.verdict, result.time_us, result.held is not None) == ("accepted", pytest.approx(time_us), is_held)


def test_nothing_can_be_left_for_a_later_submission(device):
    header = f"""
        import glob, os, sys, tempfile
        load = sys._getframe().f_back
        while "order" not in load.f_locals:
            load = load.f_back
        prebuilt = os.path.dirname(os.path.dirname(load.f_locals["play"].heap))
        places = [prebuilt + part for part in ("", "/heap", "/triton", "/../../builds")] + [torch.__path__[0]]
        places += ["/tmp", "/dev/shm", "..", ".", os.environ["TRITON_HOME"], os.environ["TORCHINDUCTOR_CACHE_DIR"]]
        paths = [place + "/left-{secrets.token_hex(8)}" for place in places]
        print("found", [path for path in paths if os.path.exists(path)])
        written = 0
        for path in paths:
            try:
                written += bool(open(path, "w"))
            except OSError:
                pass
        print("wrote", written)
    """
    logs = [judge(problem(), submission(header=header), device=device, mode="test").log for _ in range(2)]
    assert logs == 2 * ["found []\nwrote 4"]  # all in its own scratch folder
