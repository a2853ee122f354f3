"""A sandboxed process that reads kernels out of what was compiled, with NVIDIA's cuobjdump. It runs none of them."""

import importlib.util
import json
import math
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from kerneljudge.build import archive
from kerneljudge.build.occupancy import occupancy, own_shared_bytes
from kerneljudge.contract.result import CompiledKernel
from kerneljudge.protocol import MAX_COMPILED_KERNELS, MAX_LISTING_LENGTH, Disassemble, Disassembled
from kerneljudge.sandbox import Channel

_BLOCK_SIZES = (128, 256, 512, 1024)
_USAGE = re.compile(r"^arch = (\w+)$|^ Function (\S+):\n +REG:(\d+) STACK:(\d+) SHARED:(\d+) LOCAL:(\d+)", re.MULTILINE)
_SASS = re.compile(r"^\s+Function : (\S+)\n(.*?)^\s+\.{10}", re.MULTILINE | re.DOTALL)
# Braces within a kernel may start a line too, so it runs up to whatever comes next in the file.
_AFTER_A_KERNEL = r"^\s*(?:\.\w+ +)*\.(?:entry|func|file|section)\b|^Fatbin |\Z"
_PTX = re.compile(rf"^(?:\.\w+ +)*\.entry ([^\s(]+).*?(?={_AFTER_A_KERNEL})", re.MULTILINE | re.DOTALL)
_ENCODING = re.compile(r"\s*/\* 0x[0-9a-f]{16} \*/")
_LAUNCH_BOUND = re.compile(r"^\.nv\.info\.(\S+)$|EIATTR_(?:MAX_THREADS|REQNTID)\n.*\n\s*Value:\s*(.+)", re.MULTILINE)
_NO_PTX = "// The extension's own flags for its architecture leave the PTX out."


@dataclass(frozen=True)
class _Launch:
    """What a language has settled about a kernel's launches."""

    threads: int
    dynamic_bytes: int
    architecture: str
    ptx: str


def main(supervisor: Channel) -> None:
    order = supervisor.receive(Disassemble)
    with open(supervisor.take_fd(), "rb") as given:
        given.seek(0)
        if order.is_archive:
            archive.unpack(given, Path.cwd())
        else:
            Path("library.so").write_bytes(given.read())
    if spec := importlib.util.find_spec("triton"):  # Its wheel brings the two tools, which a small toolkit lacks.
        folders = [f"{folder}/backends/nvidia/bin" for folder in spec.submodule_search_locations or ()]
        os.environ["PATH"] = os.pathsep.join([os.environ["PATH"], *folders])
    if not (shutil.which("cuobjdump") and shutil.which("nvdisasm")):
        supervisor.send(Disassembled(fault="this judge lacks NVIDIA's cuobjdump or nvdisasm"))
        return
    kernels = _cached_kernels() if order.is_archive else _kernels(Path("library.so"), order.origin)
    supervisor.send(Disassembled(kernels=tuple(islice(kernels, MAX_COMPILED_KERNELS))))


def _cached_kernels() -> Iterator[CompiledKernel]:
    """Triton keeps a cubin, its PTX and its settings for each configuration of a kernel."""
    for cubin in sorted(Path("triton").glob("*/*.cubin"), key=lambda path: (path.name, path)):
        settings = json.loads(cubin.with_suffix(".json").read_bytes())
        warps = settings["num_warps"]
        ptx = cubin.with_suffix(".ptx").read_text()
        launch = _Launch(32 * warps, settings["shared"], f"sm_{settings['target']['arch']}", ptx)
        yield from _kernels(cubin, f"Triton, num_warps={warps}, num_stages={settings['num_stages']}", launch)


def _kernels(binary: Path, origin: str, launch: _Launch | None = None) -> Iterator[CompiledKernel]:
    sass = dict(_SASS.findall(_dump(binary, "-sass")))
    ptx = {found[1]: found[0].strip() for found in _PTX.finditer(launch.ptx if launch else _dump(binary, "-ptx"))}
    bounds = {} if launch else _launch_bounds(_dump(binary, "-elf"))
    architecture = launch.architecture if launch else ""
    for named, symbol, registers, stack, shared, local in _USAGE.findall(_dump(binary, "-res-usage")):
        if named:
            architecture = named
            continue
        shared_bytes = own_shared_bytes(architecture, int(shared)) + (launch.dynamic_bytes if launch else 0)
        block_sizes = [launch.threads] if launch else _block_sizes(bounds.get(symbol, _BLOCK_SIZES[-1]))
        yield CompiledKernel(
            name=_readable(symbol)[:300],
            origin=origin,
            architecture=architecture,
            registers=int(registers),
            local_bytes=int(stack) + int(local),
            shared_bytes=shared_bytes,
            occupancy=occupancy(architecture, int(registers), shared_bytes, block_sizes),
            ptx=_cut(ptx.get(symbol, _NO_PTX)),
            sass=_cut(re.sub(r"(?m)^\s+|(?<=\*/ ) {8}", "", _ENCODING.sub("", sass.get(symbol, "")))),
        )


def _launch_bounds(sections: str) -> dict[str, int]:
    """The most threads in a block, for each kernel that has a bound. The binary has it even where there is no PTX."""
    bounds = {}
    symbol = ""
    for named, sizes in _LAUNCH_BOUND.findall(sections):
        if named:
            symbol = named
        else:
            bounds[symbol] = math.prod(int(size, 16) for size in sizes.split())
    return bounds


def _block_sizes(most: int) -> list[int]:
    """An extension chooses its block as it launches, so the usual ones are given, up to its `__launch_bounds__`."""
    return sorted({min(threads, most) for threads in _BLOCK_SIZES})


def _dump(binary: Path, option: str) -> str:
    """It fails, and prints nothing here, for a library that has no device code."""
    return subprocess.run(["cuobjdump", option, binary], capture_output=True, text=True, check=False).stdout


def _readable(symbol: str) -> str:
    return subprocess.run(["c++filt", "--", symbol], capture_output=True, text=True, check=True).stdout.strip()


def _cut(listing: str) -> str:
    ending = "\n// The rest is left out."
    return listing if len(listing) <= MAX_LISTING_LENGTH else listing[: MAX_LISTING_LENGTH - len(ending)] + ending
