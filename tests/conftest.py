import gc
import os

import pytest

from tests import quick

HAS_GPU = os.path.exists("/dev/nvidiactl")


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail, rather than skip, a test that needs a GPU")
    parser.addoption("--soak", type=int, default=12, help="how many submissions or histories the random runs have")
    parser.addoption("--quick", action="store_true", help="leave out the tests that are slow, or need something slow")


def pytest_configure(config):
    gc.set_threshold(50_000)  # Collecting garbage would else take a tenth of the run.
    if config.getoption("--quick"):
        quick.turn_on()


def pytest_collection_finish():
    """What has been imported by now stays for good, so the collector need not look through it again."""
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not HAS_GPU:
        pytest.skip("needs an NVIDIA GPU")
    if item.get_closest_marker("slow"):
        quick.skip_for("several seconds")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI only GPU tests may skip, and with --require-gpu none may. With --quick any may."""
    report = yield
    is_strict = item.config.getoption("--require-gpu") or (os.environ.get("CI") and not item.get_closest_marker("gpu"))
    if report.skipped and is_strict and not item.config.getoption("--quick"):
        report.outcome, report.longrepr = "failed", f"This test may not skip here: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_settings(tmp_path_factory):
    """Keeps the tests away from the developer's login and service. KERNELJUDGE_CACHE is kept, to spare rebuilding."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    cache = os.environ.get("KERNELJUDGE_CACHE", shared / "cache")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("KERNELJUDGE_")]:
            patch.delenv(name)
        patch.setenv("KERNELJUDGE_CACHE", str(cache))
        patch.setenv("KERNELJUDGE_RANK_DISTURBED", "1")  # The tests themselves keep the machine busy.
        if not HAS_GPU:  # no test needs a quiet CPU, and taking turns on it would leave a core idle
            patch.setenv("KERNELJUDGE_LOCKS", str(base))
        patch.setenv("XDG_CONFIG_HOME", str(base / "config"))
        yield


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param
