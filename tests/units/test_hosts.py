"""Hosts that differ from this one. Their drivers, quotas and file systems are imitated."""

import errno
import fcntl
import os
import sys
from types import SimpleNamespace

import pynvml
import pytest

from kerneljudge import languages, quotas
from kerneljudge.build import toolchain
from kerneljudge.contract.uploads import read_submission
from kerneljudge.devices import backends, fitness, nvml
from kerneljudge.runtime import layers, locks
from kerneljudge.sandbox import Launcher, Policy, cgroups, libc, syscalls, usage
from kerneljudge.sandbox.attempts import Attempt
from kerneljudge.sandbox.promises import ATTEMPTS

FEATURES = dict.fromkeys(fitness.NEEDED_FEATURES, 1) | {"COMPUTE_MODE": 0}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("capability", "attributes", "words"),
    [
        ((9, 0), FEATURES, None),
        ((7, 5), {}, None),
        ((7, 0), FEATURES, "capability 7.0 and this PyTorch needs 7.5 (the T4) or later"),
        ((9, 0), FEATURES | {"COMPUTE_MODE": 3}, "stop MPS if it is running, and have an administrator run"),
        ((9, 0), FEATURES | {"HOST_REGISTER_SUPPORTED": 0}, "does not offer registering host memory"),
        ((9, 0), FEATURES | {"VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED": 0}, "does not offer virtual memory management"),
    ],
)
def test_a_card_that_cannot_serve_is_named_with_the_remedy(capability, attributes, words):
    fault = fitness.card_fault(fitness.Card("NVIDIA card", capability, ((7, 5), (9, 0), (12, 0)), attributes))
    assert words in fault if words else fault is None


def test_the_probe_reads_a_card_through_the_drivers_own_names(monkeypatch):
    import torch
    from cuda.bindings import driver

    from kerneljudge.devices import probe

    def attribute(asked, _):
        return (1, None) if "HOST_REGISTER" in asked.name else (0, 3 if "MODE" in asked.name else 1)

    monkeypatch.setattr(driver, "cuDeviceGet", lambda _: (0, 0))
    monkeypatch.setattr(driver, "cuDeviceGetAttribute", attribute)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(name="H100", major=9, minor=0))
    known = {name: value for name, value in FEATURES.items() if "HOST" not in name} | {"COMPUTE_MODE": 3}
    assert probe._card() == fitness.Card("H100", (9, 0), ((7, 5), (9, 0), (12, 0)), known)


def test_a_driver_older_than_pytorchs_cuda_is_named_with_the_remedy():
    assert "CUDA 12.4 and PyTorch was built for 13.0, so upgrade the driver to 580" in fitness.driver_fault(
        "13.0", 12040
    )
    assert [fitness.driver_fault("12.8", version) for version in (12020, 13000, 0)] == [None] * 3
    assert "has no CUDA" in fitness.driver_fault(None, 13000)


def test_mig_instances_are_listed_in_place_of_their_gpu_and_can_be_opened(monkeypatch):
    def mode(gpu):
        if gpu == "GPU-1":
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        return [1, 1]

    def instance(_, index):
        if index == 1:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)
        return f"MIG-{index}"

    answers = {"Init": lambda: None, "DeviceGetCount": lambda: 2, "DeviceGetHandleByIndex": "GPU-{}".format}
    answers |= {"DeviceGetMigMode": mode, "DeviceGetMaxMigDeviceCount": lambda _: 3, "DeviceGetUUID": str}
    for name, answer in (answers | {"DeviceGetMigDeviceHandleByIndex": instance}).items():
        monkeypatch.setattr(pynvml, f"nvml{name}", answer)
    monkeypatch.setattr(nvml, "mig_gpus", nvml.mig_gpus.__wrapped__)
    monkeypatch.setattr(nvml, "_unavailable", set())
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == "/dev/nvidiactl")
    caps = [f"/dev/nvidia-caps/nvidia-cap{number}" for number in (1, 2, 21)]
    monkeypatch.setattr(backends.glob, "glob", lambda pattern: caps if "caps" in pattern else ["/dev/nvidia0"])
    assert backends.visible_gpus() == ["MIG-0", "MIG-2", "GPU-1"]
    assert backends.find_backend("cuda:1").sandbox_files() == ("/dev/nvidia0", caps[2])
    monkeypatch.setattr(pynvml, "nvmlDeviceGetMigMode", lambda _: [0, 0])
    assert (nvml.mig_gpus(), backends.NvidiaGpu("0").sandbox_files()) == ((), ("/dev/nvidia0",))


