"""Whether a file may take the fast build, and whether that build's error can be believed.

The fast build must accept nothing that the stock build refuses, and blame nothing that the stock build accepts. This
reads the source only to choose between two builds that give the same verdict.
"""

import re
from pathlib import Path

from kerneljudge.build.diagnostics import error_report
from kerneljudge.build.fast import headers, tokens
from kerneljudge.build.request import BuildRequest
from kerneljudge.contract import Frozen

_INCLUDE = re.compile(r"#\s*include\s*<([^>\n]*)>")
_PYTORCH_HEADER = re.compile(r"(?:torch|ATen|c10|caffe2|pybind11|THC?)/|Python\.h")
_QUALIFIED = re.compile(r"\b(?:torch|at|c10|caffe2|py|pybind11|kj)\s*::\s*(?:cuda\s*::\s*)?\w+")
_UNSEEN_USE = re.compile(
    r"\busing\s+namespace\s+(?:::)?(?:(?:py|pybind11|caffe2|kj)\b|(?:torch|at|c10|std)\s*::)[\w:]*"
    r"|\bnamespace\s+(?:\w+\s*=\s*(?:::)?)?(?:torch|at|c10|kj)\b"
)
_USING = re.compile(r"\busing\s+namespace\s+(?:::)?(torch|at|c10|std)\s*;")
# Flags that can break PyTorch's headers, or bring in code that is not seen here.
_RISKY_FLAG = re.compile(r"Werror|-include\b|-fno-(?:exceptions|rtti)|-pedantic|-fsyntax-only|-x\s|-ccbin|[$`;|&]")
_LOOKUP_FAILED = re.compile(
    r"undefined|no member|not a member|declared|does not name|not a template|incomplete|must be a class|is not a type"
)
# Errors that name a stand-in or a CUDA keyword, and that PyTorch's own headers would give too.
_KNOWN_MISTAKE = re.compile(
    r"calling a __host__ function.*kj::Tensor::"
    r'|no suitable conversion function from "(?:const )?kj::(?:Tensor|TypeProperties)" to "(?:kj::ScalarType|[\w *]+)"'
    r"|.__(?:global|device)__. does not name a type"
    r"|.(?:threadIdx|blockIdx|blockDim|gridDim). was not declared"
    r'|class "(?:u?int|float|double|dim)[1-4]" has no member'
    # A function is declared with `...` for its parameters, which pybind11 cannot bind.
    r"|invalid initialization of reference of type .*\(&\).* from expression of type .*\.\.\.\)"
    # A dispatch macro also instantiates the kernel for a type that it was not written for.
    r'|argument of type "(?:const )?kj::ElementOf<[\w:]+>::type \*" \(aka "[\w ]+\*"\) '
    r'is incompatible with parameter of type "[\w ]+\*"'
)
# torch/extension.h does not declare these. Only PyTorch's headers for CUDA do.
_NO_STREAM = re.compile(
    r'namespace "at::cuda" has no member "getCurrentCUDAStream"|.cudaStream_t. has not been declared'
)
_CUDA_HEADER = re.compile(r"(?:ATen|c10)/cuda/")
# The compilers quote the source with our macros expanded, and name the function that a module is defined in.
_NOT_ABOUT_THE_ERROR = re.compile(r"^\s*\d* \|.*|^.*\n\s*\^\s*$|^.*In function.*", re.MULTILINE)


class NotCovered(Exception):
    """The message says what the fast build lacks."""


