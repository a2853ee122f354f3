"""Gluon, Triton's lower level. Triton's language precompiles it, watches its launches and words its errors."""

import ast

from kerneljudge.compat import compilers
from kerneljudge.languages.jit import JitLanguage

_SELF_TEST = """
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

@gluon.jit
def twice(x):
    layout: gl.constexpr = gl.BlockedLayout([8], [32], [4], [0])
    at = x + gl.program_id(0) * 1024 + gl.arange(0, 1024, layout=layout)
    gl.store(at, 2 * gl.load(at))

def ModelNew(x):
    twice[(x.numel() // 1024,)](x, num_warps=4)
    return x
"""


class Gluon(JitLanguage):
    title = "Gluon"
    package = "triton.experimental.gluon"
    self_tests = {"gluon": _SELF_TEST}

    def install(self) -> None:
        if self.is_on_cpu:  # Triton's interpreter does not run it
            compilers.wrap(compilers.GLUON_LAUNCH, self.launch_without_device)

    def detect(self, tree: ast.Module) -> bool:
        return False  # the file imports Triton, which is all that precompiling needs to know