def test_wsl2_is_told_why_it_has_no_gpu(monkeypatch):
    monkeypatch.setattr(os.path, "exists", lambda path: path.startswith("/usr/lib/wsl/"))
    with pytest.raises(backends.NoGpu, match="Under WSL2"):
        backends.find_backend("cuda")


V2 = {"job/cpu.max": "6100000 100000", "job/step/cpu.max": "max 100000", "job/memory.max": str(8 << 30)}
V1 = {"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000", "pids/pids.max": "128"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/job/step", V2, (61, 4, 61)),
        ("4:cpu,cpuacct:/docker/abc\n3:pids:/docker/abc\n0::/", V1, (3, 2, 3)),
        ("4:cpu,cpuacct:/", V1 | {"cpu/cpu.cfs_quota_us": "-1"}, (384, 384, None)),
        ("0::/", {"pids.max": "1024"}, (384, 16, 16)),
    ],
)
def test_quotas_bound_the_cores_the_judgements_and_the_threads(tmp_path, monkeypatch, membership, files, expected):
    monkeypatch.setattr(quotas, "_MOUNTS", write(tmp_path, files | {"own": membership}))
    monkeypatch.setattr(quotas, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(384)))
    monkeypatch.setattr(os, "sysconf", lambda _: 1 << 21)
    assert (quotas.cores(), quotas.judgements(), quotas.threads_each()) == expected


