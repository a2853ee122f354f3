"""Has a sandbox disassemble the compiled kernels, for the mode `profile`. A failure here changes no verdict."""

from typing import BinaryIO

from kerneljudge.contract import Limits
from kerneljudge.contract.messages import Message
from kerneljudge.contract.result import CompiledKernel
from kerneljudge.pipeline.compilation import Compilation
from kerneljudge.protocol import MAX_COMPILED_KERNELS, Disassemble, Disassembled
from kerneljudge.runtime import fallbacks
from kerneljudge.runtime.device_host import DISASSEMBLER, DeviceHost
from kerneljudge.runtime.stopwatch import TICK_S, Budget, OutOfTime, Stopwatch
from kerneljudge.sandbox import ChannelClosed, ProtocolError, SandboxError

_MOST_S = 60
_MOST_LISTED = 1 << 20  # One result holds at most this many characters of PTX and SASS.
_LEFT_OUT = dict.fromkeys(("ptx", "sass"), "// Left out, since the kernels before this one fill the result.")


def read_kernels(
    host: DeviceHost, compilation: Compilation, callers: Stopwatch, warnings: list[str]
) -> list[CompiledKernel]:
    """Returns the PTX and SASS of the submission's kernels. Raises `Cancelled`.

    Call it before any hidden case, since a player can write into the archive that is read here.
    """
    files = [(Disassemble(origin=name), library) for name, library in compilation.builds.cuda_libraries()]
    if compilation.archive:
        files.append((Disassemble(is_archive=True), compilation.archive))
    stopwatch = Stopwatch(Limits(build_s=_MOST_S), None, callers.cancel)
    stopwatch.charge(Budget.BUILD)
    callers.charge(Budget.FREE)
    kernels: list[CompiledKernel] = []
    for order, file in files:
        answer = _disassemble(host, order, file, stopwatch)
        kernels += answer.kernels
        if answer.fault:
            fallbacks.note("no_machine_code", f"Kernels were not read: {answer.fault!r}")
            warnings.append(Message("kernels_unread", reason=answer.fault))
    if len(kernels) >= MAX_COMPILED_KERNELS:
        warnings.append(Message("kernels_left_out", limit=MAX_COMPILED_KERNELS))
    shown, room = [], _MOST_LISTED
    for kernel in kernels[:MAX_COMPILED_KERNELS]:
        room -= len(kernel.ptx) + len(kernel.sass)
        shown.append(kernel if room >= 0 else kernel.model_copy(update=_LEFT_OUT))
    return shown


def _disassemble(host: DeviceHost, order: Disassemble, file: BinaryIO, stopwatch: Stopwatch) -> Disassembled:
    try:
        with host.compiler(DISASSEMBLER) as sandbox:
            sandbox.channel.send(order, [file.fileno()])
            while (answer := sandbox.channel.poll(Disassembled, timeout_s=TICK_S)) is None:
                stopwatch.check()
            return answer
    except OutOfTime:
        return Disassembled(fault=f"reading them took over {_MOST_S} s")
    except (ChannelClosed, ProtocolError, SandboxError, OSError):
        return Disassembled(fault="what was compiled could not be read")
