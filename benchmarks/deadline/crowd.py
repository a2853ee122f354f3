"""The load: pages that follow their streams as the site's script does, log-ins, and a queue that moves."""

import asyncio
import json
import random
import resource
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection

from kerneljudge.contract import DeviceKind, Environment, Mode, Phase, Result, Verdict
from kerneljudge_app.changes import Publisher
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database, queue

PASSWORD = "correct horse battery"
DEVICE = Environment(device=DeviceKind.CUDA, device_name="GPU")
_OPENING_AT_ONCE, _PHASE_S = 4, 0.25


@dataclass(frozen=True)
class Crowd:
    port: int
    settings: Settings
    waiting: list[tuple[str, str]]  # each page's path and its viewer's cookie, from the head of the queue
    submission_pages: int
    standings: list[tuple[str, str]]
    log_ins: list[str]


def run(crowd: Crowd, parent: Connection) -> None:
    """Says when all is open. When it is next spoken to, it answers with what has happened since, and ends."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    asyncio.run(_Browsers(crowd).run(parent))


class _Browsers:
    def __init__(self, crowd: Crowd) -> None:
        self._crowd = crowd
        self._counts = Counter[str]()
        self._open = 0
        self._opening = asyncio.Semaphore(_OPENING_AT_ONCE)

    async def run(self, parent: Connection) -> None:
        crowd = self._crowd
        waiting = iter(crowd.waiting)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._follow_each(waiting)) for _ in range(crowd.submission_pages)]
            tasks += [group.create_task(self._follow_each(iter([page]))) for page in crowd.standings]
            while self._open < len(tasks):
                await asyncio.sleep(0.1)
            tasks += [group.create_task(self._log_in_again_and_again(name)) for name in crowd.log_ins]
            self._counts.clear()
            threading.Thread(target=self._judge, daemon=True).start()
            parent.send(None)
            await asyncio.to_thread(parent.recv)
            parent.send({**self._counts, "pages open at the end": self._open})
            for task in tasks:
                task.cancel()

    async def _follow_each(self, pages: Iterator[tuple[str, str]]) -> None:
        """When a submission has its verdict, the page of a later one takes its place."""
        for path, cookie in pages:
            await self._follow(path, f"Cookie: kerneljudge_session={cookie}\r\n")

    async def _follow(self, path: str, cookie: str) -> None:
        await self._opening.acquire()
        async with self._request(f"GET {path}", f"{cookie}Accept: text/event-stream\r\n") as answer:
            self._opening.release()
            stage = None
            async for line in answer:
                if not line.startswith(b"data: "):
                    continue
                self._counts["standings sent" if path.endswith("standings") else "positions and phases sent"] += 1
                self._open += stage is None
                new_stage = json.loads(line.removeprefix(b"data: "))["stage"]
                if stage not in (None, new_stage):
                    async with self._request(f"GET {path}", cookie) as page:
                        await page.read()
                    self._counts["pages fetched"] += 1
                stage = new_stage
        self._open -= stage is not None

    async def _log_in_again_and_again(self, name: str) -> None:
        body = json.dumps({"name": name, "password": PASSWORD})
        headers = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        while True:
            async with self._request("POST /api/v1/login", headers, body) as answer:
                await answer.read()
            self._counts["log-ins"] += 1

    @asynccontextmanager
    async def _request(self, target: str, headers: str, body: str = "") -> AsyncIterator[asyncio.StreamReader]:
        """On a bare socket, since an HTTP client would cost more than the service does. An event is one chunk."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self._crowd.port, limit=1 << 22)
        try:
            writer.write(f"{target} HTTP/1.1\r\nHost: judge\r\nConnection: close\r\n{headers}\r\n{body}".encode())
            if not (status := await reader.readline()).startswith(b"HTTP/1.1 20"):
                raise RuntimeError(f"{target} got {status!r}.")
            yield reader
        finally:
            writer.close()

    def _judge(self) -> None:
        """Takes two jobs a second through the queue as a worker does, and sleeps in place of judging."""
        settings = self._crowd.settings
        sessions = database.sessions(database.connect_worker(settings.database))
        tell = Publisher(settings.redis_url).tell if settings.redis_url else lambda: None
        chance = random.Random(1)
        while True:
            with sessions.begin() as db:
                claim = queue.claim(db, "benchmark", [DEVICE], 600)
            assert isinstance(claim, queue.Claim)
            tell()
            time.sleep(_PHASE_S)
            with sessions.begin() as db:
                queue.renew(db, claim.lease, 600, Phase.TIMING)
            tell()
            time.sleep(_PHASE_S)
            with sessions.begin() as db:
                queue.finish(db, claim.lease, _accepted(claim, chance.uniform(80, 120)), 1)
            tell()
            self._counts["verdicts"] += 1


def _accepted(claim: queue.Claim, time_us: float) -> Result:
    return Result(
        verdict=Verdict.ACCEPTED,
        message="Accepted.",
        time_us=time_us,
        baseline_us=200,
        speedup=200 / time_us,
        environment=DEVICE,
        problem=claim.problem.slug,
        problem_version=claim.problem.version,
        mode=Mode.RANKED,
    )
