"""Plain PyTorch, with its own two compilers: torch.compile and TorchScript.

torch.compile is not precompiled. What it generates depends on the device's properties, and it tunes by running kernels.
"""

import ast
import functools
import re
from typing import Any

import torch

from kerneljudge.compat.torch import report_compiling, traced_frames
from kerneljudge.languages.interface import Language

_COMPILES_LATER = re.compile(r"(?<!\bre)\.compile\b|flex_attention")
_SCRIPT_FRAME = re.compile(r'^  File "(?P<file>[^"\n]+)", line (?P<line>[1-9]\d{0,8})\b', re.MULTILINE)


class PyTorch(Language):
    self_tests = {"pytorch": "def ModelNew(x):\n    return x + x\n"}

    _has_asked_to_compile = False

    def install(self) -> None:
        stock_compile = torch.compile

        @functools.wraps(stock_compile)
        def compile_lazily(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_dynamo_compiling():  # called from compiled code, whose tracer must not follow us
                return stock_compile(*args, **kwargs)
            self._has_asked_to_compile = self.host.may_replay = True
            with self.host.compiling():  # the first call imports the compiler, which takes seconds
                return stock_compile(*args, **kwargs)

        @functools.wraps(stock_compile)
        def leave_uncompiled(model: Any = None, **_: Any) -> Any:
            """Lets precompiling go on to the other languages' kernels, inside the compiled function and after it."""
            return leave_uncompiled if model is None else model

        stock_capture = torch.cuda.CUDAGraph.capture_begin

        @functools.wraps(stock_capture)
        def begin_capture(*args: Any, **kwargs: Any) -> None:
            self.host.may_replay = True
            stock_capture(*args, **kwargs)

        torch.cuda.CUDAGraph.capture_begin = begin_capture  # type: ignore[method-assign]
        if self.host.is_precompiling:
            torch.compile = leave_uncompiled
        else:
            torch.compile = compile_lazily
            report_compiling(self.host.start_compiling, self.host.end_compiling)

    def detect(self, tree: ast.Module) -> bool:
        return True

    def allows_watching_operators(self) -> bool:
        """torch.compile gives up for good on a function that it first meets while operators are watched."""
        return not (self._has_asked_to_compile or _COMPILES_LATER.search(self.host.source + self.host.task.reference))

    def faulty_line(self, error: BaseException) -> int | None:
        traced = [line for frame in traced_frames(error) if (line := self.host.line_of(frame.filename, frame.lineno))]
        return traced[-1] if traced else self._line_in_torchscript(str(error))

    def _line_in_torchscript(self, message: str) -> int | None:
        """TorchScript gives its frames only as text: innermost last when it runs, and first when it compiles."""
        if "<--- HERE" not in message:
            return None
        frames = _SCRIPT_FRAME.finditer(message)
        lines = [line for frame in frames if (line := self.host.line_of(frame["file"], int(frame["line"])))]
        if not lines:
            return None
        return lines[-1] if "Traceback of TorchScript" in message else lines[0]
