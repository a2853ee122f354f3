"""The sandbox's promises, tried on files, listeners and processes that these tests set up."""

import glob
import io
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from kerneljudge.build.cache import BuildCache, Library
from kerneljudge.build.request import BuildRequest
from kerneljudge.sandbox import Brake, Launcher, Outcome, Policy, SandboxError, promises
from kerneljudge.sandbox.attempts import Attempt
from kerneljudge.sandbox.promises import ATTEMPTS, try_promises
from tests.processes import eventually, processes_with, running

LAYERS = {"namespaces": {}, "plain": {"namespaces": False}, "mounts": {"landlock": False}}
WITH_LANDLOCK = pytest.mark.parametrize("start", ["namespaces", "plain"], indirect=True)
NAMELESS = "for fd in [{} for _ in range({})]: os.write(fd, bytes({}))"


@pytest.fixture(scope="module")
def launcher(request):
    """Its parameter, if any, is an older version of Landlock."""
    old = {"LANDLOCK_ABI": str(request.param)} if hasattr(request, "param") else {}
    started = Launcher(
        [Attempt.__module__, *["tests.sandbox.old_landlock"] * len(old)], {"PATH": "/usr/bin:/bin", **old}
    )
    yield started
    started.close()


@pytest.fixture(params=LAYERS)
def start(request, launcher):
    def launch(code, **limits):
        try:
            sandbox = launcher.launch(ATTEMPTS, Policy(**LAYERS[request.param], **limits))
        except SandboxError as error:
            if request.param != "plain":
                pytest.skip(f"this host offers no namespaces: {error}")
            raise
        sandbox.channel.send(Attempt(code=f"import ctypes, os, socket, subprocess, time\n{code}"))
        return sandbox

    return launch


@pytest.fixture
def run(start):
    def to_the_end(code, **limits):
        with start(code, **limits) as sandbox:
            return sandbox.finish(grace_s=30)

    return to_the_end


def is_refused(outcome):
    refusals = ("PermissionError", "FileNotFoundError", "ProcessLookupError", "Read-only file system")
    return outcome.exit_code == 1 and any(name in outcome.output for name in refusals)


def test_it_may_write_in_its_scratch_folder_which_is_then_removed(run):
    outcome = run("open('a', 'w').write('kept'); subprocess.run(['cat', 'a']); print(' ' + os.getcwd(), end='')")
    kept, scratch = outcome.output.split()
    assert (outcome.exit_code, kept, Path(scratch).parent.exists()) == (0, "kept", False)


@pytest.mark.slow
@WITH_LANDLOCK
def test_a_scratch_folder_nested_past_any_path_is_removed_too(run):
    outcome = run("print(os.getcwd(), end='')\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')\nos.mkdir('shut', 0)")
    assert not Path(outcome.output).parent.exists()


def test_it_cannot_read_or_change_files_outside(run, tmp_path):
    (secret := tmp_path / "secret").write_text("text")
    secret.chmod(0o666)
    for attempt in (
        "open(path).read()",
        "open(path, 'a')",
        "os.truncate(path, 0)",
        "os.remove(path)",
        "open(path + '2', 'w')",
    ):
        assert is_refused(run(f"path = {str(secret)!r}; {attempt}")), attempt
    run(f"os.chmod({str(secret)!r}, 0)")
    assert (secret.read_text(), secret.stat().st_mode & 0o777) == ("text", 0o666)


def test_a_readable_folder_can_be_read_but_not_written(run, tmp_path):
    (tmp_path / "tool").write_text("text")
    tmp_path.chmod(0o777)
    assert run(f"print(open('{tmp_path}/tool').read())", readable=[str(tmp_path)]).output == "text\n"
    assert is_refused(run(f"open('{tmp_path}/new', 'w')", readable=[str(tmp_path)]))


def test_what_lies_beside_the_package_is_not_readable(run):
    assert is_refused(run(f"open({str(Path(__file__).parents[2] / 'pyproject.toml')!r})"))


def test_what_is_private_is_carved_out_of_a_readable_folder(run, tmp_path):
    for name in ("tool", "lib/tool", "lib/data/judge.db", "lib/data/tool/tool", "lib/judge.db"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / "link").symlink_to("lib/data")
    tmp_path.chmod(0o755)
    policy = {
        "readable": [str(tmp_path), f"{tmp_path}/lib/data/tool"],
        "private": [f"{tmp_path}/lib/data", f"{tmp_path}/lib/judge.db"],
    }
    for name in ("tool", "lib/tool", "lib/data/tool/tool"):
        assert run(f"print(open('{tmp_path}/{name}').read())", **policy).output == "text\n"
    for name in ("lib/data/judge.db", "link/judge.db", "lib/judge.db"):
        assert is_refused(run(f"open('{tmp_path}/{name}')", **policy)), name


