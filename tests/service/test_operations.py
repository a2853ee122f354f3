"""A worker's health, several GPUs, logs, and backups."""

import itertools
import json
import os
import signal
import subprocess
import tempfile
import threading
import time

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, text

from kerneljudge.contract import load_problem
from kerneljudge.pipeline import check_device
from kerneljudge_app.http.main import create_app
from kerneljudge_app.ops import backups
from kerneljudge_app.ops.server import address_of
from kerneljudge_app.services import operations
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import devices, problems, queue, users
from kerneljudge_app.store.models import Base, ProblemVersion
from kerneljudge_worker import health, loop
from tests.processes import KERNELJUDGE, cli_in_process, eventually, processes_with, running
from tests.service.store import GPU, Store, result


@pytest.fixture
def store(tmp_path):
    with Store(Settings(data=tmp_path)) as opened:
        opened.do(problems.publish, load_problem("softmax"))
        yield opened


def states(store):
    return [worker.state for worker in store.do(devices.workers, 30)]


def test_a_working_device_passes_its_check(device):
    assert check_device(device) is None


def test_a_worker_whose_device_fails_stops_claiming_until_it_works_again(store, monkeypatch):
    device, stock_claim, claims, is_slow = {"fault": None}, loop.queue.claim, itertools.count(), threading.Event()

    def claim(*arguments, **options):
        if next(claims) == 1:  # the other slot's is on its way when the device fails
            is_slow.set()
            time.sleep(0.3)
        return stock_claim(*arguments, **options)

    def judge(*_, **__):
        if device.setdefault("has_failed", False):
            return result()
        assert is_slow.wait(30)
        device.update(has_failed=True, fault="It fell off the bus.")
        return result("judge_error")

    monkeypatch.setattr(loop, "judge", judge)
    monkeypatch.setattr(health, "check_device", lambda *_: device["fault"])
    monkeypatch.setattr(health, "RECHECK_S", 0.05)
    monkeypatch.setattr(loop.queue, "claim", claim)
    id = store.submit().public_id
    with loop.Worker(Settings(lease_s=3), store.sessions, [GPU], 2):
        eventually(lambda: states(store) == ["unhealthy"])
        assert (store.job(id)[0].state, store.job(id)[0].attempt) == ("queued", 1)
        device["fault"] = None
        assert eventually(lambda: store.job(id)[1]).verdict == "accepted"
    assert store.do(devices.workers, 3)[0].state == "gone"


@pytest.mark.parametrize("is_inline", [False, True])
def test_a_worker_trusts_no_reference_that_came_with_a_batch(store, monkeypatch, is_inline):
    trusted = []
    monkeypatch.setattr(ProblemVersion, "is_inline", is_inline)
    monkeypatch.setattr(loop, "judge", lambda *_, trusted_problem, **__: trusted.append(trusted_problem) or result())
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    store.submit()
    with loop.Worker(Settings(), store.sessions, [GPU], 1):
        assert eventually(lambda: trusted) == [not is_inline]


def test_an_idle_worker_looks_at_the_queue_once_and_one_wake_up_fills_its_slots(store, monkeypatch):
    stock_claim, looks, together = loop.queue.claim, [], threading.Barrier(3)
    monkeypatch.setattr(
        loop.queue, "claim", lambda *given, **options: looks.append(found := stock_claim(*given, **options)) or found
    )
    monkeypatch.setattr(loop, "judge", lambda *_, **__: [together.wait(30), result()][-1])
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    with loop.Worker(Settings(poll_s=9999), store.sessions, [GPU], 3) as worker:
        eventually(lambda: looks)
        time.sleep(0.1)
        assert looks == [None]
        ids = [store.submit().public_id for _ in range(4)]
        worker.wake()
        eventually(lambda: together.n_waiting == 1 and all(store.job(id)[1] for id in ids[:3]))
        together.abort()
    assert [store.job(id)[1].verdict for id in ids[:3]] == ["accepted"] * 3


