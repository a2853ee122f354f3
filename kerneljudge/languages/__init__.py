"""What a submission may be written in. To add a language, write its module and give it a row here.

The module holds a subclass of `interface.Language`, and runs only in sandboxes. The row holds the little that must be
known before a sandbox starts, so this file imports no PyTorch.
"""

import pkgutil
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kerneljudge.contract import DeviceKind
from kerneljudge.contract.submission import Submission

PLAIN = "pytorch"  # the self-test that every file needs to have passed


@dataclass(frozen=True)
class LanguageRow:
    name: str
    implementation: str  # as `module:class`
    prebuilt_for: tuple[DeviceKind, ...] = ()  # the devices on which its `prebuild` is run
    distribution: str | None = None  # a package whose version results show, and that its prebuilt files depend on
    environment: Mapping[DeviceKind, Mapping[str, str]] = field(default_factory=dict)  # set before any import
    scratch_variables: tuple[str, ...] = ()  # each is set to a folder that the sandbox may write
    operator_variables: tuple[str, ...] = ()  # passed on from the operator's environment, with their paths readable
    # For each self-test, a pattern that finds the files which need it. By default they import a package of its name.
    signs: Mapping[str, str] = field(default_factory=dict)

    def load(self) -> Any:
        """Imports the language's class, and with it PyTorch."""
        return pkgutil.resolve_name(self.implementation)


LANGUAGES = (
    LanguageRow(
        "load_inline",
        "kerneljudge.languages.load_inline:LoadInline",
        signs={
            "cpp": r"cpp_extension|tvm_ffi\.cpp",
            "cuda": r"(?s)\A(?=.*cpp_extension).*(?:__global__|cuda_sources|\.cu\b)",
        },
    ),
    LanguageRow(
        "triton",
        "kerneljudge.languages.triton:Triton",
        prebuilt_for=(DeviceKind.CUDA,),
        distribution="triton",
        environment={DeviceKind.CPU: {"TRITON_INTERPRET": "1"}, DeviceKind.CUDA: {"TRITON_INTERPRET": "0"}},
        scratch_variables=("TRITON_HOME",),
        operator_variables=("TRITON_LIBCUDA_PATH", "TRITON_PTXAS_PATH"),
    ),
    LanguageRow(
        "bare",
        "kerneljudge.languages.bare:Bare",
        signs={"bare.cpp": r"\Asubmission\.cpp", "bare.cu": r"\Asubmission\.cu"},
    ),
    LanguageRow("jax", "kerneljudge.languages.jax:Jax"),
    LanguageRow("gluon", "kerneljudge.languages.gluon:Gluon", signs={"gluon": r"\bgluon\b"}),
    LanguageRow("helion", "kerneljudge.languages.helion:Helion", distribution="helion"),
    LanguageRow("nvrtc", "kerneljudge.languages.nvrtc:Nvrtc", signs={"nvrtc": "_compile_kernel"}),
    LanguageRow("cupy", "kerneljudge.languages.cupy:CuPy", distribution="cupy-cuda13x"),
    LanguageRow("tilelang", "kerneljudge.languages.tilelang:TileLang", distribution="tilelang"),
    LanguageRow(
        "cute",
        "kerneljudge.languages.cute:CuTe",
        distribution="nvidia-cutlass-dsl",
        signs={"cute": r"(?:import|from) cutlass\b"},
    ),
    LanguageRow("tvm_ffi", "kerneljudge.languages.tvm_ffi:TvmFfi", distribution="apache-tvm-ffi"),
    LanguageRow(
        "pytorch",
        "kerneljudge.languages.pytorch:PyTorch",
        # Inductor's pool of compilers would need /dev/shm.
        environment={kind: {"TORCHINDUCTOR_COMPILE_THREADS": "1"} for kind in DeviceKind},
        scratch_variables=("TORCHINDUCTOR_CACHE_DIR",),
        signs={PLAIN: ""},
    ),
)


def needed_by(submission: Submission, self_tests: Iterable[str]) -> set[str]:
    """Those of the self-tests that it seems to need. This chooses its worker, and never decides a verdict."""
    signs = {name: sign for row in LANGUAGES for name, sign in row.signs.items()}
    text = f"{submission.format.main_file}\n{submission.text}"
    return {name for name in self_tests if re.search(signs.get(name, rf"(?:import|from) {re.escape(name)}\b"), text)}