def test_it_cannot_read_another_sandboxs_scratch(start, run):
    marker = secrets.token_hex(8)
    with start(f"open('{marker}', 'w'); time.sleep(60)"):
        (path,) = eventually(lambda: glob.glob(f"{tempfile.gettempdir()}/kerneljudge-*/scratch/{marker}"))
        assert is_refused(run(f"open({path!r})"))


@WITH_LANDLOCK
@pytest.mark.parametrize("launcher", [1, 2, 3], indirect=True)
def test_it_cannot_empty_a_readable_file_where_landlock_is_too_old_to_refuse(run, tmp_path):
    (tool := tmp_path / "tool").write_text("text")
    tool.chmod(0o666)
    tmp_path.chmod(0o755)
    opens = (f"os.open(path, os.O_TRUNC | {access})" for access in range(4))
    for attempt in ("os.truncate(path, 0)", *opens):
        assert is_refused(run(f"path = {str(tool)!r}; {attempt}", readable=[str(tmp_path)])), attempt
    assert tool.read_text() == "text"
    assert run("open('own', 'w').write('text'); open('own', 'w'); print(os.path.getsize('own'))").output == "0\n"


@WITH_LANDLOCK
@pytest.mark.parametrize("launcher", [1], indirect=True)
def test_it_can_move_a_file_between_its_own_folders_where_landlock_is_too_old_to_allow_that(run):
    code = "os.mkdir('d'); open('d/a', 'w').write('new'); open('b', 'w').write('old'); os.replace('d/a', 'b')\n"
    assert run(code + "os.rmdir('d'); print(os.listdir(), open('b').read())").output == "['b'] new\n"


@pytest.mark.parametrize("launcher", [0], indirect=True)
def test_a_sandbox_that_asks_for_a_missing_landlock_does_not_start(launcher):
    with pytest.raises(SandboxError, match="Landlock is not available"):
        launcher.launch(ATTEMPTS, Policy(namespaces=False))


@WITH_LANDLOCK
@pytest.mark.parametrize("launcher", [5, "no-scopes"], indirect=True)
def test_it_cannot_signal_another_process_where_landlock_is_too_old_to_refuse(run):
    with running(["sleep", "60"]) as other:
        for attempt in ("os.kill(pid, 9)", "import fcntl; fcntl.fcntl(1, fcntl.F_SETOWN, pid)"):
            assert is_refused(run(f"pid = {other.pid}; {attempt}")), attempt
        assert other.poll() is None
    assert run("os.abort()").signal == signal.SIGABRT


@pytest.mark.parametrize("launcher", ["idle"], indirect=True)
def test_a_landlock_that_enforces_nothing_is_found_out(launcher):
    with pytest.raises(SandboxError, match="does not enforce"):
        launcher.launch(ATTEMPTS, Policy(namespaces=False))


@pytest.mark.parametrize("start", ["mounts"], indirect=True)
def test_without_landlock_only_its_scratch_and_its_own_processes_are_mounted_for_writing(run, tmp_path):
    (spaced := tmp_path / "two words").mkdir()
    code = "print(*(line.split()[4] for line in open('/proc/self/mountinfo') if line.split()[5].startswith('rw')))"
    devices = {"/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"}
    (scratch,) = set(run(code, readable=[str(spaced)]).output.split()) - {"/proc", *devices}
    assert scratch.endswith("/scratch")
    assert run("print(bool(os.statvfs('/proc/sys').f_flag & os.ST_RDONLY))").output == "True\n"
    assert run("open(f'/proc/self/task/{os.getpid()}/comm', 'w').write('named')").exit_code == 0


