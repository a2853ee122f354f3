"""The service's verbs. Their imports wait until they run, so that the client alone can list them."""

import threading
from contextlib import suppress
from pathlib import Path

import click

from kerneljudge.cli import options
from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.terminal import answer
from kerneljudge.contract.service import Role

_HOST, _PORT = "127.0.0.1", 8000
_DAYS = click.IntRange(1, 36_500)


@click.command()
@options.data
@click.option("--host", default=_HOST, show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=_PORT, show_default=True, help="0 takes a free one.")
@click.option("--worker/--no-worker", default=None, help="Default: run a worker, unless KERNELJUDGE_REDIS_URL is set.")
@click.option("--signup", type=click.Choice(["open", "provider", "invitation", "closed"]), help="[default: invitation]")
@options.worker_devices
@options.allow_escape
def serve(
    data: Path | None,
    host: str,
    port: int,
    worker: bool | None,
    signup: str | None,
    devices: tuple[str, ...],
    allow_sandbox_escape: bool,
) -> None:
    """Run the API, the site and a worker."""
    with needs_extra("server"):
        from kerneljudge_app.ops import server, startup
    settings = startup.read_settings(data, signup=signup)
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
    """Serve, with example submissions and open sign-up."""
    with needs_extra("worker"):
        from kerneljudge_app.ops import demo, server, startup
    # A laptop is seldom quiet, and the demo must end on a board all the same.
    settings = startup.read_settings(data, signup="open", rank_disturbed=True)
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
@options.as_json
def add(name: str, role: str, data: Path | None, as_json: bool) -> None:
    """Add a user, and print their token. It also logs them in to the site, until they set a password."""
    with needs_extra("server"):
        from kerneljudge_app.ops import accounts
    answer({"token": (token := accounts.add(data, name, Role(role)))}, token, as_json)


@user.command()
@click.argument("name")
@options.data
@options.as_json
def token(name: str, data: Path | None, as_json: bool) -> None:
    """Print another token for a user. A lost one cannot be shown again."""
    with needs_extra("server"):
        from kerneljudge_app.ops import accounts
    answer({"token": (token := accounts.issue_token(data, name))}, token, as_json)


@user.command()
@click.argument("name")
@options.data
@options.as_json
def reset(name: str, data: Path | None, as_json: bool) -> None:
    """Print the path of a page on which a user sets a new password. It works once, for a day."""
    with needs_extra("server"):
        from kerneljudge_app.ops import accounts
    answer(link := accounts.offer_reset(data, name), link.page, as_json)


@user.command()
@click.argument("name")
@click.confirmation_option(prompt="Their name and logins are removed for good. Go on?")
@options.data
@options.as_json
def anonymise(name: str, data: Path | None, as_json: bool) -> None:
    """Remove a user's name and logins. Their sources and places stay, under a made-up name."""
    with needs_extra("server"):
        from kerneljudge_app.ops import accounts
    answer({"name": (left := accounts.remove(data, name, erases=False))}, f"They are now {left}.", as_json)


@user.command()
@click.argument("name")
@click.confirmation_option(prompt="Their name, logins, sources and times are removed for good. Go on?")
@options.data
@options.as_json
def delete(name: str, data: Path | None, as_json: bool) -> None:
    """Remove a user's name, logins and sources, and take them off the boards. Final results keep their place."""
    with needs_extra("server"):
        from kerneljudge_app.ops import accounts
    left = accounts.remove(data, name, erases=True)
    answer({"name": left}, f"They are deleted. Final results and the audit log call them {left}.", as_json)


@click.command()
@click.option("--logs", type=_DAYS, metavar="DAYS", help="Remove logs and machine code that are older.")
@click.option("--sources", type=_DAYS, metavar="DAYS", help="Remove sources that are older.")
@click.option("--batches", type=_DAYS, metavar="DAYS", help="Remove batches that are older, with their results.")
@click.option("--dry-run", is_flag=True, help="Only count.")
@options.data
@options.as_json
def prune(dry_run: bool, data: Path | None, as_json: bool, **ages_days: int | None) -> None:
    """Remove what is old, unless a board or a contest may need it. The service may be running."""
    if not (given := {kind: days for kind, days in ages_days.items() if days is not None}):
        raise click.UsageError("Say what to remove, with --logs, --sources or --batches.")
    with needs_extra("server"):
        from kerneljudge_app.ops import upkeep
    counts = upkeep.prune(data, given, is_dry_run=dry_run)
    said = ", ".join(f"{kind}: {count:,}" for kind, count in counts.items())
    answer(counts, f"{'Would remove' if dry_run else 'Removed'} {said}.", as_json)


@click.command()
@options.data
@options.as_json
def migrate(data: Path | None, as_json: bool) -> None:
    """Bring the database's schema up to date. `serve` does so too."""
    with needs_extra("server"):
        from kerneljudge_app.ops import startup
    with startup.open_database(settings := startup.read_settings(data)):
        answer({"database": str(settings.database)}, f"{settings.database} is up to date.", as_json)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.data
@options.as_json
def backup(file: Path, data: Path | None, as_json: bool) -> None:
    """Copy the whole database to a new FILE. It is of one moment, and the service may be running."""
    with needs_extra("server"):
        from kerneljudge_app.ops import backups, startup
    count = backups.back_up(startup.read_settings(data), file)
    answer({"submissions": count}, f"Saved {_submissions(count)} in {file}.", as_json)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.data
@options.as_json
def restore(file: Path, data: Path | None, as_json: bool) -> None:
    """Fill an unused database, SQLite or PostgreSQL, from a backup."""
    with needs_extra("server"):
        from kerneljudge_app.ops import backups, startup
    count = backups.restore(startup.read_settings(data), file)
    answer({"submissions": count}, f"Restored {_submissions(count)}.", as_json)


def _submissions(count: int) -> str:
    return "1 submission" if count == 1 else f"{count:,} submissions"
