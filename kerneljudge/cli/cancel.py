import click

from kerneljudge.cli.connection import connect


@click.command()
@click.argument("id")
@click.option("--batch", "is_batch", is_flag=True, help="ID is a batch's. Its finished results are kept.")
def cancel(id: str, is_batch: bool) -> None:
    """Stop a submission that is waiting or running."""
    with connect() as client:
        if is_batch:
            status = client.cancel_batch(id)
            click.echo(f"{status.cancelled:,} of its {status.total:,} submissions are cancelled.")
        else:
            click.echo(f"It is {client.cancel(id).state}.")
