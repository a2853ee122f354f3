"""Drops the flags that suited the contestant's own machine and would break a build, or its kernels, on this one."""

import re
from collections.abc import Iterator, Sequence

from kerneljudge.build.request import BuildRequest

_TAKES_A_VALUE = ("-std", "--std", "-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code", "--gpu-code")
_OPTION = re.compile(rf"(?<!\S)({'|'.join(_TAKES_A_VALUE)})(?:=|\s+)(\S+)")


def adapt(request: BuildRequest, standard: int, capability: tuple[int, int]) -> tuple[BuildRequest, list[str]]:
    """Returns the request to build, and the flags that were dropped. `standard` is the C++ that PyTorch needs."""
    dropped = []
    own = re.compile(r"(?:sm|compute)_{}{}[af]?".format(*capability))

    def keep_or_drop(option: re.Match[str]) -> str:
        if option[1].endswith("std"):
            year = re.search(r"\+\+(\d\d|0x|1y|1z)$", option[2])
            is_old = year and not (year[1].isdigit() and standard <= int(year[1]) < 98)
            is_kept = not (is_old and request.uses_pytorch)
        else:
            targets = re.findall(r"(?:sm|compute|lto)_\w+", option[2])
            is_kept = bool(targets) and all(map(own.fullmatch, targets))
        if not is_kept:
            dropped.append(option[0])
        return option[0] if is_kept else ""

    def adapted(flags: Sequence[str]) -> tuple[str, ...]:
        return tuple(_OPTION.sub(keep_or_drop, flag) for flag in _joined(flags))

    changed = request.model_copy(
        update={"cflags": adapted(request.cflags), "cuda_cflags": adapted(request.cuda_cflags)}
    )
    return (changed if dropped else request), list(dict.fromkeys(dropped))


def _joined(flags: Sequence[str]) -> Iterator[str]:
    """An option and its value may be two items of the list."""
    rest = iter(flags)
    for flag in rest:
        yield f"{flag} {next(rest, '')}" if flag.strip() in _TAKES_A_VALUE else flag
