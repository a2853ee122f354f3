import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.terminal import answer


@click.command()
@click.argument("id")
@click.option("--batch", "is_batch", is_flag=True, help="Cancel the batch with this ID. Its finished results are kept.")
@options.as_json
def cancel(id: str, is_batch: bool, as_json: bool) -> None:
    """Stop a submission that is waiting or running."""
    with connect() as client:
        if is_batch:
            batch = client.cancel_batch(id)
            answer(batch, f"{batch.cancelled:,} of its {batch.total:,} submissions are cancelled.", as_json)
        else:
            answer(status := client.cancel(id), f"It is {status.state}.", as_json)