class Coverage(Frozen):
    """What the installed PyTorch declares, set against the stand-ins. Made with the library."""

    standard: int  # the C++ standard that PyTorch builds with
    stand_ins: frozenset[str]
    switches: tuple[str, ...]  # for what only some versions of PyTorch have
    qualified: frozenset[str]  # names such as `torch::zeros` that both have
    methods: dict[str, str]
    functions: dict[str, str]
    vocabulary: frozenset[str]  # every identifier in PyTorch's headers and in those that they include
    stock_globals: frozenset[str]
    stock_only_globals: frozenset[str]
    stock_only_macros: frozenset[str]
    # What each `using namespace` may bring in with PyTorch's headers alone, and with the stand-ins alone.
    stock_only_members: dict[str, frozenset[str]]
    fast_only_members: dict[str, frozenset[str]]

    def write_headers(self, request: BuildRequest, folder: Path) -> None:
        """Raises `NotCovered`."""
        files = [tokens.code_only(text) for text in (request.units | request.headers).values()]
        self._check_flags(" ".join((*request.cflags, *request.cuda_cflags)))
        for code in files:
            self._check_includes(code)
            self._check_names(code)
        code = "\n".join(files)
        methods = [
            self.methods[name] for name in sorted(self.methods.keys() & re.findall(r"(?:\.|->)\s*(\w+)\s*\(", code))
        ]
        narrow_floats = headers.wanted_headers(code, headers.NARROW_FLOATS)
        spaces = sorted(set(_USING.findall(code)))
        self._check_members(code, spaces, has_narrow_floats=bool(narrow_floats))
        named = set(re.findall(r"(?:at|torch)\s*::\s*(\w+)", code))
        if spaces:
            named |= tokens.identifiers(code)
        functions = [self.functions[name] for name in sorted(self.functions.keys() & named)]
        standard = [f"std::{name}" for name in tokens.identifiers(code)] if "std" in spaces else []
        headers.write_stand_ins(folder)
        headers.write_headers(
            folder,
            standard=headers.wanted_headers("\n".join([code, *standard, *methods, *functions]), headers.ON_DEMAND),
            cuda=headers.wanted_headers(code, headers.ON_DEMAND_IN_CUDA),
            narrow_floats=narrow_floats,
            switches=[*self.switches, *headers.wanted_headers(code, headers.CUBLAS_SWITCH)],
            methods=methods,
            functions=functions,
        )

    def is_contestants_error(self, log: str, request: BuildRequest) -> bool:
        """Whether the first error in the fast build's log is one that the stock build would have too."""
        report = error_report(log)
        if not report:
            return False
        error = report[0].partition("error")[2].partition("; did you mean")[0]
        if _KNOWN_MISTAKE.search(error):
            return True
        if _NO_STREAM.search(error):
            return not any(map(_CUDA_HEADER.search, (request.units | request.headers).values()))
        if _LOOKUP_FAILED.search(error):
            return self._is_unknown_to_pytorch(error, request)
        return not re.search(r"\bkj(?:::|/|_)|KJ_", _NOT_ABOUT_THE_ERROR.sub("", "\n".join(report)))

    def _is_unknown_to_pytorch(self, error: str, request: BuildRequest) -> bool:
        quoted = re.findall(r"""["'‘](\w+)["'’]""", error)
        if not quoted or "incomplete" in error:
            return False
        name = quoted[-1] if "no member" in error else quoted[0]
        if name not in self.vocabulary:
            return True
        # A plain variable can be found only in the global namespace, where a function can be found by its arguments.
        code = tokens.code_only("\n".join((request.units | request.headers).values()))
        is_variable = "member" not in error and not re.search(
            rf"::\s*{name}\b|\b{name}\s*(?:\(|::|<[^;]*>\s*[\w(:])", code
        )
        is_member = any(name in self.stock_only_members[space] for space in _USING.findall(code))
        return is_variable and name not in self.stock_globals and not is_member

    def _check_flags(self, flags: str) -> None:
        if risky := _RISKY_FLAG.search(flags):
            raise NotCovered(f"the flag {risky[0]}")
        for standard in re.findall(r"std[= ]\w+\+\+(\w+)", flags):
            if not standard.isdigit() or not self.standard <= int(standard) < 98:
                raise NotCovered(f"the standard C++{standard}")
        for macro in re.findall(r"(?<![\w-])-D\s*(\w+)", flags):
            if macro in self.vocabulary and macro != "NDEBUG":
                raise NotCovered(f"defining {macro}")

    def _check_includes(self, code: str) -> None:
        included = [found for found in _INCLUDE.finditer(code) if _PYTORCH_HEADER.match(found[1])]
        for found in included:
            if found[1] not in self.stand_ins and found[1] not in headers.LIGHT_HEADERS:
                raise NotCovered(f"the header {found[1]}")
        if included and included[0][1] not in ("torch/extension.h", "torch/types.h"):
            raise NotCovered(f"the header {included[0][1]} without torch/types.h")
        # A macro such as N, defined before one of PyTorch's headers, rewrites it.
        last_new = max({found[1]: found.start() for found in reversed(included)}.values(), default=0)
        if early := tokens.macros(code[:last_new]) & self.vocabulary:
            raise NotCovered(f"the macro {min(early)}, defined before a header that uses its name")

    def _check_names(self, code: str) -> None:
        if unseen := _UNSEEN_USE.search(_USING.sub("", code)):
            raise NotCovered(f"`{unseen[0]}`")
        for written in _QUALIFIED.findall(code):
            name = "".join(written.split())
            last = name.rpartition(":")[2]
            # A name that neither PyTorch nor the stand-ins have heard of is an error in both builds.
            is_known = last in self.vocabulary or last in self.fast_only_members["c10"] or name.startswith("kj")
            if is_known and name not in self.qualified:
                raise NotCovered(name)
        if ours := [name for name in tokens.identifiers(code) if name.lower().startswith("kj_")]:
            raise NotCovered(f"the name {min(ours)}")
        if macros := tokens.identifiers(_INCLUDE.sub("", code)) & self.stock_only_macros:
            raise NotCovered(f"the macro {min(macros)}")
        if taken := tokens.global_names(code) & self.stock_only_globals:
            raise NotCovered(f"the global name {min(taken)}")

    def _check_members(self, code: str, spaces: list[str], *, has_narrow_floats: bool) -> None:
        """Looks for a plain name that would find a member of a namespace in one build and not in the other."""
        if not (spaces or has_narrow_floats):
            return
        if "std" in spaces and len(spaces) > 1:  # A name such as `array` could be in both, and so be ambiguous.
            raise NotCovered(f"`using namespace std` beside `using namespace {min(set(spaces) - {'std'})}`")
        plain, called = tokens.unqualified_names(_INCLUDE.sub("", code))
        # A local variable hides a member, so that names such as `size` and `stride` are free for those.
        exposed = called | tokens.global_names(code) | {name for name in plain if name[0].isupper()}
        for space in spaces:
            if differing := (exposed & self.stock_only_members[space]) | (plain & self.fast_only_members[space]):
                raise NotCovered(f"the name {min(differing)} after `using namespace {space}`")
        # A call also finds the functions in the namespaces of its arguments, and at::Half is a member of c10.
        if has_narrow_floats and (differing := {*filter(str.islower, called)} & self.stock_only_members["c10"]):
            raise NotCovered(f"a function named {min(differing)} beside PyTorch's narrow floats")
