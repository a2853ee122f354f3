"""Adapts a build's compiler flags to the judge.

Flags that suited the contestant's own machine, and would break the build or its kernels here, are dropped. The default
stream is replaced by one that a CUDA graph can capture.
"""

import re
from collections.abc import Iterator, Sequence

from kerneljudge.build.fast.tokens import code_only, identifiers
from kerneljudge.build.request import BuildRequest

_TAKES_A_VALUE = ("-std", "--std", "-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code", "--gpu-code")
_ABI = "-D_GLIBCXX_USE_CXX11_ABI"  # With 0, which old releases of PyTorch needed, an extension cannot be loaded.
_OPTION = re.compile(rf"(?<!\S)({'|'.join(_TAKES_A_VALUE)}|{_ABI})(?:=|\s+)(\S+)")

# Code that creates streams or threads, or waits for a stream, may rely on the legacy default stream to order its work.
_ORDERS_ITS_OWN_WORK = re.compile(r"cu(da)?Stream(Create|Synchronize|Query)\w*|pthread_create|omp")
_STARTS_THREADS = re.compile(r"\bstd\s*::\s*(j?thread|async)\b|#\s*include\s*<(thread|future)>")
# With the first two flags the submission chooses its default stream itself. With the others, the judge's choice would
# also change launches from device code.
_FIXES_THE_STREAM = re.compile(r"default-stream|PER_THREAD_DEFAULT_STREAM|-rdc|relocatable-device-code|(?<!\S)-dc\b")


def with_capturable_stream(request: BuildRequest) -> BuildRequest:
    """Adds the flag for a per-thread default stream, where that is safe, so that the launches can be captured.

    The flag changes only which of CUDA's functions the host calls. A build without it is timed on a stream.
    """
    code = code_only("\n".join((request.headers | request.units).values()))
    if (
        not request.with_cuda
        or _FIXES_THE_STREAM.search(" ".join(request.cuda_cflags))
        or _STARTS_THREADS.search(code)
        or any(map(_ORDERS_ITS_OWN_WORK.fullmatch, identifiers(code)))
    ):
        return request
    return request.model_copy(update={"cuda_cflags": (*request.cuda_cflags, "--default-stream=per-thread")})


def adapt(request: BuildRequest, standard: int, capability: tuple[int, int]) -> tuple[BuildRequest, list[str]]:
    """Returns the request to build, and the flags that were dropped. `standard` is the C++ that PyTorch needs."""
    dropped = []
    own = re.compile(r"(?:sm|compute)_{}{}[af]?".format(*capability))

    def keep_or_drop(option: re.Match[str]) -> str:
        if option[1].endswith("std"):
            year = re.search(r"\+\+(\d\d|0x|1y|1z)$", option[2])
            is_old = year and not (year[1].isdigit() and standard <= int(year[1]) < 98)
            is_kept = not (is_old and request.uses_pytorch)
        elif option[1] == _ABI:
            is_kept = not (option[2] == "0" and request.uses_pytorch)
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
    return _with_own_architecture(changed if dropped else request, capability), list(dict.fromkeys(dropped))


def _with_own_architecture(request: BuildRequest, capability: tuple[int, int]) -> BuildRequest:
    """Compiles for a target such as 9.0a, if the submission's list of architectures names it for this GPU.

    As in PyTorch, a flag that names an architecture overrides the list.
    """
    flags = request.cuda_cflags
    listed = [entry.removesuffix("+PTX") for entry in request.architectures.replace(";", " ").split()]
    if request.with_cuda and "{}.{}a".format(*capability) in listed and not any("arch" in flag for flag in flags):
        own = "{}{}a".format(*capability)
        flags += (f"-gencode=arch=compute_{own},code=sm_{own}", f"-gencode=arch=compute_{own},code=compute_{own}")
    return request.model_copy(update={"cuda_cflags": flags, "architectures": ""})


def _joined(flags: Sequence[str]) -> Iterator[str]:
    """Yields the flags, joining an option with its value where the two are separate items."""
    rest = iter(flags)
    for flag in rest:
        yield f"{flag} {next(rest, '')}" if flag.strip() in _TAKES_A_VALUE else flag
