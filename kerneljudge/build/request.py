"""One extension to build, and what comes of it."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from kerneljudge.contract import Frozen
from kerneljudge.contract.base import Matching, Text
from kerneljudge.contract.submission import MAX_FILES, is_plain_path

MAX_LOG_LENGTH = 24_000

# PyTorch's build switches off the operators of CUDA's own half types. Code that is not written for PyTorch needs them.
_HALF_SWITCHES = ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
WITH_HALF_OPERATORS = tuple(f"-U__CUDA_NO_{name}__" for name in _HALF_SWITCHES)

_FileName = Annotated[str, Field(max_length=200), Matching(r"^\w[\w.+-]*$", "a plain file name")]
_UnitPath = Annotated[  # it goes into the compiler's command, which a header's path does not
    str, Field(max_length=200), Matching(r"^\w[\w.+-]*(/\w[\w.+-]*)*$", "a path of letters, digits and _.+-")
]


def _inside_the_folder(path: str) -> str:
    if not is_plain_path(path):
        raise ValueError("must be a path inside the build's folder")
    return path


_FilePath = Annotated[str, AfterValidator(_inside_the_folder)]


def included_by(texts: Iterable[str], files: Mapping[str, str]) -> dict[str, str]:
    """Those of `files` that the texts may include, directly or not. It goes by their names, so it errs towards more."""
    found: dict[str, str] = {}
    waiting = list(texts)
    while waiting:
        text = waiting.pop()
        named = {path: each for path, each in files.items() if path not in found and path.rpartition("/")[2] in text}
        found |= named
        waiting += named.values()
    return dict(sorted(found.items()))


class BuildRequest(Frozen):
    """The arguments of `torch.utils.cpp_extension.load`, with the text of the files in place of their paths."""

    name: _FileName
    units: dict[_UnitPath, str] = Field(min_length=1, max_length=64)
    headers: dict[_FilePath, str] = Field(default={}, max_length=64 + MAX_FILES)
    cflags: tuple[str, ...] = ()
    cuda_cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    include_paths: tuple[str, ...] = ()
    with_cuda: bool = False
    architectures: str = ""  # the submission's own TORCH_CUDA_ARCH_LIST, until it is turned into flags

    @property
    def uses_pytorch(self) -> bool:
        texts = (self.units | self.headers).values()
        return any(header in text for header in ("torch/extension.h", "torch/types.h") for text in texts)

    def extended(self, *, include_paths: tuple[str, ...] = (), ldflags: tuple[str, ...] = ()) -> Self:
        return self.model_copy(
            update={"include_paths": self.include_paths + include_paths, "ldflags": self.ldflags + ldflags}
        )


class BuildOrder(Frozen):
    """With the folders of the prebuilt libraries that the build may use."""

    request: BuildRequest
    fast_library: str | None
    precompiled_header: str | None


class Prebuilt(StrEnum):
    """The judge's own libraries, which are built once for a toolchain. A language may add one, under its name."""

    HEAP = "heap"
    FAST_LIBRARY = "fast-library"
    PRECOMPILED_HEADER = "precompiled-header"


class PrebuildOrder(Frozen):
    name: str  # a `Prebuilt`, or a language's


class FallingBack(Frozen):
    """Sent at most once, before the report, when the stock build starts in place of the fast one."""

    why: Text = Field(max_length=1000)


class BuildReport(Frozen):
    """Comes with what was made, if the build succeeded."""

    succeeded: bool
    is_fast: bool = False
    why_stock: Text | None = Field(default=None, max_length=1000)
    log: Text = Field(default="", max_length=6 * MAX_LOG_LENGTH)
