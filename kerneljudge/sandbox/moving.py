"""Landlock's first version refuses to move a file to another folder, which Triton does with all that it compiles."""

import errno
import os
import shutil
from collections.abc import Callable
from typing import Any


def move_by_copying() -> None:
    """For the rest of this process, and its forks."""
    vars(os).update(rename=_or_copy(os.rename), replace=_or_copy(os.replace))


def _or_copy(rename: Callable[..., None]) -> Callable[..., None]:
    def move(source: Any, target: Any, **folders: int | None) -> None:
        try:
            rename(source, target, **folders)
        except OSError as error:
            if error.errno != errno.EXDEV or folders or not os.path.isfile(source):
                raise
            beside = f"{os.fsdecode(target)}.{os.urandom(8).hex()}"  # so that the target still appears whole
            shutil.copyfile(source, beside)
            rename(beside, target)
            os.unlink(source)

    return move
