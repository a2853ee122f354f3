"""Whatever fails under load, each acknowledged submission ends with exactly one result, and no process is left."""

import random
import secrets
import signal
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import func, select

from kerneljudge_app.store.models import Job
from tests.processes import eventually, processes_with
from tests.samples import submission
from tests.service.cluster import DISTRIBUTED, EVERYWHERE, Cluster

pytestmark = pytest.mark.slow


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as name:  # a sandbox's user cannot reach pytest's own
        yield Path(name)


def attempts_lost(cluster):
    with cluster.store.sessions() as session:
        return session.scalar(select(func.sum(Job.attempt - 1)))


@pytest.mark.parametrize("is_distributed", [True, False], ids=["distributed", "embedded"])
def test_each_fault_in_turn_loses_and_doubles_nothing(folder, is_distributed):
    with Cluster(folder, is_distributed=is_distributed) as cluster:
        with cluster.under_load():
            for fault in DISTRIBUTED if is_distributed else EVERYWHERE:
                print(fault.__name__, "after", len(cluster.acknowledged), "uploads")
                fault(cluster)
                eventually(lambda: cluster.client.wait(cluster.send()))
        assert set(cluster.outcomes().values()) == {"accepted"}
        assert attempts_lost(cluster) >= 2  # the faults struck jobs that were running


@pytest.mark.timeout(7200)
def test_faults_at_random_lose_and_double_nothing(folder, request):
    """`--soak 1000` makes it the long run."""
    chance, struck = random.Random(0), Counter()
    with Cluster(folder, is_distributed=True) as cluster:
        with cluster.under_load():
            while len(cluster.acknowledged) < request.config.getoption("--soak"):
                fault = chance.choice(DISTRIBUTED)
                print(fault.__name__, "after", len(cluster.acknowledged), "uploads")
                fault(cluster)
                struck[fault.__name__] += 1
                due = len(cluster.acknowledged) + chance.randint(4, 12 if len(cluster.acknowledged) < 12 else 50)
                eventually(lambda due=due: len(cluster.acknowledged) >= due, timeout_s=300)
        verdicts = Counter(cluster.outcomes().values())
        print(dict(verdicts), "with", attempts_lost(cluster), "attempts repeated, through", dict(struck))
        assert set(verdicts) == {"accepted"}


@pytest.mark.parametrize("is_distributed", [True, False], ids=["distributed", "embedded"])
def test_a_submission_that_kills_every_worker_ends_and_takes_no_neighbour_with_it(folder, is_distributed):
    marker = secrets.token_hex(7)
    deadly = submission("time.sleep(60)", header=f"import ctypes, time; ctypes.CDLL(None).prctl(15, b'{marker}')")
    with Cluster(folder, is_distributed=is_distributed, attempts=2, workers=1) as cluster:
        poison, *others = cluster.send(deadly), cluster.send(), cluster.send()
        for _ in range(2):
            eventually(lambda: processes_with(marker))
            cluster.end_worker(cluster.busy_worker(), signal.SIGKILL)
            eventually(lambda: not processes_with(marker))
        assert cluster.outcomes() == {poison: "judge_error", **dict.fromkeys(others, "accepted")}
