"""The paths that no sandbox may read, even inside a folder that all need, such as the Python environment."""

import os

import platformdirs

from kerneljudge.build.cache import cache_folder
from kerneljudge.contract import bundled_folder

_kept: set[str] = set()


def keep_private(*paths: str | os.PathLike[str]) -> None:
    """Hides these paths from every sandbox that this process starts from now on. The files need not exist yet."""
    _kept.update(map(os.path.realpath, paths))


def private_paths() -> set[str]:
    usual = (bundled_folder(), cache_folder() / "builds", platformdirs.user_config_path("kerneljudge"))
    named = filter(None, os.environ.get("KERNELJUDGE_PRIVATE", "").split(os.pathsep))
    return _kept | {os.path.realpath(path) for path in (*map(str, usual), *named)}
