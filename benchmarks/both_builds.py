"""Does the fast build give the stock build's verdicts? Judges each file both ways, all at once.

FOLDER has a subfolder for each file, with its reference.py and submission.py.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

import kerneljudge
from benchmarks.pairs import find_pairs, folder_argument


@click.command(help=__doc__)
@folder_argument
@click.option("--at-once", default=16, show_default=True, help="A stock build takes about 3 GB of memory.")
def main(folder: Path, at_once: int) -> None:
    def agrees(pair: Path) -> bool:
        stock, fast = (
            kerneljudge.judge(pair / "reference.py", pair / "submission.py", mode="test", stock_build=is_stock)
            for is_stock in (True, False)
        )
        said = [f"{each.verdict} ({', '.join(build.method for build in each.builds)})" for each in (stock, fast)]
        click.echo(f"{pair.name}: {' and '.join(said)}")
        return stock.verdict == fast.verdict

    with ThreadPoolExecutor(at_once) as pool:
        agreed = list(pool.map(agrees, find_pairs(folder)))
    click.echo(f"{sum(agreed)} of {len(agreed)} have the same verdict both ways.")
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
