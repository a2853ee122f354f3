"""Does the fast build give the stock build's verdicts? Judges each file both ways, all at once.

FOLDER has a subfolder for each file, with its reference.py and submission.py. The build cache is emptied of
submissions, since the judge would take a stock library from it in place of a fast build.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

import kerneljudge
from benchmarks.cache import forget_builds
from benchmarks.pairs import find_pairs, folder_argument


@click.command(help=__doc__)
@folder_argument
@click.option("--at-once", default=16, show_default=True, help="A stock build takes about 3 GB of memory.")
def main(folder: Path, at_once: int) -> None:
    def compare(pair: Path) -> bool | None:
        """None for a file that the fast build did not serve, which shows nothing."""
        fast, stock = (
            kerneljudge.judge(pair / "reference.py", pair / "submission.py", mode="test", stock_build=is_stock)
            for is_stock in (False, True)
        )
        said = [f"{each.verdict} ({', '.join(build.method for build in each.builds)})" for each in (fast, stock)]
        click.echo(f"{pair.name}: {' and '.join(said)}")
        if fast.verdict != stock.verdict:
            return False
        return True if any(build.method == "fast" for build in fast.builds) else None

    forget_builds()
    with ThreadPoolExecutor(at_once) as pool:
        agreed = [each for each in pool.map(compare, find_pairs(folder)) if each is not None]
    click.echo(f"{sum(agreed)} of the {len(agreed)} that were built both ways have the same verdict.")
    sys.exit(0 if agreed and all(agreed) else 1)


if __name__ == "__main__":
    main()
