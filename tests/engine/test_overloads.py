"""Calls with odd arguments, put to the compiler with the stand-ins and with PyTorch's headers."""

import itertools
import random
import re
import subprocess

from torch.utils import cpp_extension

from kerneljudge.build import stock
from kerneljudge.build.fast import headers
from kerneljudge.build.request import BuildRequest
from tests.prebuilt import fast_coverage

ARGUMENTS = ["{}", "{0}", "{0, 1}", "{1, 2}", "0", "1", "2.5", "true", "x", "{x, x}", '"a"', "std::nullopt"]
ARGUMENTS += ["torch::kFloat", "torch::kCPU", "x.dtype()", "x.device()", "x.options()", "x.sizes()"]
TRICKY = ["x.sum({0, 1})", "torch::randn({2}, {})", "torch::var(x, 2.5)", 'x.add("a")', "x.mul({})", "x.pow({0})"]
# Here a 0 in braces still compiles with the stand-ins alone, as a null list of tensors and as `non_blocking`.
EXCEPTIONS = ("torch::cat({0, 1}", "x.to(x.device(), {0})")


def accepted(calls, folder, *options):
    lines = [f"void f{number}(torch::Tensor x) {{ {call}; }}" for number, call in enumerate(calls)]
    (folder / "calls.cpp").write_text("\n".join(["#include <torch/types.h>", *lines]))
    command = [cpp_extension.get_cxx_compiler(), *options, *stock.flags(), "-fsyntax-only", "-w", "calls.cpp"]
    log = subprocess.run([*command, "-fno-diagnostics-show-caret"], cwd=folder, capture_output=True, text=True).stderr
    blamed = {int(number) for number in re.findall(r"^calls\.cpp:(\d+):\d+: (?:error|  required from)", log, re.M)}
    return {call for number, call in enumerate(calls, 2) if number not in blamed}


def every_call(coverage):
    lists = [", ".join(each) for count in range(3) for each in itertools.product(ARGUMENTS, repeat=count)]
    return [
        *(f"x.{name}({listed})" for name in sorted(coverage.methods) for listed in lists),
        *(f"torch::{name}({listed})" for name in sorted(coverage.functions) for listed in lists),
    ]


def test_the_stand_ins_accept_no_call_that_pytorchs_headers_refuse(tmp_path):
    coverage = fast_coverage()
    calls = ["x.sum({1, 2})", *TRICKY, *random.Random(0).sample(every_call(coverage), 10_000)]
    calls = [call for call in calls if not call.startswith(EXCEPTIONS)]
    coverage.write_headers(BuildRequest(name="a", units={"main.cpp": "\n".join(calls)}), tmp_path)
    fast = accepted(calls, tmp_path, f"-I{tmp_path}", f"-I{headers.INCLUDE}")
    assert "x.sum({1, 2})" in fast
    assert 20 < len(fast) < len(calls) / 2
    # The wrong call shows that the compiler got past PyTorch's headers.
    assert accepted([*sorted(fast), "x.no_such_method()"], tmp_path) == fast
