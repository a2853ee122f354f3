import json
import sys

import pytest
from click.testing import CliRunner

from kerneljudge.cli import main
from kerneljudge.sandbox.promises import TriedPromise
from kerneljudge_worker import main as worker_main
from tests.processes import cli


@pytest.mark.slow
def test_the_doctor_reports_the_device_each_promise_and_each_language(device):
    done = cli("doctor", "--device", device, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["environment"]["device"]) == (0, device), report
    assert [row["state"] for row in report["promises"]] == 10 * ["ok"]
    assert {row["state"] for row in report["internals"]} == {"ok"}
    states = {row["name"]: row["state"] for row in report["languages"]}
    if device == "cuda":
        assert {states.pop(name) for name in ("gluon", "nvrtc")} == {"ok"}
        assert {states.pop(name) for name in ("cupy", "cute", "helion", "tilelang", "tvm_ffi")} <= {"ok", "absent"}
    assert states == dict.fromkeys(["cpp", "jax", "pytorch", "triton"], "ok") | {
        **dict.fromkeys(["cuda", "bare.cu"], "ok" if device == "cuda" else "absent"),
        "bare.cpp": "ok" if device == "cpu" else "absent",
    }


@pytest.mark.parametrize("flags", [[], ["--allow-sandbox-escape"]])
def test_a_worker_starts_on_a_broken_sandbox_only_if_told_of_the_risk(monkeypatch, tmp_path, flags):
    kept = []
    monkeypatch.setattr(worker_main, "check_sandbox", lambda _: [TriedPromise("No network", "it reached a TCP port")])
    monkeypatch.setattr(worker_main, "keep_private", lambda *paths: kept.extend(paths))
    monkeypatch.setattr(worker_main, "Languages", lambda _: None)
    monkeypatch.setattr(worker_main, "Stop", lambda: None)
    monkeypatch.setattr(worker_main, "_await_schema", lambda _: sys.exit(7))
    done = CliRunner().invoke(main, ["worker", "--quiet", "--device", "cpu", "--data", str(tmp_path), *flags])
    assert done.exit_code == (7 if flags else 1)
    assert ("(No network: it reached a TCP port). To judge anyway" in done.output) != bool(flags)
    assert {str(tmp_path), f"{tmp_path}/kerneljudge.db-wal"} <= set(kept)
