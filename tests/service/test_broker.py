"""Judgements as Celery tasks, on a real Redis. The engine is replaced, so the results are made up."""

import json
import subprocess
import sys
import time

import pytest
import redis

from kerneljudge_app import broker
from kerneljudge_app.broker import make_celery, send_tasks
from kerneljudge_app.store import devices, usage
from tests.processes import Server, eventually, free_port, is_listening, program, redis_server, running
from tests.service.store import GPU


def test_over_tls_only_a_redis_with_a_trusted_certificate_is_spoken_to(tmp_path, caplog):
    port, own = free_port(), tmp_path / "own.pem"
    subject = ["-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1"]
    sign = [program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key.pem", "-out", own]
    subprocess.run([*sign, *subject], cwd=tmp_path, check=True, capture_output=True)
    tls = ["--tls-port", str(port), "--tls-cert-file", own, "--tls-key-file", "key.pem", "--tls-auth-clients", "no"]
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--save", "", *tls]
    with Server(command, lambda: is_listening(port), cwd=tmp_path, stdout=subprocess.DEVNULL):
        assert not send_tasks(make_celery(f"rediss://127.0.0.1:{port}/0"), {"cpu": 1})
        assert "certificate verify failed" in caplog.text
        assert send_tasks(make_celery(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={own}"), {"cpu": 1})


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_each_devices_queue_gets_one_message_for_each_job_that_could_start(store, monkeypatch):
    monkeypatch.setattr(broker, "MAX_MESSAGES", 3)
    store.do(devices.announce, "worker", [GPU])
    for device in [None, "cuda", GPU.device_name, *["cpu"] * 5]:
        store.submit(device=device)
    with redis_server() as server, redis.from_url(server.url) as connection:

        def lengths():
            return [connection.llen(f"kerneljudge.{name}") for name in ("cuda", GPU.device_name, "cpu")]

        dispatcher = broker.Dispatcher(server.url, store.sessions, usage.NO_BUDGETS)
        dispatcher.wake()
        eventually(lambda: lengths() == [2, 1, 3], timeout_s=30)
        store.submit(device=GPU.device_name)
        dispatcher.wake()
        eventually(lambda: lengths()[1] == 2, timeout_s=30)
        assert lengths() == [2, 2, 3]


# A judgement lasts until the file that its source names is there, and logs whether Celery is running it.
WORKER = """
import os, celery
from kerneljudge_worker import health, loop, main
from tests.service.store import GPU, result

def judge(problem, code, cancel, **_):
    while not os.path.exists(code.source):
        if cancel.wait(0.01):
            raise loop.Cancelled
    return result(log="task" if celery.current_task else "poll")

loop.judge, health.check_device = judge, lambda *_: None
main.describe_device, main._require_sandbox = lambda *_: GPU, lambda *_, **__: None
main.Languages = lambda *_: None
main.run_worker(None, [], 2, quiet=False, allow_escape=False, embedded=False)
"""


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_celery_lists_running_judgements_and_the_poll_judges_while_redis_is_down(settings, store, monkeypatch):
    gate = settings.data / "gate"

    def judged_by(ids):
        return [eventually(lambda id=id: store.job(id)[1]).log for id in ids]

    with redis_server() as server, redis.from_url(server.url) as connection:
        for name, value in {"DATA": settings.data, "REDIS_URL": server.url, "POLL_S": 9999}.items():
            monkeypatch.setenv(f"KERNELJUDGE_{name}", str(value))
        with running([sys.executable, "-c", WORKER]) as worker:
            eventually(lambda: any(client["cmd"] == "brpop" for client in connection.client_list()))
            time.sleep(1)  # The worker polls once as it starts.
            ids = [store.submit(source=str(gate)).public_id for _ in range(3)]
            broker.Dispatcher(server.url, store.sessions, usage.NO_BUDGETS).wake()
            eventually(lambda: store.job(ids[1])[0].state == "running")
            inspect = [sys.executable, "-m", "celery", "-b", server.url, "inspect", "active", "--json", "--timeout=3"]
            (active,) = json.loads(subprocess.run(inspect, check=True, capture_output=True).stdout).values()
            routes = [(task["name"], task["delivery_info"]["routing_key"]) for task in active]
            assert routes == [("kerneljudge.judge", "kerneljudge.cuda")] * 2
            # The third job's message is left for another worker. Two senders may have sent it twice.
            eventually(lambda: connection.llen("kerneljudge.cuda") > 0, timeout_s=30)
            server.stop()
            gate.touch()
            assert judged_by(ids) == ["task", "task", "poll"]
            assert worker.poll() is None
        assert worker.returncode == 0


# Celery's consumer fails once, as the first task arrives.
FAILING_ONCE = """
from celery.worker import WorkController
stock, failures = WorkController._process_task, [1]

def process(*arguments):
    if failures:
        raise SystemExit(failures.pop())
    stock(*arguments)

WorkController._process_task = process
"""


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_worker_outlives_a_failure_of_celery_and_ends_when_celery_is_told_to(settings, store, monkeypatch):
    with redis_server() as server:
        for name, value in {"DATA": settings.data, "REDIS_URL": server.url, "POLL_S": 9999}.items():
            monkeypatch.setenv(f"KERNELJUDGE_{name}", str(value))
        dispatcher = broker.Dispatcher(server.url, store.sessions, usage.NO_BUDGETS)

        def a_task_judges():
            id = store.submit(source=str(settings.data)).public_id
            return eventually(lambda: dispatcher.wake() or store.job(id)[1]).log == "task"

        with running([sys.executable, "-c", FAILING_ONCE + WORKER], stderr=subprocess.PIPE, text=True) as worker:
            eventually(a_task_judges)
            make_celery(server.url).control.shutdown()
            assert "Celery has failed, and is started again" in worker.communicate(timeout=120)[1]
        assert worker.returncode == 0
