"""A whole service on loopback, a steady load on it, and the things that can go wrong with it."""

import itertools
import os
import resource
import secrets
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import redis
from sqlalchemy import func, select

from kerneljudge.client import Client, ClientError
from kerneljudge_app import broker
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import problems
from kerneljudge_app.store.models import Job, StoredResult, Submission
from tests.processes import (
    KERNELJUDGE,
    Server,
    children_of,
    eventually,
    free_port,
    is_listening,
    postgres_server,
    processes_with,
    program,
    redis_server,
    running,
)
from tests.samples import problem, submission
from tests.service.store import Store

LEASE_S = 3
_WAITING = 3  # the load keeps this many unfinished


class Cluster(ExitStack):
    """Distributed, it has PostgreSQL, Redis and Celery workers. Else it is `kerneljudge serve` alone."""

    def __init__(self, folder, *, is_distributed, attempts=10, workers=2):
        super().__init__()
        self._worker_count = workers if is_distributed else 0
        self._folder, self._is_distributed, self._attempts = folder, is_distributed, attempts
        self.acknowledged, self._numbers = {}, itertools.count()

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(lambda: eventually(lambda: not processes_with(f"TMPDIR={self._folder}"), timeout_s=20))
            self._start(stack)
            self.push(stack.pop_all())
        return self

    def _start(self, stack):
        settings = {"data": self._folder, "lease_s": LEASE_S, "max_attempts": self._attempts}
        if self._is_distributed:
            self.postgres, self.redis = stack.enter_context(postgres_server()), stack.enter_context(redis_server())
            settings |= {"database_url": self.postgres.url + "postgres", "redis_url": self.redis.url, "poll_s": 1}
        self.store = stack.enter_context(Store(Settings(**settings)))
        self.store.do(problems.publish, problem())
        self._folder.chmod(0o755)  # for the sandboxes' own users
        given = {f"KERNELJUDGE_{name.upper()}": str(value) for name, value in settings.items()}
        given |= {"KERNELJUDGE_UPLOADS_PER_MINUTE": "10000", "TMPDIR": str(self._folder)}
        # The logs go through a pipe, since a fault forbids writing files. pytest shows them if the test fails.
        logs = stack.enter_context(running(["cat"], stdin=subprocess.PIPE)).stdin
        quiet = {"env": os.environ | given, "stdout": subprocess.DEVNULL, "stderr": logs}
        work = [*KERNELJUDGE, "worker", "--device", "cpu", "--slots", "2"]
        self.workers = [stack.enter_context(Server(work, **quiet)) for _ in range(self._worker_count)]
        port = free_port()
        serve = [*KERNELJUDGE, "serve", "--port", str(port), "--device", "cpu"]
        self.api = stack.enter_context(Server(serve, lambda: is_listening(port), **quiet))
        self.client = stack.enter_context(Client(f"http://127.0.0.1:{port}", self.store.token("alpha")))

    def send(self, source=None):
        """A submission that names itself in its log. It is sent again, with its key, until that is acknowledged."""
        name = f"{next(self._numbers)}-{secrets.token_hex(4)}"
        source = source or submission(header=f"import time\nprint({name!r})\ntime.sleep(0.1)")

        def try_once():
            with suppress(ClientError):
                return self.client.submit("small", source, mode="test", key=name)

        self.acknowledged[(id := eventually(try_once).id)] = name
        return id

    @contextmanager
    def under_load(self):
        stopping = threading.Event()

        def keep_sending():
            while not stopping.wait(0.1):
                if (self._count(Job.state != "done") or 0) < _WAITING:
                    self.send()

        (sender := threading.Thread(target=keep_sending)).start()
        try:
            yield
        finally:
            stopping.set()
            sender.join()

    def outcomes(self):
        """Waits for the queue to drain, and checks that each acknowledged upload has one result, and that its own."""
        eventually(lambda: self._count(Job.state != "done") == 0, timeout_s=300)
        with self.store.sessions() as session:
            assert sorted(session.scalars(select(Submission.public_id))) == sorted(self.acknowledged)
            stored = session.execute(
                select(Submission.public_id, StoredResult).join_from(StoredResult, Submission)
            ).all()
            assert sorted(id for id, _ in stored) == sorted(self.acknowledged)
            results = {id: each.result for id, each in stored}
        assert all(each.log == self.acknowledged[id] for id, each in results.items() if each.verdict == "accepted")
        return {id: each.verdict for id, each in results.items()}

    def busy_worker(self):
        """The process of a worker that is in the middle of a job."""

        def find():
            with suppress(Exception), self.store.sessions() as session:
                names = session.scalars(select(Job.worker).where(Job.state == "running", Job.phase == "checking"))
                pids = (int(name.rpartition(":")[2]) for name in names)
                return next((pid for pid in pids if children_of(pid)), None)

        return eventually(find)

    def end_worker(self, pid, how):
        if server := next((each for each in self.workers if each.process.pid == pid), None):
            status = server.stop(how)
            assert how != signal.SIGTERM or status == 0
            server.start()
        else:
            os.kill(pid, how)  # `serve` starts another

    def _count(self, condition):
        with suppress(Exception), self.store.sessions() as session:
            return session.scalar(select(func.count()).where(condition))

    # The faults.

    def worker_killed(self):
        self.end_worker(self.busy_worker(), signal.SIGKILL)

    def worker_redeployed(self):
        self.end_worker(self.busy_worker(), signal.SIGTERM)

    def workers_children_killed(self):
        """The fork server, and the wardens of the sandboxes that are running."""
        for child in children_of(self.busy_worker()):
            for pid in (*children_of(child), child):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def api_killed(self):
        self.busy_worker()
        self.api.restart(signal.SIGKILL)

    def result_after_its_lease(self):
        os.kill(pid := self.busy_worker(), signal.SIGSTOP)
        time.sleep(LEASE_S * 1.5)
        os.kill(pid, signal.SIGCONT)

    def disk_full(self):
        """No process that writes the database can write a byte to a file, for a while."""
        worker = self.busy_worker()
        writers = children_of(self.postgres.process.pid) if self._is_distributed else [self.api.process.pid, worker]
        _limit_file_size(writers, 0)
        time.sleep(2)
        health = httpx.get(f"{self.client.url}/healthz").status_code if not self._is_distributed else None
        _limit_file_size(writers, resource.RLIM_INFINITY)
        assert health == 503 or self._is_distributed  # PostgreSQL restarts itself, and so escapes the limit.

    def redis_restarted_empty(self):
        self.busy_worker()
        self.redis.stop(signal.SIGKILL)
        self.send()
        self.redis.start()
        with redis.from_url(self.redis.url) as connection:
            connection.flushall()

    def postgres_restarted(self):
        self.busy_worker()
        self.postgres.restart(signal.SIGQUIT)  # at once, so that it has to recover

    def message_delivered_twice(self):
        self.busy_worker()
        assert broker.send_tasks(broker.make_celery(self.redis.url), {"cpu": 20})

    def worker_killed_while_redis_is_down(self):
        self.redis.stop(signal.SIGKILL)
        self.worker_killed()
        assert self.client.wait(self.send()).result.verdict == "accepted"
        self.redis.start()


def _limit_file_size(pids, limit):
    """As each process's own user, since root in a container may lack the right."""
    for pid in pids:
        with suppress(FileNotFoundError):
            owner = os.stat(f"/proc/{pid}")
            size = "unlimited" if limit == resource.RLIM_INFINITY else limit
            command = [program("prlimit"), f"--pid={pid}", f"--fsize={size}:"]
            done = subprocess.run(command, user=owner.st_uid, group=owner.st_gid, capture_output=True, text=True)
            assert done.returncode == 0 or "No such process" in done.stderr, done.stderr


EVERYWHERE = [
    Cluster.worker_killed,
    Cluster.worker_redeployed,
    Cluster.workers_children_killed,
    Cluster.api_killed,
    Cluster.result_after_its_lease,
    Cluster.disk_full,
]
DISTRIBUTED = [
    *EVERYWHERE,
    Cluster.redis_restarted_empty,
    Cluster.postgres_restarted,
    Cluster.message_delivered_twice,
    Cluster.worker_killed_while_redis_is_down,
]
