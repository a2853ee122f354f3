"""Makes every source new to the judge."""

import shutil

from kerneljudge.build.cache import cache_folder


def forget_builds() -> None:
    """Empties the cache of submissions' libraries. The prebuilt ones stay."""
    shutil.rmtree(cache_folder() / "builds", ignore_errors=True)
