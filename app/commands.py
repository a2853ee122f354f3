"""The service's verbs. Their imports wait until they run, so that the client alone can list them."""

import threading
from contextlib import suppress
from pathlib import Path

import click

from kerneljudge.cli import options
from kerneljudge.cli.extras import needs_extra
from kerneljudge.contract.service import Role

_HOST, _PORT = "127.0.0.1", 8000


@click.command()
@options.data
@click.option("--host", default=_HOST, show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=_PORT, show_default=True, help="0 takes a free one.")
@click.option("--worker/--no-worker", default=None, help="Default: run a worker, unless KERNELJUDGE_REDIS_URL is set.")
@options.worker_devices
@options.allow_escape
def serve(
    data: Path | None, host: str, port: int, worker: bool | None, devices: tuple[str, ...], allow_sandbox_escape: bool
) -> None:
    """Run the API, the site and a worker."""
    with needs_extra("server"):
        from app import server, startup
    settings = startup.read_settings(data)
    startup.start_logging(settings)
    has_worker = settings.redis_url is None if worker is None else worker
    risk = ["--allow-sandbox-escape"] if allow_sandbox_escape else []
    worker_options = [*(f"--device={device}" for device in devices), *risk] if has_worker else None
    with suppress(KeyboardInterrupt), server.listen(host, port) as listener, startup.open_database(settings) as engine:
        server.run_server(settings, engine, listener, worker_options, lambda url: click.echo(f"Serving on {url}"))


@click.command()
@options.data
@click.option("--port", type=click.IntRange(0, 65535), help=f"Default: {_PORT}, or a free one if that is taken.")
def demo(data: Path | None, port: int | None) -> None:
    """Serve, submit the example solutions, show the leaderboard, and keep serving."""
    with needs_extra("worker"):
        from app import demo, server, startup
    settings = startup.read_settings(data)
    try:
        listener = server.listen(_HOST, _PORT if port is None else port)
    except click.ClickException:
        if port is not None:
            raise
        listener = server.listen(_HOST, 0)
    with suppress(KeyboardInterrupt), listener, startup.open_database(settings) as engine:

        def run_examples(url: str) -> None:
            click.echo(f"Serving on {url}")
            threading.Thread(target=demo.run_examples, args=(engine, url), daemon=True).start()

        server.run_server(settings, engine, listener, ["--quiet"], run_examples)


@click.group()
def user() -> None:
    """Manage the service's users."""


@user.command()
@click.argument("name")
@click.option(
    "--role", type=click.Choice([role.value for role in Role]), default=Role.CONTESTANT.value, show_default=True
)
@options.data
def add(name: str, role: str, data: Path | None) -> None:
    """Add a user, and print their token."""
    with needs_extra("server"):
        from app import startup
        from app.store import audit, database, users
    try:
        with startup.open_database(startup.read_settings(data)) as engine, database.sessions(engine).begin() as session:
            token = users.issue_token(session, users.add_user(session, name, Role(role)))
            audit.record(session, None, "add user", f"{name}, as {role}")
    except users.BadName as error:
        raise click.BadParameter(str(error), param_hint="NAME") from error
    click.echo(token)


@user.command()
@click.argument("name")
@options.data
def token(name: str, data: Path | None) -> None:
    """Print another token for a user. A lost one cannot be shown again."""
    with needs_extra("server"):
        from app import startup
        from app.store import audit, database, users
    with startup.open_database(startup.read_settings(data)) as engine, database.sessions(engine).begin() as session:
        if (found := users.find_user(session, name)) is None:
            raise click.BadParameter(f"There is no user named {name!r}.", param_hint="NAME")
        token = users.issue_token(session, found)
        audit.record(session, None, "issue token", found.name)
    click.echo(token)


@click.command()
@options.data
def migrate(data: Path | None) -> None:
    """Bring the database's schema up to date. `serve` does so too."""
    with needs_extra("server"):
        from app import startup
    with startup.open_database(settings := startup.read_settings(data)):
        click.echo(f"{settings.database} is up to date.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.data
def backup(file: Path, data: Path | None) -> None:
    """Copy the whole database, as it is at one moment, to a new FILE. The service may be running."""
    with needs_extra("server"):
        from app import backups, startup
    click.echo(f"Saved {backups.back_up(startup.read_settings(data), file):,} submissions in {file}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.data
def restore(file: Path, data: Path | None) -> None:
    """Fill an unused database, SQLite or PostgreSQL, from a backup."""
    with needs_extra("server"):
        from app import backups, startup
    click.echo(f"Restored {backups.restore(startup.read_settings(data), file):,} submissions.")
