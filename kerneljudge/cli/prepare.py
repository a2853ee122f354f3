import click

from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.progress import progress
from kerneljudge.cli.report import plain
from kerneljudge.contract import ProblemError, load_problem
from kerneljudge.contract.result import PHASE_WORDS, Phase


@click.command()
@click.argument("problems", nargs=-1)
def prepare(problems: tuple[str, ...]) -> None:
    """Build the judge's own libraries now, and time torch.compile on PROBLEMS, so that no judgement waits for that."""
    with needs_extra("worker"):
        from kerneljudge import supervisor
    try:
        with progress() as show:
            show(PHASE_WORDS[Phase.SETTING_UP])
            folder = supervisor.prepare(lambda part: show(f"building the judge's own libraries: {part} is done"))
            for problem in map(load_problem, problems):
                show(f"timing torch.compile on {problem.slug}")
                supervisor.measure_compiled(problem)
    except ProblemError as error:
        raise click.BadParameter(plain(str(error)).plain, param_hint="PROBLEMS") from error
    except (supervisor.KitFailed, supervisor.DeviceUnavailable) as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"Ready, in {folder}")
