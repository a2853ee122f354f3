"""`kerneljudge serve`: the API and the site, and without Redis a worker beside them."""

import logging
import os
import resource
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

import click
import uvicorn
from sqlalchemy import Engine

from kerneljudge.contract.folders import bundled_packages
from kerneljudge.contract.service import Role
from kerneljudge_app.http import arrival
from kerneljudge_app.http.main import create_app
from kerneljudge_app.ops.shutdown import Stop
from kerneljudge_app.ops.worker_process import kept_worker
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import credentials, database, problems, users

_ROUTES = Path("/proc/net/route")
_OPEN_FILES = 65_536
_SWITCH_S = 0.001  # After each statement an upload waits this long for a thread that renders a page. Python's is 5 ms.

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise click.ClickException(f"Cannot listen on {host}:{port}: {reason}. Try another --port.") from error
    # asyncio sets this only on sockets of its own making. Without it an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(
    settings: Settings,
    engine: Engine,
    listener: socket.socket,
    worker_options: Sequence[str] | None,
    on_ready: Callable[[str], None],
) -> None:
    """Serves until interrupted. With `worker_options`, runs a worker too. `on_ready` gets the site's address."""
    stop = Stop()
    _publish_bundled(engine)
    host, port = listener.getsockname()[:2]
    options = [f"--data={settings.data}", *(worker_options or ())]
    worker = kept_worker(options, KERNELJUDGE_RANK_DISTURBED=str(settings.rank_disturbed))
    with nullcontext() if worker_options is None else worker as wake:
        _allow_many_connections()
        sys.setswitchinterval(_SWITCH_S)
        app = create_app(settings, engine, wake)
        config = uvicorn.Config(
            app,
            http=arrival.Protocol,
            log_config=None,
            timeout_graceful_shutdown=10,
            forwarded_allow_ips=trusted_proxies(),
        )
        on_ready(url := address_of(host, port))
        _offer_first_admin(engine, settings.public_url or url)
        server = uvicorn.Server(config)
        stop.interrupt_no_more()
        threading.Thread(target=_pass_on, args=(stop, server), daemon=True).start()
        server.run([listener])


def address_of(host: str, port: int) -> str:
    """One that a browser on this host opens. Browsers refuse the address that stands for every interface."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def trusted_proxies() -> list[str]:
    """Those in FORWARDED_ALLOW_IPS. `gateway` stands for the address from which a container is reached by its host."""
    named = [each.strip() for each in os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1,::1").split(",")]
    if "gateway" in named:
        named.remove("gateway")
        routes = (line.split() for line in _ROUTES.read_text().splitlines()[1:])
        gateways = (int(route[2], 16) for route in routes if int(route[1], 16) == 0)
        named += [socket.inet_ntoa(each.to_bytes(4, sys.byteorder)) for each in gateways]
    return named


def _allow_many_connections() -> None:
    """Each live page holds one, and the usual soft limit is 1,024 open files."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _pass_on(stop: Stop, server: uvicorn.Server) -> None:
    """For a signal that came before uvicorn took them over."""
    stop.wait()
    server.should_exit = True


def _publish_bundled(engine: Engine) -> None:
    with database.sessions(engine).begin() as session:
        for package in bundled_packages():
            problems.publish(session, package.problem, package.pictures)


def _offer_first_admin(engine: Engine, url: str) -> None:
    with database.sessions(engine).begin() as session:
        link = None if users.has_admin(session) else credentials.invite(session, None, Role.ADMIN, 1)
    if link:
        log.warning("There is no admin yet. To become the first, open %s%s", url, link.page)
