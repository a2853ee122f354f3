"""Makes one Python file of a solution of FlashInfer-Bench or SOL-ExecBench."""

from pathlib import Path, PurePosixPath

from kerneljudge.authoring.importers.flashinfer_files import SolutionFile
from kerneljudge.contract import ProblemError, Solution, Verdict, read_text
from kerneljudge.contract.files import to_slug
from kerneljudge.contract.submission import is_plain_path

_COMPILED = (".cu", ".cpp", ".cc", ".cxx", ".c")
_SOL_FLAGS = {"cuda_cflags": ["-O3", "--use_fast_math"], "ld_flags": ["-lcuda"]}
_TVM_LIBRARIES = {"-lcuda": "<cuda.h>", "-lcublas": "cublas", "-lcublasLt": "cublasLt"}  # each with a sign of its use
_SAVING = """from pathlib import Path

FILES = {{
{files}}}
for name, text in FILES.items():
    Path("solution", name).parent.mkdir(parents=True, exist_ok=True)
    Path("solution", name).write_text(text, encoding="utf-8")
"""
_IMPORTING = """import importlib
import sys

sys.path[:0] = [str(Path.cwd()), str(Path("solution").resolve())]
_entry = importlib.import_module({module!r}).{function}
"""
_BUILDING = """from torch.utils.cpp_extension import load

_entry = load(
    "solution",
    {sources!r},
    extra_cflags={cflags!r},
    extra_cuda_cflags={cuda_cflags!r},
    extra_ldflags={ld_flags!r},
    extra_include_paths=["solution"],
).{function}
"""
_BUILDING_FOR_TVM = """import tvm_ffi.cpp

_entry = tvm_ffi.cpp.load(
    "solution",
    sources={sources!r},
    extra_ldflags={ld_flags!r},
    extra_include_paths=["solution"],
).{function}
"""
_RETURNING = """def run(*inputs):
    return as_outputs(_entry(*inputs))
"""
_PASSING_OUTPUTS = """def run(*inputs):
    outputs = new_outputs(*inputs)
    _entry(*inputs, *outputs)
    return as_outputs(outputs)
"""


def convert(solution: SolutionFile, folder: Path) -> Solution:
    """Raises `ProblemError` for one that the judge cannot run."""
    spec = solution.spec
    main, function = spec.entry_point.rsplit("::", 1)
    if odd := next((each.path for each in solution.sources if not is_plain_path(each.path)), None):
        raise ProblemError(f"The path {odd!r} leaves its folder.")
    files = {s.path: read_text(folder / s.path) if s.content is None else s.content for s in solution.sources}
    if main not in files:
        raise ProblemError(f"It has no source {main}.")
    saving = _SAVING.format(files="".join(f"    {path!r}: {text!r},\n" for path, text in files.items()))
    if not main.endswith(".py"):
        loading = f"{saving}\n{_building(solution, files, function)}"
    elif len(files) == 1:
        loading = f"{files[main].rstrip()}\n\n\n_entry = {function}\n"
    else:
        module = ".".join(("solution", *PurePosixPath(main).with_suffix("").parts))
        loading = f"{saving}\n{_IMPORTING.format(module=module, function=function)}"
    source = f"{loading}\n\n{_PASSING_OUTPUTS if spec.destination_passing_style else _RETURNING}"
    return Solution(path=f"submissions/accepted/{to_slug(solution.name)}.py", verdict=Verdict.ACCEPTED, source=source)


def _building(solution: SolutionFile, files: dict[str, str], function: str) -> str:
    """Returns the code that builds C++ or CUDA. FlashInfer-Bench binds it through TVM FFI unless told otherwise."""
    spec = solution.spec
    sources = [f"solution/{path}" for path in files if path.endswith(_COMPILED)]
    if (spec.binding or ("tvm-ffi" if spec.language else "torch")) == "tvm-ffi":
        libraries = [flag for flag, sign in _TVM_LIBRARIES.items() if any(sign in text for text in files.values())]
        return _BUILDING_FOR_TVM.format(sources=sources, ld_flags=libraries, function=function)
    flags: dict[str, list[str]] = {"cflags": [], "cuda_cflags": [], "ld_flags": []}
    flags |= ({} if spec.language else _SOL_FLAGS) | (spec.compile_options or {})
    return _BUILDING.format_map({**flags, "sources": sources, "function": function})
