"""The builder's process: PyTorch's own build of one extension, without loading the result."""

import os
import re
from pathlib import Path
from unittest import mock

from torch.utils import cpp_extension

from kerneljudge.build.request import MAX_LOG_LENGTH, BuildReport, BuildRequest
from kerneljudge.sandbox import Channel

# Ninja's progress lines and its echo of a failed command: pages of flags, and no help to a contestant.
_NOISE = re.compile(r"^(?:\[\d+/\d+\] .*|FAILED: .*\n.*|ninja: build stopped.*)\n?", re.MULTILINE)


def main(supervisor: Channel) -> None:
    request = supervisor.receive(BuildRequest)
    for name, text in (request.headers | request.units).items():
        Path(name).write_text(text, encoding="utf-8")
    try:
        with mock.patch.object(cpp_extension, "_import_module_from_library"):
            cpp_extension.load(
                request.name,
                list(request.units),
                extra_cflags=list(request.cflags),
                extra_cuda_cflags=list(request.cuda_cflags),
                extra_ldflags=list(request.ldflags),
                extra_include_paths=list(request.include_paths),
                build_directory=os.getcwd(),
                with_cuda=request.with_cuda,
            )
        library = os.open(f"{request.name}.so", os.O_RDONLY)
    except (RuntimeError, ValueError, OSError) as error:
        log = str(error).removeprefix(f"Error building extension '{request.name}': ")
        log = _NOISE.sub("", log).replace(f"{os.getcwd()}/", "")
        supervisor.send(BuildReport(succeeded=False, log=log[:MAX_LOG_LENGTH]))
    else:
        supervisor.send(BuildReport(succeeded=True), [library])
