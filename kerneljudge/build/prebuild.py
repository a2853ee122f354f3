"""The process that makes one prebuilt library, which is built once for a toolchain, from the judge's own sources."""

import shutil
import subprocess
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from torch.utils import cpp_extension

from kerneljudge.build import archive, stock
from kerneljudge.build.fast.library import make_library
from kerneljudge.build.request import MAX_LOG_LENGTH, BuildReport, BuildRequest, PrebuildOrder, Prebuilt
from kerneljudge.languages import LANGUAGES
from kerneljudge.sandbox import Channel


def main(supervisor: Channel) -> None:
    name = supervisor.receive(PrebuildOrder).name
    makers = _MAKERS | {row.name: row.load().prebuild for row in LANGUAGES}
    target = Path("made")
    target.mkdir()
    try:
        makers[name](target)
    except (stock.CompileFailed, RuntimeError, subprocess.CalledProcessError) as error:
        supervisor.send(BuildReport(succeeded=False, log=str(error)[:MAX_LOG_LENGTH]))
    else:
        with archive.pack({".": target}) as packed:
            supervisor.send(BuildReport(succeeded=True), [packed.fileno()])


def _make_heap(target: Path) -> None:
    source = resources.files("kerneljudge.devices").joinpath("heap.cpp").read_text()
    request = BuildRequest(name="heap", units={"heap.cpp": source}, cflags=("-O2",), ldflags=("-ldl",))
    shutil.copy(stock.build(request, Path("heap")), target)


def _make_precompiled_header(target: Path) -> None:
    """GCC finds it ahead of the header itself, and passes over it if a file's flags do not match."""
    (target / "torch").mkdir()
    header = Path(cpp_extension.include_paths()[0], "torch/extension.h")
    command = [cpp_extension.get_cxx_compiler(), *stock.flags(), "-fPIC", "-x", "c++-header", str(header)]
    # GCC looks for the header beside it when a file includes the header a second time, as most do.
    (target / "torch/extension.h").write_text("#include_next <torch/extension.h>\n")
    subprocess.run([*command, "-o", str(target / "torch/extension.h.gch")], check=True)


_MAKERS: dict[str, Callable[[Path], None]] = {
    Prebuilt.HEAP: _make_heap,
    Prebuilt.FAST_LIBRARY: make_library,
    Prebuilt.PRECOMPILED_HEADER: _make_precompiled_header,
}
