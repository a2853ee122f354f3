import click

from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.progress import progress
from kerneljudge.contract.result import PHASE_WORDS, Phase


@click.command()
def prepare() -> None:
    """Build the judge's own libraries now, so that no judgement waits for them."""
    with needs_extra("worker"):
        from kerneljudge import supervisor
    try:
        with progress() as show:
            show(PHASE_WORDS[Phase.SETTING_UP])
            folder = supervisor.prepare(lambda part: show(f"building the judge's own libraries: {part} is done"))
    except (supervisor.KitFailed, supervisor.DeviceUnavailable) as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"Ready, in {folder}")
