"""What a submission may be written in. To add a language, write its module and give it a row here.

The module holds a subclass of `interface.Language`, and runs only in sandboxes. The row holds the little that must be
known before a sandbox starts, so this file imports no PyTorch.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kerneljudge.contract import DeviceKind


@dataclass(frozen=True)
class LanguageRow:
    name: str
    implementation: str  # as `module:class`
    prebuilt_for: tuple[DeviceKind, ...] = ()  # the devices on which its `prebuild` is run
    distribution: str | None = None  # a package whose version results show, and that prebuilt files depend on
    environment: Mapping[DeviceKind, Mapping[str, str]] = field(default_factory=dict)  # set before any import
    scratch_variables: tuple[str, ...] = ()  # each is set to a folder that the sandbox may write
    operator_variables: tuple[str, ...] = ()  # passed on from the operator's environment, with their paths readable

    def load(self) -> Any:
        """Imports the language's class, and with it PyTorch."""
        return pkgutil.resolve_name(self.implementation)


LANGUAGES = (
    LanguageRow("load_inline", "kerneljudge.languages.load_inline:LoadInline"),
    LanguageRow(
        "triton",
        "kerneljudge.languages.triton:Triton",
        prebuilt_for=(DeviceKind.CUDA,),
        distribution="triton",
        environment={DeviceKind.CPU: {"TRITON_INTERPRET": "1"}, DeviceKind.CUDA: {"TRITON_INTERPRET": "0"}},
        scratch_variables=("TRITON_HOME",),
        operator_variables=("TRITON_LIBCUDA_PATH", "TRITON_PTXAS_PATH"),
    ),
    LanguageRow("bare", "kerneljudge.languages.bare:Bare"),
    LanguageRow("jax", "kerneljudge.languages.jax:Jax"),
    LanguageRow(
        "pytorch",
        "kerneljudge.languages.pytorch:PyTorch",
        # Inductor's pool of compilers would need /dev/shm.
        environment={kind: {"TORCHINDUCTOR_COMPILE_THREADS": "1"} for kind in DeviceKind},
        scratch_variables=("TORCHINDUCTOR_CACHE_DIR",),
    ),
)
