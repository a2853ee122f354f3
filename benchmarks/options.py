"""Options that several benchmarks take."""

import click

device_option = click.option("--device", type=click.Choice(["cuda", "cpu"]), default="cuda", show_default=True)