def test_a_worker_that_can_start_no_more_threads_judges_its_jobs_one_by_one(store, monkeypatch):
    judges = []

    def refuse(*_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(loop, "judge", lambda *_, **__: judges.append(threading.current_thread()) or result())
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    ids = [store.submit().public_id for _ in range(3)]
    worker = loop.Worker(Settings(), store.sessions, [GPU], 3)
    monkeypatch.setattr(loop.ThreadPoolExecutor, "submit", refuse)
    with worker:
        eventually(lambda: all(store.job(id)[1] for id in ids))
    assert [(job.attempt, judged.verdict) for job, judged in map(store.job, ids)] == [(1, "accepted")] * 3
    assert len(set(judges)) == 1


def test_a_worker_with_a_full_disk_claims_nothing(store, monkeypatch, tmp_path):
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    id = store.submit().public_id
    with loop.Worker(Settings(lease_s=0.6, min_free_mib=1 << 40), store.sessions, [GPU], 1):
        eventually(lambda: states(store) == ["unhealthy"])
        assert ("MiB free" in store.do(devices.workers, 30)[0].fault, store.job(id)[0].attempt) == (True, 0)
        assert "MiB free" in cli_in_process("worker", "--check", "--data", tmp_path).stderr


def test_the_service_is_unhealthy_while_it_could_not_store_an_upload(store, tmp_path, monkeypatch):
    def set_read_only(value):
        store.do(lambda db: db.execute(text(f"PRAGMA query_only = {value}")))  # SQLite's pool keeps one connection.

    monkeypatch.setattr(operations, "PROBE_INTERVAL_S", 0)
    with TestClient(create_app(Settings(data=tmp_path), store.engine)) as http:
        set_read_only(True)
        assert http.get("/healthz").status_code == 503
        set_read_only(False)
        assert http.get("/healthz").status_code == 200
        monkeypatch.setattr(operations, "LEAST_FREE_MIB", 1 << 40)
        full = http.get("/healthz")
        assert (full.status_code, "MiB free" in full.json()["detail"]) == (503, True)


@pytest.mark.slow
def test_each_gpu_gets_a_worker_that_logs_json_and_ends_with_its_parent(store, tmp_path):
    """The workers judge on the CPU here, so the GPUs need not exist."""
    command = [*KERNELJUDGE, "worker", "--gpus", "GPU-a,GPU-b", "--device", "cpu", "--data", tmp_path]
    with running(
        command, env=os.environ | {"KERNELJUDGE_LOG_FORMAT": "json"}, stderr=subprocess.PIPE, text=True
    ) as fleet:
        started = (each for each in map(json.loads, fleet.stderr) if "is judging on" in each["message"])
        assert [next(started)["level"] for _ in range(2)] == ["INFO"] * 2
        workers = set(processes_with(f"--data={tmp_path}"))
        assert [len(workers & set(processes_with(f"CUDA_VISIBLE_DEVICES=GPU-{gpu}\0"))) for gpu in "ab"] == [1, 1]
        assert cli_in_process("worker", "--check", "--data", tmp_path).returncode == 0
        fleet.send_signal(signal.SIGKILL)
        eventually(lambda: not processes_with(f"--data={tmp_path}"))


def contents(store):
    with store.engine.connect() as connection:
        return {
            table.name: connection.execute(select(table).order_by(table.c.id)).all()
            for table in Base.metadata.sorted_tables
        }


def test_a_backup_moves_an_embedded_instance_to_postgresql_and_back_whole(store, tmp_path, postgres_url):
    token = store.token("内核")
    store.judged("内核", result(time_us=40, log="é\x00", phases_s={"timing": 1}))
    store.submit("beta", key="k")
    first, second, on_postgres = tmp_path / "first", tmp_path / "second", {"KERNELJUDGE_DATABASE_URL": postgres_url}
    assert cli_in_process("backup", first, "--data", tmp_path).stdout == f"Saved 2 submissions in {first}.\n"
    assert cli_in_process("restore", first, **on_postgres).returncode == 0
    assert cli_in_process("backup", second, **on_postgres).returncode == 0
    assert cli_in_process("restore", second, "--data", tmp_path / "back").returncode == 0
    with Store(Settings(database_url=postgres_url)) as moved, Store(Settings(data=tmp_path / "back")) as back:
        assert contents(moved) == contents(back) == contents(store)
        assert moved.do(users.authenticate, token).name == "内核"
        moved.submit("gamma")
        assert moved.do(queue.finish, moved.claim().lease, result(time_us=30), 1)
    for arguments, reason in [
        (["restore", first, "--data", tmp_path], "has users already"),
        (["restore", __file__, "--data", tmp_path / "new"], "file is not a database"),
        (["backup", first, "--data", tmp_path], "already exists"),
        (["backup", tmp_path / "third", "--data", tmp_path / "typo"], "There is no database"),
    ]:
        assert reason in cli_in_process(*arguments).stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_backup_or_a_restore_that_is_stopped_leaves_nothing_behind(store, tmp_path, monkeypatch, request, how):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(backups, "_continue_numbering", lambda *_: signal.raise_signal(how))
    # Were the signal left alone, the command would run on to its end, and the tests would not end with it.
    earlier = signal.signal(how, signal.default_int_handler if how == signal.SIGINT else lambda *_: None)
    request.addfinalizer(lambda: signal.signal(how, earlier))
    for arguments in (
        ["backup", scratch / "judge.bak", "--data", tmp_path],
        ["restore", tmp_path / "kerneljudge.db", "--data", tmp_path / "new"],
    ):
        done = cli_in_process(*arguments)
        assert (done.returncode != 0, list(scratch.iterdir())) == (True, [])


def test_the_first_admins_link_has_an_address_that_a_browser_opens():
    assert [address_of(host, 80) for host in ("0.0.0.0", "::", "192.0.2.1", "2001:db8::1")] == [
        "http://127.0.0.1:80",
        "http://[::1]:80",
        "http://192.0.2.1:80",
        "http://[2001:db8::1]:80",
    ]


@pytest.mark.slow
def test_the_commands_work_in_a_folder_that_has_an_app_py_and_a_worker_py(store, tmp_path):
    for name in ("app.py", "worker.py"):
        (tmp_path / name).write_text("raise SystemExit('The wrong module was imported.')")
    command = [*KERNELJUDGE, "worker", "--check", "--data", tmp_path]  # It imports the service and the worker.
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "Error: No worker on this host has been heard from lately.\n"