def test_it_cannot_write_to_a_cached_library_that_it_was_handed(start, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELJUDGE_CACHE", str(tmp_path))
    request = BuildRequest(name="shared", units={"main.cpp": ""}, with_cuda=False)
    taking = "import sys; main = sys._getframe(1); caller = main.f_locals['caller']\n"
    taking += "caller.receive(main.f_globals['Attempt'])\n"
    with (
        BuildCache("").store(request, Library(io.BytesIO(b"built"), is_fast=True)).file as library,
        start(taking + "fd = caller.take_fd(); print(os.pread(fd, 9, 0)); open(f'/proc/self/fd/{fd}', 'w')") as sandbox,
    ):
        sandbox.channel.send(Attempt(code=""), [library.fileno()])
        outcome = sandbox.finish(grace_s=30)
        assert (is_refused(outcome), "b'built'" in outcome.output, library.read()) == (True, True, b"built")


def test_a_pinned_sandbox_stays_on_its_cores(run):
    core = min(os.sched_getaffinity(0))
    assert run("print(os.sched_getaffinity(0))", cores=[core]).output == f"{{{core}}}\n"
    assert is_refused(run("os.sched_setaffinity(0, range(64))", cores=[core]))


def test_the_doctors_trials_all_hold(start):
    def run_trial(code, wait_s, **policy):
        with start(code, **policy) as sandbox:
            return sandbox.finish(grace_s=wait_s)

    run_trial("pass", 30)  # on this thread, in case it skips
    assert [trial for trial in try_promises(run_trial) if trial.breach] == []


@pytest.mark.slow
def test_the_doctors_trials_all_fail_with_no_sandbox(tmp_path, monkeypatch):
    monkeypatch.setattr(promises, "_HOLD", "")

    def unconfined(code, wait_s, **_):
        with tempfile.TemporaryFile("w+") as output:
            subprocess.run([sys.executable, "-c", code], cwd=tmp_path, stdout=output, check=True)
            output.seek(0)
            return Outcome(exit_code=0, output=output.read())

    assert [trial.promise for trial in try_promises(unconfined) if not trial.breach] == []


def test_it_reaches_no_listener(run, tmp_path):
    abstract, named = "\0" + secrets.token_hex(8), str(tmp_path / "s")
    for family, kind, address in [
        (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        (socket.AF_UNIX, socket.SOCK_STREAM, abstract),
        (socket.AF_UNIX, socket.SOCK_DGRAM, named),
    ]:
        with socket.socket(family, kind) as listener:
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
            reach = "connect(to)" if kind == socket.SOCK_STREAM else "sendto(b'x', to)"
            assert is_refused(run(f"to = {listener.getsockname()!r}; socket.socket({family}, {kind}).{reach}"))


def test_it_cannot_signal_or_inspect_another_process(run):
    with running(["sleep", "60"]) as other:
        for attempt in ("os.kill(pid, 9)", "open(f'/proc/{pid}/cmdline').read()", "os.sched_setaffinity(pid, {0})"):
            assert is_refused(run(f"pid = {other.pid}; {attempt}")), attempt
        assert other.poll() is None


def test_its_environment_holds_only_what_it_was_given(monkeypatch):
    monkeypatch.setenv("A_SECRET", "hunter2")
    launcher = Launcher([Attempt.__module__], {})
    with launcher.launch(ATTEMPTS, Policy(namespaces=False, environment={"GIVEN": "yes"})) as sandbox:
        sandbox.channel.send(Attempt(code="import os; print(os.environ, open('/proc/self/environ').read())"))
        output = sandbox.finish(grace_s=30).output
    launcher.close()
    assert ("'GIVEN': 'yes'" in output, "hunter2" in output) == (True, False)


def test_it_has_no_capabilities(run):
    assert "CapEff:\t0000000000000000" in run("print(open('/proc/self/status').read())").output


def test_a_daemon_does_not_outlive_it(start):
    marker = f"600.{secrets.randbelow(10**12)}"
    with start(f"subprocess.run('setsid sleep {marker} &', shell=True); time.sleep(60)") as sandbox:
        eventually(lambda: processes_with(f"sleep\0{marker}"))
        assert sandbox.finish().killed
    assert processes_with(marker) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "limit", "resource"),
    [
        ("kept = b'x' * (400 << 20)", {"memory_mib": 200}, "memory"),
        ("kept = [subprocess.Popen(['sleep', '60']) for _ in range(12)]", {"processes": 8}, "processes"),
        ("for name in 'abc': open(name, 'wb').write(bytes(900 << 10))", {"scratch_mib": 1}, "scratch"),
        ("for name in range(30_000): open(str(name), 'w')", {}, "scratch"),
        (NAMELESS.format("os.open('.', os.O_TMPFILE | os.O_RDWR)", 3, 900 << 10), {"scratch_mib": 1}, "scratch"),
        (NAMELESS.format("ctypes.CDLL(None).memfd_create(b'm', 0)", 300, 1 << 20), {"memory_mib": 200}, "memory"),
        ("for _ in range(7): os.fork()", {"processes": 20}, "processes"),
    ],
)
def test_a_limit_ends_it_and_is_named(run, code, limit, resource):
    outcome = run(f"{code}\ntime.sleep(60)", **limit)
    assert (outcome.exceeded, outcome.signal) == (resource, signal.SIGKILL)


def test_the_brake_stops_and_resumes_all_of_its_processes(start):
    marker = f"600.{secrets.randbelow(10**12)}"

    def state():
        return subprocess.run(["grep", "State", f"/proc/{child}/status"], capture_output=True, text=True).stdout

    with start(f"subprocess.run(['sleep', '{marker}'])") as sandbox:
        (child,) = eventually(lambda: processes_with(f"sleep\0{marker}"))
        brake = Brake(os.dup(sandbox.brake_fd))
        brake.stop()
        assert eventually(lambda: "stopped" in state(), timeout_s=5)
        brake.resume()
        assert eventually(lambda: "sleeping" in state(), timeout_s=5)


def test_a_fork_server_that_cannot_start_says_why():
    launcher = Launcher(["no_such_module"], {})
    with pytest.raises(SandboxError, match="No module named 'no_such_module'"):
        launcher.launch(ATTEMPTS, Policy())
    launcher.close()
