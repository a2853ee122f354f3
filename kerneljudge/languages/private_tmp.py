"""Lets a file that writes its sources under /tmp do so in its scratch folder. The sandbox would refuse the real one."""

import builtins
import io
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

_TAKE_A_PATH = ("open", "mkdir", "stat", "lstat", "listdir", "scandir", "remove", "unlink", "rmdir", "chdir", "access")


def install() -> None:
    _real_names()
    _own_folder().mkdir(exist_ok=True)
    vars(os).update({name: _redirecting(getattr(os, name)) for name in _TAKE_A_PATH})
    vars(io)["open"] = vars(builtins)["open"] = _redirecting(open)


def redirected(path: Any) -> Any:
    if not isinstance(path, str | Path) or (parts := Path(path).parts)[:2] != ("/", "tmp"):
        return path
    return path if parts[2:3] and parts[2] in _real_names() else str(_own_folder().joinpath(*parts[2:]))


def _redirecting(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*map(redirected, args[:1]), *args[1:], **kwargs)

    return staticmethod(call)  # so that, like a built-in function, it is not bound when a class keeps it


def _own_folder() -> Path:
    return Path(tempfile.gettempdir(), "tmp")


@cache
def _real_names() -> set[str]:
    """The entries of /tmp that are not redirected: the scratch folder, and any that hold Python or the compilers."""
    needed = [tempfile.gettempdir(), sys.prefix, __file__, *sys.path, *os.pathsep.join(os.environ.values()).split(":")]
    return {parts[2] for path in needed if len(parts := Path(path).parts) > 2 and parts[:2] == ("/", "tmp")}
