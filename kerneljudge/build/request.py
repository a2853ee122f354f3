"""One extension to build, and what comes of it."""

from typing import Annotated

from pydantic import Field

from kerneljudge.contract import Frozen
from kerneljudge.contract.base import Text

MAX_LOG_LENGTH = 24_000

_FileName = Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=200)]


class BuildRequest(Frozen):
    """The arguments of `torch.utils.cpp_extension.load`, with the text of the files in place of their paths."""

    name: _FileName
    units: dict[_FileName, str] = Field(min_length=1, max_length=64)
    headers: dict[_FileName, str] = Field(default={}, max_length=64)
    cflags: tuple[str, ...] = ()
    cuda_cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    include_paths: tuple[str, ...] = ()
    with_cuda: bool = False


class BuildReport(Frozen):
    """Comes with the library if the build succeeded."""

    succeeded: bool
    log: Text = Field(default="", max_length=4 * MAX_LOG_LENGTH)
