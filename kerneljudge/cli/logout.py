import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import forget_login
from kerneljudge.cli.terminal import answer


@click.command()
@options.as_json
def logout(as_json: bool) -> None:
    """Forget the service and the token. The token goes on working until `token revoke`."""
    was_in = forget_login()
    answer({"was_logged_in": was_in}, "Logged out." if was_in else "You were not logged in.", as_json)