def test_a_delegated_cgroup_is_vacated_and_gives_each_sandbox_hard_limits(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELJUDGE_CGROUP", str(write(tmp_path, {"cgroup.procs": f"{os.getpid()}\n"})))
    launcher = Launcher([Attempt.__module__], {})
    policy = Policy(cgroup=layers.usable_cgroup(), namespaces=False, memory_mib=512, scratch_mib=256, threads=9)
    with launcher.launch(ATTEMPTS, policy) as sandbox:
        (group,) = tmp_path.glob("kerneljudge-*")
        write(group, {"memory.events": "max 9\noom 1\noom_kill 1\n"})
        assert (sandbox.layers[-1], sandbox.finish().exceeded) == ("cgroup", "memory")
    launcher.close()
    said = [(group / name).read_text() for name in ("memory.max", "pids.max", "cgroup.procs")]
    assert said == [str(1 << 30), "10", "0"]
    assert (tmp_path / "judge/cgroup.procs").read_text() == str(os.getpid())
    assert (tmp_path / "cgroup.subtree_control").read_text() == "+memory +pids"
    assert cgroups.exceeded(write(group, {"memory.events": "oom 0\noom_kill 1\n"})) is None
    monkeypatch.setenv("KERNELJUDGE_CGROUP", str(tmp_path / "absent"))
    assert layers.usable_cgroup() is None


def test_a_lock_can_be_taken_on_nfs_which_needs_a_file_open_for_writing(tmp_path, monkeypatch):
    def as_on_nfs(fd, how, flock=fcntl.flock):
        if how & fcntl.LOCK_EX and fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        flock(fd, how)

    monkeypatch.setattr(fcntl, "flock", as_on_nfs)
    with locks.FileLock(tmp_path / "lock") as first, locks.FileLock(tmp_path / "lock") as second:
        assert (first.try_take(), second.try_take()) == (True, False)


@pytest.mark.parametrize("noexec", ["tmp", "cache"])
def test_a_noexec_folder_is_avoided_or_named(tmp_path, monkeypatch, noexec):
    monkeypatch.setenv("KERNELJUDGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(layers.tempfile, "gettempdir", lambda: "/tmp")
    monkeypatch.setattr(os, "statvfs", lambda path: SimpleNamespace(f_flag=os.ST_NOEXEC * str(path).endswith(noexec)))
    if noexec == "tmp":
        assert layers.scratch_parent() == str(tmp_path / "cache/scratch")
    else:
        with pytest.raises(backends.DeviceUnavailable, match="mounted `noexec`, so set KERNELJUDGE_CACHE"):
            layers.scratch_parent()


def test_the_filter_needs_no_name_that_an_old_libseccomp_lacks(monkeypatch):
    """libseccomp 2.3 knows no call from `pidfd_send_signal` on, which is number 424."""
    resolve, added = syscalls.seccomp.resolve_syscall, []
    rules = SimpleNamespace(add_rule=lambda _, call, *__: added.append(call), load=lambda: None)
    monkeypatch.setattr(syscalls.seccomp, "SyscallFilter", lambda _: rules)
    monkeypatch.setattr(
        syscalls.seccomp, "resolve_syscall", lambda *asked: -1 if resolve(*asked) >= 424 else resolve(*asked)
    )
    syscalls.install_filter(is_pinned=True, may_signal=False, may_truncate=False)
    assert set(syscalls._NEWER_THAN_LIBSECCOMP.values()) <= set(added)
    for name, number in syscalls._NEWER_THAN_LIBSECCOMP.items():
        assert resolve(syscalls.seccomp.Arch.NATIVE, name) in (number, -1)


def toolkit(folder, release, headers="include"):
    nvcc = "#!/bin/sh\necho compute_80 compute_86"
    version = f"#define CUDART_VERSION  {release}"
    return write(folder, {"bin/nvcc": nvcc, f"{headers}/cuda_runtime.h": "", f"{headers}/cuda_runtime_api.h": version})


@pytest.fixture
def bare_host(tmp_path, monkeypatch):
    for name in ("CUDA_HOME", "CUDA_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "system/bin"))
    monkeypatch.setattr(toolchain, "_USUAL_CUDA_HOME", str(tmp_path / "absent"))
    monkeypatch.setattr(toolchain, "_pytorchs_major_release", lambda: 13)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site")])
    monkeypatch.setattr(toolchain.sysconfig, "get_path", lambda _: str(tmp_path / "site"))


@pytest.mark.parametrize(
    ("release", "chosen"), [(None, "site/nvidia/cu13"), (11080, "site/nvidia/cu13"), (13010, "system")]
)
def test_the_wheels_nvcc_is_used_where_the_hosts_is_missing_or_of_another_release(bare_host, tmp_path, release, chosen):
    toolkit(tmp_path / "site/nvidia/cu13", 13000)
    if release:
        toolkit(tmp_path / "system", release)
    assert toolchain.find_toolchain().environment["CUDA_HOME"] == str(tmp_path / chosen)


def test_pytorchs_release_of_cuda_is_read_without_importing_it():
    import torch

    assert toolchain._pytorchs_major_release() == (torch.version.cuda and int(torch.version.cuda.split(".")[0]))


def test_condas_headers_are_found_and_an_nvcc_older_than_the_card_is_known(bare_host, tmp_path):
    home = toolkit(tmp_path / "system", 12040, "targets/x86_64-linux/include")
    found = toolchain.find_toolchain().environment
    assert (found["CUDA_HOME"], found["CPLUS_INCLUDE_PATH"]) == (str(home), f"{home}/targets/x86_64-linux/include")
    assert [toolchain.nvcc_knows(found, capability) for capability in ((8, 6), (9, 0))] == [True, False]


def test_the_operators_variables_reach_the_sandbox_and_its_cache_key(tmp_path, monkeypatch):
    before = toolchain.find_toolchain()
    write(tmp_path, {"gcc-12/bin/g++": "", "gcc-13/bin/g++": "", "extra/own.h": ""})
    given = {
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
        "OMP_NUM_THREADS": "3",
        "NVCC_CCBIN": f"{tmp_path}/gcc-12/bin/g++",
        "NVCC_PREPEND_FLAGS": f"-ccbin {tmp_path}/gcc-13/bin -I{tmp_path}/extra",
    }
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    found = toolchain.find_toolchain()
    assert given.items() <= found.environment.items()
    assert {str(tmp_path / name) for name in ("gcc-12", "gcc-13", "extra")} <= set(found.readable)
    assert found.identity != before.identity


def test_each_self_test_is_taken_for_its_own_language_and_plain_pytorch_for_no_other():
    tests = {name: source for row in languages.LANGUAGES for name, source in row.load().self_tests.items()}
    needs = {name: languages.needed_by(read_submission(source, name), tests) for name, source in tests.items()}
    assert [name for name, needed in needs.items() if not {name, "pytorch"} <= needed] == []
    assert (needs["pytorch"], needs["cpp"]) == ({"pytorch"}, {"pytorch", "cpp"})


def test_a_memfd_counts_as_memory_where_it_claims_to_have_a_link(monkeypatch):
    def as_under_gvisor(path, stat=os.stat):
        found = stat(path)
        return SimpleNamespace(st_nlink=1, st_blocks=found.st_blocks, st_dev=found.st_dev, st_ino=found.st_ino)

    with open(libc.memfd_create("counted"), "wb", buffering=0) as file, monkeypatch.context() as patch:
        file.write(bytes(1 << 20))
        patch.setattr(os, "stat", as_under_gvisor)
        assert usage._nameless_bytes([os.getpid()], -1)[1] >= 1 << 20
