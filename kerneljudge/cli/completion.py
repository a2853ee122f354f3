import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete verbs, options and problems.

    \b
    bash, zsh:  eval "$(kerneljudge completion bash)"
    fish:       kerneljudge completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(context.find_root().command, {}, "kerneljudge", "_KERNELJUDGE_COMPLETE").source())
