"""A folder of pairs: one subfolder for each, holding `reference.py` and `submission.py`."""

from pathlib import Path

import click

folder_argument = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))


def find_pairs(folder: Path) -> list[Path]:
    pairs = sorted(path.parent.resolve() for path in folder.glob("*/submission.py"))
    if lacking := [pair.name for pair in pairs if not (pair / "reference.py").exists()]:
        raise click.UsageError(f"{lacking[0]} has no reference.py.")
    if not pairs:
        raise click.UsageError(f"{folder} has no subfolder with a submission.py.")
    return pairs
