"""What each of the service's commands does first, with failures worded for an operator."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError
from pythonjsonlogger.json import JsonFormatter
from sqlalchemy import Engine
from sqlalchemy.exc import DatabaseError

from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database
from kerneljudge_app.store.one_host import alone_on_this_host


def read_settings(data: Path | None, **options: object) -> Settings:
    """An option that was given goes before the environment."""
    given: dict[str, Any] = {name: value for name, value in {"data": data, **options}.items() if value}
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = (f"KERNELJUDGE_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise click.UsageError("\n".join(faults).replace("Value error, ", "")) from None


def start_logging(settings: Settings) -> None:
    handler, fields = logging.StreamHandler(), "%(asctime)s %(levelname)s %(name)s: %(message)s"
    names = {"asctime": "time", "levelname": "level", "name": "logger"}
    handler.setFormatter(
        JsonFormatter(fields, rename_fields=names) if settings.log_format == "json" else logging.Formatter(fields)
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("kerneljudge", "kerneljudge_app", "kerneljudge_worker"):
        logging.getLogger(package).setLevel(logging.INFO)


@contextmanager
def open_database(settings: Settings, *, migrate: bool = True, for_worker: bool = False) -> Iterator[Engine]:
    held = ExitStack()
    try:
        engine = (database.connect_worker if for_worker else database.connect)(url := settings.database)
        if url.get_backend_name() == "sqlite":
            held.enter_context(alone_on_this_host(Path(url.database or "")))
        if migrate:
            database.migrate(engine)
    except (DatabaseError, OSError) as error:
        cause = error.orig if isinstance(error, DatabaseError) else error
        raise click.ClickException(f"Cannot open the database {settings.database}: {cause}") from error
    except database.SchemaTooNew as error:
        raise click.ClickException(str(error)) from error
    try:
        yield engine
    finally:
        engine.dispose()
        held.close()
