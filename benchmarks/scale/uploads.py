"""Uploads a second, beside a bare FastAPI route that inserts its body as one row. The limit is a third of that rate."""

import http.client
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Annotated

import click
import httpx
import uvicorn
from fastapi import Body, FastAPI
from sqlalchemy import text

from benchmarks.scale.databases import filled
from benchmarks.service import serving
from kerneljudge.contract import bundled_folder
from kerneljudge_app.ops import server
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database, users

_CLIENTS, _ROUND_S, _ROUNDS = 8, 2, 9
_PATH = "/api/v1/submissions"


def run(url: str) -> bool:
    with filled(url, users=1000, results=100_000, waiting=0) as (settings, engine):
        with database.sessions(engine).begin() as session:
            session.execute(text("CREATE TABLE bare (id SERIAL PRIMARY KEY, body BYTEA)"))
            tokens = [users.issue_token(session, users.add_user(session, f"sender {n}")) for n in range(_CLIENTS)]
        environment = {
            "KERNELJUDGE_DATABASE_URL": str(settings.database_url),
            "KERNELJUDGE_UPLOADS_PER_MINUTE": "100000",
        }
        with (
            serving(["kerneljudge", "serve", "--no-worker", "--port=0"], environment) as (ours, _),
            serving([__name__], environment) as (bare, _),
        ):
            rounds = [(_rate(ours, tokens, is_form=True), _rate(bare, tokens, is_form=False)) for _ in range(_ROUNDS)]
    our_rate, bare_rate = map(statistics.median, zip(*rounds, strict=True))
    click.echo(
        f"Uploads: {our_rate:,.0f} a second, and the bare route {bare_rate:,.0f}: {our_rate / bare_rate:.2f} of it"
    )
    return bool(3 * our_rate >= bare_rate)


def _rate(port: int, tokens: list[str], *, is_form: bool) -> float:
    source = (bundled_folder() / "softmax/submissions/accepted/cuda_row_in_registers.py").read_bytes()
    form = httpx.Request("POST", _PATH, data={"problem": "softmax"}, files={"file": source})
    body, kind = (form.read(), form.headers["Content-Type"]) if is_form else (source, "application/octet-stream")
    deadline = time.monotonic() + _ROUND_S

    def send(token: str) -> int:
        count = 0
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            while time.monotonic() < deadline:
                connection.request("POST", _PATH, body, {"Authorization": f"Bearer {token}", "Content-Type": kind})
                with connection.getresponse() as answer:
                    if (said := answer.read()) and answer.status != 202:
                        raise click.ClickException(f"An upload got {answer.status}: {said!r}")
                count += 1
        return count

    with ThreadPoolExecutor(len(tokens)) as pool:
        return sum(pool.map(send, tokens)) / _ROUND_S


def _serve_bare() -> None:
    app, engine = FastAPI(), database.connect(Settings().database)

    @app.post(_PATH, status_code=202)
    def insert(body: Annotated[bytes, Body(media_type="application/octet-stream")]) -> dict[str, int]:
        with engine.begin() as connection:
            return {
                "id": connection.scalar(text("INSERT INTO bare (body) VALUES (:body) RETURNING id"), {"body": body})
            }

    with server.listen("127.0.0.1", 0) as listener:
        print(f"port:{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_config=None)).run([listener])


if __name__ == "__main__":
    _serve_bare()
