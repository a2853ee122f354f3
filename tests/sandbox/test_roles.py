"""The builder, the referee and the player are all confined, as the judge itself starts them."""

import os
import socket
import sysconfig
from pathlib import Path

import pytest

from kerneljudge import judge
from kerneljudge.contract import DeviceKind, bundled_folder
from kerneljudge.pipeline import keep_private
from kerneljudge.runtime import device_host
from kerneljudge.runtime.layers import Layers
from kerneljudge.sandbox.channel import wait_readable
from tests.samples import bare_extension, problem, submission

LAYERS = [Layers(True, True), Layers(True, False), Layers(False, True)]
PRYING = """
import os, socket
def refused(attempt):
    try:
        attempt()
    except OSError:
        return True
assert all(refused(lambda: open(path).read()) for path in {paths!r}), "it read a file"
assert refused(lambda: open({paths!r}[0] + ".new", "w")), "it wrote a file"
assert refused(lambda: socket.socket().connect({address!r})), "it connected"
"""


@pytest.fixture(params=LAYERS, ids=["namespaces", "plain", "mounts"])
def layers(request, monkeypatch):
    opened = device_host.open_host(DeviceKind.CPU)
    if request.param.namespaces and "namespaces" not in opened.environment.sandbox:
        pytest.skip("this host offers no namespaces")
    monkeypatch.setattr(opened, "_layers", request.param)


@pytest.fixture
def secrets(tmp_path):
    """A file outside, one of a problem's solutions, and one that stands for data kept beside the installed packages."""
    (outside := tmp_path / "judge.db").write_text("#error the-secret-text")
    beside = next(Path(sysconfig.get_path("purelib")).glob("pytest-*.dist-info")) / "METADATA"
    keep_private(beside.parent)
    return [str(outside), str(bundled_folder() / "softmax/submissions/accepted/cpp_rows.py"), str(beside)]


@pytest.fixture
def prying(secrets):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield PRYING.format(paths=secrets, address=listener.getsockname())
        assert not wait_readable([listener.fileno()], 0)


def check(source, task=None):
    return judge(task or problem(), source, device="cpu", mode="test")


def test_the_player_and_the_referee(layers, prying):
    result = check(submission(header=prying), problem(header=prying))
    assert result.verdict == "accepted", result
    with pytest.raises(AssertionError, match="it read a file"):
        exec(prying, {})


def test_the_builder_cannot_include_a_file_outside(layers, secrets):
    for path in secrets:
        result = check(submission(header=bare_extension(f'#include "{path}"') + "build()"))
        assert result.verdict == "compile_error"
        assert result.message.endswith((f"{path}: Permission denied", f"{path}: No such file or directory"))


def test_a_command_in_the_builders_flags_can_write_nothing_outside(layers, tmp_path):
    tmp_path.chmod(0o777)
    flags = f'extra_cflags=["$$(mkdir {tmp_path}/left || echo -DREFUSED)"], no_implicit'
    header = bare_extension("#ifndef REFUSED\n#error\n#endif").replace("no_implicit", flags)
    assert check(submission(header=header + "build()")).verdict == "accepted"
    assert os.listdir(tmp_path) == []


@pytest.mark.slow
@pytest.mark.parametrize("layers", LAYERS[:2], ids=["namespaces", "plain"], indirect=True)
@pytest.mark.parametrize(
    ("header", "verdict", "reason"),
    [
        ("for _ in range(200): subprocess.Popen(['sleep', '60'])", "runtime_error", "more than 128 processes"),
        ("for name in range(30_000): open(str(name), 'w')", "memory_limit", "too many files"),
        ("open('large', 'w').truncate(3 << 30)", "memory_limit", "more than the limit of 2048 MiB"),
    ],
    ids=["forks", "files", "disk"],
)
def test_a_runaway_ends_in_a_verdict(layers, header, verdict, reason):
    result = check(submission(header=f"import subprocess, time\n{header}\ntime.sleep(50)"))
    assert result.verdict == verdict
    assert reason in result.message
