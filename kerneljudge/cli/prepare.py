import click

from kerneljudge.cli import options
from kerneljudge.cli.escape import allow_own_escape
from kerneljudge.cli.extras import needs_extra
from kerneljudge.cli.progress import progress
from kerneljudge.cli.terminal import answer, bad_argument
from kerneljudge.contract import ProblemError, load_problem
from kerneljudge.contract.result import PHASE_WORDS, Phase


@click.command()
@click.argument("problems", nargs=-1)
@allow_own_escape
@options.as_json
def prepare(problems: tuple[str, ...], as_json: bool) -> None:
    """Do the one-off work that the first judgements would otherwise wait for.

    It builds the judge's own libraries, runs each language's self-test, and times torch.compile on PROBLEMS.
    """
    with needs_extra("worker"):
        from kerneljudge import pipeline
    try:
        with progress() as show:
            show(PHASE_WORDS[Phase.SETTING_UP])
            folder = pipeline.prepare(lambda part: show(f"building the judge's own libraries: {part} is done"))
            pipeline.Proofs().prove_the_rest(lambda name: show(f"trying the language {name}"))
            for problem in map(load_problem, problems):
                show(f"timing torch.compile on {problem.slug}")
                pipeline.measure_compiled(problem)
    except ProblemError as error:
        raise bad_argument("PROBLEMS", error) from error
    except (pipeline.PrebuildFailed, pipeline.DeviceUnavailable) as error:
        raise click.ClickException(str(error)) from error
    answer({"kit": folder}, f"Ready, in {folder}", as_json)
