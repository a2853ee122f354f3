"""A worker's life, from finding its devices to shutting down."""

import logging
import os
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
from sqlalchemy import Engine
from sqlalchemy.exc import DatabaseError, OperationalError

from kerneljudge import quotas
from kerneljudge.contract import DeviceKind, Environment
from kerneljudge.pipeline import (
    DeviceUnavailable,
    check_disks,
    check_sandbox,
    describe_device,
    keep_private,
    unusable_gpu,
)
from kerneljudge_app.ops import startup
from kerneljudge_app.ops.shutdown import Stop
from kerneljudge_app.store import database
from kerneljudge_app.store.devices import workers
from kerneljudge_worker.languages import Languages
from kerneljudge_worker.loop import Worker
from kerneljudge_worker.tasks import consume_tasks

# On a CPU there is one, since a build would disturb the timing.
_GPU_SLOTS = min(max(quotas.judgements(), 2), 32)
_RETRY_S = 2

log = logging.getLogger(__name__)


def run_worker(
    data: Path | None, devices: Sequence[str], slots: int | None, *, quiet: bool, allow_escape: bool, embedded: bool
) -> None:
    settings = startup.read_settings(data)
    if not quiet:
        startup.start_logging(settings)
    stop = Stop()
    with (
        suppress(KeyboardInterrupt),
        startup.open_database(settings, migrate=False, for_worker=True) as engine,
    ):
        keep_private(*settings.own_files)
        try:
            environments = [describe_device(device) for device in dict.fromkeys(devices)] or [describe_device()]
            _require_sandbox(environments[0], allow_escape=allow_escape)
            languages = Languages(environments)
        except (DeviceUnavailable, OSError) as error:
            raise click.ClickException(" ".join(filter(None, (check_disks(), str(error))))) from error
        if unusable := unusable_gpu():
            log.warning(unusable)
        slots = slots or (_GPU_SLOTS if any(each.device is DeviceKind.CUDA for each in environments) else 1)
        _await_schema(engine)
        stop.interrupt_no_more()
        with Worker(settings, database.sessions(engine), environments, slots, languages) as worker:
            log.info(
                "Worker %s is judging on %s.", worker.name, " and ".join(each.device_name for each in environments)
            )
            if embedded:
                click.echo("ready")
                threading.Thread(target=_follow_parent, args=(worker, stop), daemon=True).start()
            if settings.redis_url:
                consume_tasks(worker, settings.redis_url, on_shutdown=stop.ask)
            stop.wait()


def check_host(data: Path | None) -> None:
    settings, own = startup.read_settings(data), f"{socket.gethostname()}:"
    with startup.open_database(settings, migrate=False) as engine, database.sessions(engine)() as session:
        try:
            here = [each for each in workers(session, settings.lease_s) if each.name.startswith(own)]
        except DatabaseError as error:
            raise click.ClickException(f"Cannot read the database {settings.database}: {error.orig}") from error
    if faults := [f"{each.name}: {each.fault}" for each in here if each.state == "unhealthy"]:
        raise click.ClickException(" ".join(faults))
    if not any(each.state == "working" for each in here):
        raise click.ClickException("No worker on this host has been heard from lately.")


def _follow_parent(worker: Worker, stop: Stop) -> None:
    while os.read(0, 4096):
        worker.wake()
    stop.ask()


def _require_sandbox(environment: Environment, *, allow_escape: bool) -> None:
    broken = "; ".join(f"{each.promise}: {each.breach}" for each in check_sandbox(environment.device) if each.breach)
    if broken and not allow_escape:
        raise click.ClickException(
            f"The sandbox does not hold on this host ({broken}). To judge anyway, pass --allow-sandbox-escape."
        )
    if broken:
        log.warning("The sandbox does not hold on this host (%s).", broken)


def _await_schema(engine: Engine) -> None:
    """A worker may be started before the database, or before the API that migrates it."""
    reported = None
    while True:
        try:
            if database.is_migrated(engine):
                return
            reason = "`kerneljudge serve` has not migrated it yet"
        except OperationalError as error:
            reason = str(error.orig)
        except database.SchemaTooNew as error:
            raise click.ClickException(str(error)) from error
        if reason != reported:
            log.warning("Waiting for the database %s: %s", engine.url, reported := reason)
        time.sleep(_RETRY_S)
