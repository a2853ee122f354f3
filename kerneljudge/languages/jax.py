"""JAX and Pallas: a function that is handed the inputs, and hands back its outputs, through DLPack.

JAX is imported only by a file that uses it. Its outputs lie outside the arena, so they are copied within the round.
It is not precompiled, since XLA needs the device to compile for it.
"""

import ast
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

from kerneljudge.compat.imports import after_import
from kerneljudge.contract import DeviceKind, Precision, Verdict
from kerneljudge.contract.messages import Message
from kerneljudge.languages.interface import Language, imports
from kerneljudge.protocol import Failure, Launched

_WIDE_TYPES = ("int64", "uint64", "float64", "complex128")
_COMPILE_EVENTS = "/jax/core/compile/"  # tracing, lowering and XLA's own work


class Jax(Language):
    self_tests = {"jax": "import jax\n\n@jax.jit\ndef ModelNew(x):\n    return x + x\n"}
    entry_decorators = ("jax",)

    _has_compiled = False

    def install(self) -> None:
        host = self.host
        records = (host.layout.inputs, host.layout.outputs) if host.layout else ()
        is_gpu = host.task.device is DeviceKind.CUDA and not host.is_precompiling
        os.environ.update(
            JAX_PLATFORMS="cuda,cpu" if is_gpu else "cpu",
            # JAX would take three quarters of the card at once, the referee's share included.
            XLA_PYTHON_CLIENT_PREALLOCATE="false",
            # JAX would narrow 64-bit inputs and outputs without a word.
            JAX_ENABLE_X64=str(any(spec.dtype in _WIDE_TYPES for record in records for spec in record.tensors)),
        )
        if host.task.manifest.precision in (Precision.FP32, Precision.PYTORCH):
            os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"  # its default is TF32, which is off for PyTorch too
        if not host.is_precompiling:
            after_import("jax", self._report_compiling)
        if not is_gpu:
            after_import("jax.experimental.pallas", self._interpret_pallas)

    def _report_compiling(self, jax: Any) -> None:
        """JAX records each step's start as a scalar, and its end as a duration."""

        def start(event: str, *_: object, **__: object) -> None:
            if event.startswith(_COMPILE_EVENTS):
                self._has_compiled = True
                self.host.start_compiling()

        def end(event: str, *_: object, **__: object) -> None:
            if event.startswith(_COMPILE_EVENTS):
                self.host.end_compiling()

        jax.monitoring.register_scalar_listener(start)
        jax.monitoring.register_event_duration_secs_listener(end)

    def _interpret_pallas(self, pallas: Any) -> None:
        stock_call = pallas.pallas_call

        def interpreted(*args: Any, **kwargs: Any) -> Any:
            self.host.tell(Launched(is_interpreted=True))
            return stock_call(*args, **{**kwargs, "interpret": True})

        pallas.pallas_call = interpreted

    def detect(self, tree: ast.Module) -> bool:
        return imports(tree, "jax")

    def adapt(self, entry: Callable[..., Any]) -> Callable[..., Any] | None:
        """Takes a jitted function, or any function in a file that imports JAX and not PyTorch."""
        if (jax := sys.modules.get("jax")) is None:
            return None
        if not isinstance(entry, jax.stages.Wrapped) and re.search(
            r"^\s*(import|from) torch\b", self.host.source, re.M
        ):
            return None
        is_first_call = True

        def to_jax(leaf: object) -> object:
            return jax.dlpack.from_dlpack(leaf.detach()) if isinstance(leaf, torch.Tensor) else leaf

        def call(*given: object) -> object:
            nonlocal is_first_call
            # Each handover makes the taker's stream wait for the giver's, which covers JAX's asynchronous dispatch.
            inputs = jax.tree.map(to_jax, given)
            if is_first_call:
                is_first_call = False
                self.host.foreign_bytes = self._bytes_needed(entry, inputs)
            outputs = entry(*inputs)
            return jax.tree.map(lambda leaf: from_dlpack(leaf) if isinstance(leaf, jax.Array) else leaf, outputs)

        return call

    def _bytes_needed(self, entry: Any, inputs: Any) -> int | None:
        try:
            found = entry.lower(*inputs).compile().memory_analysis()
            return int(found.temp_size_in_bytes + found.output_size_in_bytes)
        except Exception as error:  # the entry is not jitted, or the call itself will raise this again
            self.host.log_fallback("JAX's memory is not known", error)
            return None

    def may_launch_unobserved(self) -> bool:
        """JAX runs its kernels on streams of its own."""
        return self._has_compiled

    def explain(self, error: BaseException) -> Failure | None:
        if isinstance(error, ModuleNotFoundError) and error.name == "jax":
            message = Message("no_jax")
            return Failure(verdict=Verdict.UNSUPPORTED, message=message)
        if "jax" not in sys.modules or not isinstance(error, RuntimeError):
            return None
        said = str(error).strip()[:2000]
        if said.startswith("Unable to initialize backend"):
            return Failure(verdict=Verdict.UNSUPPORTED, message=Message("jax_without_gpu", error=said))
        if said.startswith("RESOURCE_EXHAUSTED"):
            return Failure(verdict=Verdict.MEMORY_LIMIT, message=Message("out_of_memory", error=said))
        return None
